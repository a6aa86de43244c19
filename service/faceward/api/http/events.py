"""FollowEvents as server-sent events."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from faceward.api.call import Call, CallerGoneError
from faceward.api.dispatcher import Dispatcher
from faceward.api.http.channel import HttpChannel, in_turn
from faceward.api.http.parsing import from_fields, named_once
from faceward.api.http.replies import refusal_fields, to_json
from faceward.api.methods import METHODS
from faceward.app.admin import sessions
from faceward.errors import FacewardError
from faceward.v1 import events_pb2 as pb

PATH = "/v1/events"
_METHOD = "FollowEvents"
_FILTER: Any = pb.EventFilter.DESCRIPTOR
_PARAMETERS = dict.fromkeys([*_FILTER.fields_by_name, *_FILTER.fields_by_camelcase_name, "cursor"])
_START = {
    "type": "http.response.start",
    "status": 200,
    "headers": [
        (b"content-type", b"text/event-stream; charset=utf-8"),
        (b"x-accel-buffering", b"no"),  # or nginx holds events back
    ],
}


def _asked(request: Request) -> pb.FollowEventsRequest:
    """The query has the filter's fields, and may have a cursor."""
    given = named_once(request.query_params.multi_items(), _PARAMETERS)
    fields = {name: value for name, value in given.items() if value}
    cursor = fields.pop("cursor", "")
    if decision := fields.get("decision"):
        fields["decision"] = "DECISION_" + decision.upper().removeprefix("DECISION_")
    asked = pb.FollowEventsRequest(cursor=request.headers.get("last-event-id") or cursor)
    from_fields(fields, asked.filter)
    return asked


def _text(response: pb.FollowEventsResponse) -> str:
    """An `id` without data fires no event. It moves the cursor, and shows that the server lives."""
    events = (f"id: {event.event_id}\ndata: {to_json(event)}\n\n" for event in response.events)
    return f"{''.join(events)}id: {response.cursor}\n\n"


def _body(text: str, *, more: bool) -> dict[str, Any]:
    return {"type": "http.response.body", "body": text.encode(), "more_body": more}


def _texts(call: Call, channel: HttpChannel) -> Iterator[str]:
    with contextlib.closing(call.handle(_asked(channel.request))) as responses:
        for response in responses:
            if secret := channel.session:  # It may have expired, or been signed out.
                sessions.key_digest_of(call.service.replica, secret)
            yield _text(response)
            if not call.is_active:
                raise CallerGoneError


class EventStream:
    """An ASGI application, since a refusal is an HTTP error only until the first event is sent."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        channel, started, last = HttpChannel(Request(scope, receive)), False, ""
        try:
            with self._dispatcher.call(_METHOD, channel) as call:
                await channel.admit(call, METHODS[_METHOD])
                texts = _texts(call, channel)
                while text := await in_turn(call, lambda: next(texts, None)):
                    async with channel.waiting(call):
                        if not started:
                            started = True
                            await send(_START)
                        await send(_body(text, more=True))
                    channel.renew_deadline()
        except FacewardError as refusal:
            if not started:
                raise
            last = f"event: refusal\ndata: {json.dumps(refusal_fields(refusal))}\n\n"
        except CallerGoneError:
            if not started:
                raise
        await send(_body(last, more=False))
