"""API keys."""

from faceward.access import Permission, Role
from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.admin import keys
from faceward.app.paging import Page
from faceward.errors import invalid
from faceward.v1 import admin_pb2 as pb
from faceward_storage.api_keys import KeyRecord

_ROLES = {pb.Role.Value(f"ROLE_{role.name}"): role for role in Role}


def _key(key: KeyRecord) -> pb.Key:
    return pb.Key(
        name=key.name,
        role=pb.Role.Value(f"ROLE_{key.role.upper()}"),
        collections=key.collections,
        create_time=wire.time_out(key.create_time),
        revoke_time=wire.time_out(key.revoke_time),
    )


@rpc("CreateKey", Permission.MANAGE_KEYS)
def create_key(request: pb.CreateKeyRequest, call: Call) -> pb.CreateKeyResponse:
    if request.role not in _ROLES:
        raise invalid("A key needs a role: door, enroller or admin.")
    key, secret = keys.create(
        call.service.replica, call.caller, request.name, _ROLES[request.role], request.collections
    )
    return pb.CreateKeyResponse(key=_key(key), secret=secret)


@rpc("ListKeys", Permission.MANAGE_KEYS)
def list_keys(request: pb.ListKeysRequest, call: Call) -> pb.ListKeysResponse:
    asked = Page.asked(request.page_size, request.page_token)
    found, token = keys.page(call.service.replica, call.caller, asked)
    return pb.ListKeysResponse(keys=map(_key, found), next_page_token=token)


@rpc("RevokeKey", Permission.MANAGE_KEYS)
def revoke_key(request: pb.RevokeKeyRequest, call: Call) -> pb.RevokeKeyResponse:
    return pb.RevokeKeyResponse(
        key=_key(keys.revoke(call.service.replica, call.caller, request.name))
    )
