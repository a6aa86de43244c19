"""Replies in JSON, and the HTTP status of each refusal."""

from http import HTTPStatus

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from starlette.responses import JSONResponse, Response

from faceward.api.status import CODES, Code
from faceward.errors import REASON_TRAILER, FacewardError, Reason

_OF_CODES = {
    Code.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    Code.FAILED_PRECONDITION: HTTPStatus.BAD_REQUEST,
    Code.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    Code.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    Code.NOT_FOUND: HTTPStatus.NOT_FOUND,
    Code.ALREADY_EXISTS: HTTPStatus.CONFLICT,
    Code.ABORTED: HTTPStatus.CONFLICT,
    Code.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    Code.DATA_LOSS: HTTPStatus.INTERNAL_SERVER_ERROR,
    Code.INTERNAL: HTTPStatus.INTERNAL_SERVER_ERROR,
    Code.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
    Code.DEADLINE_EXCEEDED: HTTPStatus.GATEWAY_TIMEOUT,
}
STATUSES = {reason: _OF_CODES[code] for reason, code in CODES.items()} | {
    Reason.PICTURE_TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    Reason.DISK_FULL: HTTPStatus.INSUFFICIENT_STORAGE,
}
_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"connection": "close"},
    HTTPStatus.TOO_MANY_REQUESTS: {"retry-after": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"retry-after": "1", "connection": "close"},
}


class HttpError(FacewardError):
    """A refusal for which HTTP has a more exact status than that of its reason."""

    def __init__(self, status: int, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.status = status


def to_json(message: Message) -> str:
    return MessageToJson(message, indent=None, ensure_ascii=False)


def message_reply(message: Message) -> Response:
    return Response(to_json(message), media_type="application/json")


def refusal_fields(refusal: FacewardError) -> dict[str, str]:
    # The message may quote the request, whose text need not be valid Unicode.
    message = refusal.message.encode(errors="replace").decode()
    fields = {"code": CODES[refusal.reason].name, "reason": refusal.reason, "message": message}
    if refusal.other_person_id:
        fields["other_person_id"] = refusal.other_person_id
    return fields


def refusal_reply(refusal: FacewardError) -> Response:
    status = refusal.status if isinstance(refusal, HttpError) else STATUSES[refusal.reason]
    headers = {REASON_TRAILER: refusal.reason, **_HEADERS.get(status, {})}
    return JSONResponse(refusal_fields(refusal), status, headers)
