"""FollowEvents as server-sent events."""

import json
from typing import Any

from starlette.requests import Request

from faceward.api.dispatcher import Dispatcher
from faceward.api.http.parsing import from_fields
from faceward.api.http.replies import refusal_fields, to_json
from faceward.api.http.streams import Headers, Stream, query_fields
from faceward.errors import FacewardError
from faceward.v1 import events_pb2 as pb

PATH = "/v1/events"
_FILTER: Any = pb.EventFilter.DESCRIPTOR
_FILTER_PARAMETERS = dict.fromkeys([*_FILTER.fields_by_name, *_FILTER.fields_by_camelcase_name])


def filtered_fields(request: Request, *others: str) -> dict[str, Any]:
    """A request's fields, from a query that has those of its `filter` beside the others."""
    wanted = query_fields(request, [*_FILTER_PARAMETERS, *others])
    if decision := wanted.get("decision"):
        wanted["decision"] = "DECISION_" + decision.upper().removeprefix("DECISION_")
    if wanted.get("refused") in ("true", "false"):
        wanted["refused"] = wanted["refused"] == "true"
    return {name: wanted.pop(name) for name in others if name in wanted} | {"filter": wanted}


class EventStream(Stream):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher, "FollowEvents")

    def asked(self, request: Request) -> pb.FollowEventsRequest:
        from_fields(filtered_fields(request, "cursor"), asked := pb.FollowEventsRequest())
        asked.cursor = request.headers.get("last-event-id") or asked.cursor
        return asked

    def headers(self, first_response: pb.FollowEventsResponse) -> Headers:
        return [(b"content-type", b"text/event-stream; charset=utf-8")]

    def content(self, response: pb.FollowEventsResponse) -> bytes:
        """An `id` without data fires no event. It moves the cursor, and keeps the stream alive."""
        events = (f"id: {event.event_id}\ndata: {to_json(event)}\n\n" for event in response.events)
        return f"{''.join(events)}id: {response.cursor}\n\n".encode()

    def ending(self, refusal: FacewardError | None) -> bytes:
        if refusal is None:
            return b""
        return f"event: refusal\ndata: {json.dumps(refusal_fields(refusal))}\n\n".encode()
