"""CreateSignInLink."""

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import sessions
from faceward.entry.permissions import Permission
from faceward.errors import FacewardError, Reason
from faceward.v1 import sessions_pb2 as pb

SIGN_IN_PATH = "/sign-in"


@rpc("CreateSignInLink", Permission.SIGN_IN)
def create_sign_in_link(_: pb.CreateSignInLinkRequest, call: Call) -> pb.CreateSignInLinkResponse:
    if call.console_url is None:
        message = "The server has no console. Start it with --http, such as --http 127.0.0.1:8080."
        raise FacewardError(Reason.INVALID_SETTING, message)
    secret, expire_time = sessions.create_link(call.service.replica, call.key_digest)
    return pb.CreateSignInLinkResponse(
        url=f"{call.console_url}{SIGN_IN_PATH}?link={secret}",
        expire_time=wire.time_out(expire_time),
    )
