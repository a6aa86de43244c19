"""Every unary RPC as protobuf's JSON, and Identify and Verify with a picture as the body."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from faceward import limits
from faceward.api.call import Call
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.channel import HttpChannel, in_turn
from faceward.api.http.parsing import from_json, named_once
from faceward.api.http.replies import message_reply
from faceward.api.http.uploads import read_upload
from faceward.api.methods import METHODS, SERVICE
from faceward.entry.permissions import denied
from faceward.errors import invalid
from faceward.result_json import result_json

JSON_BYTES = limits.MESSAGE_BYTES * 4 // 3  # Pictures are in base64.
UPLOAD_BYTES = limits.PHOTO_BYTES + 2**16  # with room for a form around the picture
PICTURE_ROUTES = {
    "/v1/identify": ("Identify", ("collection",)),
    "/v1/verify": ("Verify", ("collection", "person_id", "badge")),
}
"""Each one's method, and the request's fields that it takes beside the picture."""
VISIT_ID = "visit_id"
"""With this parameter, the files of a form are the frames of one visit."""

Answer = Callable[[Call, Request, bytes], Response]


def path_of(method: MethodDescriptor) -> str:
    return f"/{SERVICE.full_name}/{method.name}"


def unary_methods() -> list[MethodDescriptor]:
    return [each for each in SERVICE.methods if not each.server_streaming]


def _route(dispatcher: Dispatcher, path: str, name: str, most_bytes: int, answer: Answer) -> Route:
    async def endpoint(request: Request) -> Response:
        channel = HttpChannel(request)
        with dispatcher.call(name, channel) as call:
            await channel.admit(call, METHODS[name])
            if name == "CreateSignInLink" and channel.session:  # or a session would never end
                raise denied("A sign-in link is made with an API key, and not from a session.")
            body = await channel.body(call, most_bytes)
            return await in_turn(call, lambda: answer(call, request, body))

    return Route(path, endpoint, methods=["POST"], name=name)


def _json_answer(method: MethodDescriptor) -> Answer:
    request_type = GetMessageClass(method.input_type)

    def answer(call: Call, request: Request, body: bytes) -> Response:
        if request.query_params:  # `?collection=lab` must not leave the call to the default one.
            raise invalid("This route takes no query. Give its fields in the JSON body.")
        return message_reply(call.handle(from_json(call, body, request_type())))

    return answer


def _picture_answer(name: str, parameters: tuple[str, ...]) -> Answer:
    request_type: Any = GetMessageClass(SERVICE.methods_by_name[name].input_type)

    def answer(call: Call, request: Request, body: bytes) -> Response:
        upload = read_upload(request.headers.get("content-type", ""), body)
        given = [*request.query_params.multi_items(), *upload.fields]
        fields: dict[str, Any] = named_once(given, (*parameters, VISIT_ID))
        if VISIT_ID in fields:
            fields["visit"] = {"photos": upload.pictures, VISIT_ID: fields.pop(VISIT_ID)}
        elif len(upload.pictures) == 1:
            fields["photo"] = upload.pictures[0]
        else:
            raise invalid(f"A form has one file, or else a `{VISIT_ID}` and a visit's frames.")
        result = call.handle(request_type(**fields)).result
        return JSONResponse({"file": upload.file_name, **result_json(result)})

    return answer


def routes(dispatcher: Dispatcher) -> Iterator[Route]:
    """They are tried in order, so the doors' come first."""
    for path, (name, parameters) in PICTURE_ROUTES.items():
        yield _route(dispatcher, path, name, UPLOAD_BYTES, _picture_answer(name, parameters))
    for method in unary_methods():
        yield _route(dispatcher, path_of(method), method.name, JSON_BYTES, _json_answer(method))
