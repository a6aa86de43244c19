"""Listing, following, counting and reviewing events."""

from collections.abc import Iterator
from typing import Any

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.enrollment import enrollment_out
from faceward.api.methods import rpc
from faceward.app.events import listing, review
from faceward.app.events.listing import NamedEvent
from faceward.app.paging import Page
from faceward.app.recognition.questions import METHODS_BY_ACTION, is_only_claimed
from faceward.app.watchers import DELIVERY_FAULTS
from faceward.arrays import Pixels
from faceward.entry.permissions import Permission
from faceward.errors import invalid
from faceward.v1 import events_pb2 as pb
from faceward.v1 import recognition_pb2
from faceward_storage.audit_trail.events import EventFilter

_DEFAULT_HOURS = 24


def _numbers(enum: Any, prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): number for name, number in enum.items() if number}


_DECISIONS = _numbers(recognition_pb2.Decision, "DECISION_")
_LIVENESS = _numbers(recognition_pb2.Liveness, "LIVENESS_")
_METHODS = _numbers(pb.Method, "METHOD_")
_REVIEWS = _numbers(pb.Review, "REVIEW_")


def _name(numbers: dict[str, Any], number: int, what: str) -> str:
    for name, known in numbers.items():
        if known == number:
            return name
    raise invalid(f"The {what} must be one of {', '.join(numbers)}.")


def filter_in(wanted: pb.EventFilter) -> EventFilter:
    return EventFilter(
        [wanted.collection] if wanted.collection else [],
        wanted.door,
        wanted.person_id,
        _name(_DECISIONS, wanted.decision, "decision") if wanted.decision else "",
        wanted.reason,
        wire.time_in(wanted, "start_time"),
        wire.time_in(wanted, "end_time"),
        wanted.refused,
        wanted.name,
    )


def event_out(named: NamedEvent) -> pb.Event:
    event, name = named
    matched = event.decision == "MATCH"
    method = METHODS_BY_ACTION.get(event.action)
    message = pb.Event(
        event_id=str(event.id),
        door=event.key,
        collection=event.collection,
        decision=_DECISIONS[event.decision],
        reason=event.reason or "",
        liveness=_LIVENESS[event.liveness],
        visit_id=event.visit_id or "",
        person_id=event.person_id if matched else "",
        candidate="" if matched else event.person_id,
        name=name,
        still_enrolled=event.is_enrolled,
        has_face=event.has_face,
        review=_REVIEWS.get(event.review or "", pb.REVIEW_UNSPECIFIED),
        method=_METHODS[method.name] if method else pb.METHOD_UNSPECIFIED,
        only_claimed=event.reason not in DELIVERY_FAULTS and is_only_claimed(event),
    )
    # Several times faster than Timestamp.FromDatetime, which was most of a page's time.
    time = message.time
    time.seconds, time.nanos = int(event.time.timestamp()), 1000 * event.time.microsecond
    return message


def event_with_face(named: NamedEvent, face: Pixels | None) -> pb.GetEventResponse:
    return pb.GetEventResponse(event=event_out(named), face=wire.picture_out(face))


@rpc("ListEvents", Permission.READ_EVENTS)
def page(request: pb.ListEventsRequest, call: Call) -> pb.ListEventsResponse:
    service, asked = call.service, Page.asked(request.page_size, request.page_token)
    found, token, cursor = listing.page(
        service.replica, service.trail, call.caller, filter_in(request.filter), asked
    )
    return pb.ListEventsResponse(
        events=map(event_out, found), next_page_token=token, cursor=str(cursor)
    )


@rpc("FollowEvents", Permission.READ_EVENTS, "follow")
def follow(request: pb.FollowEventsRequest, call: Call) -> Iterator[pb.FollowEventsResponse]:
    wanted = filter_in(request.filter)
    for found, cursor in listing.follow(
        call.service.replica, call.service.trail, lambda: call.caller, wanted, request.cursor
    ):
        yield pb.FollowEventsResponse(events=map(event_out, found), cursor=str(cursor))


@rpc("CountEvents", Permission.READ_EVENTS)
def count(request: pb.CountEventsRequest, call: Call) -> pb.CountEventsResponse:
    service, hours = call.service, request.hours or _DEFAULT_HOURS
    doors = listing.count(service.replica, service.trail, call.caller, hours)
    return pb.CountEventsResponse(
        doors=[
            pb.DoorTraffic(door=name, decisions=traffic.decisions, reasons=traffic.reasons)
            for name, traffic in doors.items()
        ]
    )


@rpc("GetEvent", Permission.READ_EVENTS)
def get(request: pb.GetEventRequest, call: Call) -> pb.GetEventResponse:
    service = call.service
    return event_with_face(
        *listing.get(service.replica, service.trail, call.caller, request.event_id)
    )


@rpc("ListTries", Permission.READ_EVENTS, "inspect")
def tries(request: pb.ListTriesRequest, call: Call) -> pb.ListTriesResponse:
    service, asked = call.service, Page.asked(request.page_size, request.page_token)
    groups, token = review.tries(
        service.replica, service.trail, call.caller, request.collection, request.event_id, asked
    )
    found = [pb.Tries(events=map(event_out, group)) for group in groups]
    return pb.ListTriesResponse(tries=found, next_page_token=token)


@rpc("ReviewEvent", Permission.SEE_FACES, "enroll")
def review_event(request: pb.ReviewEventRequest, call: Call) -> pb.ReviewEventResponse:
    service, verdict = call.service, _name(_REVIEWS, request.review, "review")
    event, outcome = review.review(
        service.replica, service.enrollment, lambda: call.caller, request.event_id, verdict
    )
    enrollment = enrollment_out(outcome, call) if outcome else None
    return pb.ReviewEventResponse(event=event_out(event), enrollment=enrollment)
