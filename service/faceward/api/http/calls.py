"""Every unary RPC as protobuf's JSON, and Identify and Verify with a picture as the body."""

import json
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from faceward import limits
from faceward.api.call import Call
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.channel import HttpChannel, in_turn
from faceward.api.http.replies import HttpError, message_reply
from faceward.api.http.uploads import read_upload
from faceward.api.methods import METHODS, SERVICE
from faceward.client.values import Identification
from faceward.errors import Reason, invalid
from faceward.permissions import denied

JSON_BYTES = limits.MESSAGE_BYTES * 4 // 3  # Pictures are in base64.
JSON_VALUES = 1_000_000
UPLOAD_BYTES = limits.PHOTO_BYTES + 2**16  # with room for a form around the picture
PICTURE_ROUTES = {
    "/v1/identify": ("Identify", ("collection",)),
    "/v1/verify": ("Verify", ("collection", "person_id")),
}
"""Each one's method, and the request's fields that it takes beside the picture."""

_QUOTED_CHARACTERS = 200

Answer = Callable[[Call, Request, bytes], Response]


def path_of(method: MethodDescriptor) -> str:
    return f"/{SERVICE.full_name}/{method.name}"


def unary_methods() -> list[MethodDescriptor]:
    return [each for each in SERVICE.methods if not each.server_streaming]


def parse_fields(fields: Any, message: Message) -> Message:
    """Fills the message from JSON values."""
    try:
        return json_format.ParseDict(fields, message)
    except Exception as error:  # ParseError, but for some input a SystemError or a TypeError
        cause = str(error).partition("\n")[0][:_QUOTED_CHARACTERS]  # It may quote a whole picture.
        raise invalid(f"The request is no {message.DESCRIPTOR.name}: {cause}") from None


def parse_object(body: bytes) -> dict[str, Any]:
    """An empty body stands for an empty object."""
    if body.count(b",") >= JSON_VALUES:  # Parsing holds the interpreter, and so stops the doors.
        message = f"The request's body has more than the limit of {JSON_VALUES:,} values."
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, Reason.LIMIT_EXCEEDED, message)
    try:
        fields = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise invalid(f"The request's body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise invalid("The request's body must be a JSON object.")
    return fields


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
    return lambda call, _, body: message_reply(
        call.handle(parse_fields(parse_object(body), request_type()))
    )


def _picture_answer(name: str, parameters: tuple[str, ...]) -> Answer:
    request_type: Any = GetMessageClass(SERVICE.methods_by_name[name].input_type)

    def answer(call: Call, request: Request, body: bytes) -> Response:
        upload = read_upload(request.headers.get("content-type", ""), body)
        # A misspelt `collection` must not search the default one.
        if unknown := request.query_params.keys() - parameters:
            shown = min(unknown)[:_QUOTED_CHARACTERS]
            raise invalid(f"There is no parameter `{shown}`, only: {', '.join(parameters)}.")
        given = {**upload.fields, **request.query_params}
        fields = {parameter: given.get(parameter, "") for parameter in parameters}
        result = call.handle(request_type(photo=upload.picture, **fields)).result
        return JSONResponse({"file": upload.file_name, **Identification.of(result).as_json()})

    return answer


def routes(dispatcher: Dispatcher) -> Iterator[Route]:
    """They are tried in order, so the doors' come first."""
    for path, (name, parameters) in PICTURE_ROUTES.items():
        yield _route(dispatcher, path, name, UPLOAD_BYTES, _picture_answer(name, parameters))
    for method in unary_methods():
        yield _route(dispatcher, path_of(method), method.name, JSON_BYTES, _json_answer(method))
