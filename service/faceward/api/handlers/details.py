"""A person's details and entry rights, to and from the wire."""

from datetime import UTC, datetime
from typing import Any

from faceward.api.handlers import wire
from faceward.app.people import changes
from faceward.app.people.details import NO_DETAILS, Details
from faceward.app.people.selection import Selection
from faceward.entry import explanation, rule
from faceward.errors import Reason, invalid
from faceward.v1 import people_pb2 as pb
from faceward_storage.galleries import leavers
from faceward_storage.galleries.collections import CollectionRecord
from faceward_storage.galleries.entry_rights import Listing, Status, Suspension
from faceward_storage.galleries.people import PersonRecord

_STATUS_OUT = {each: pb.PersonStatus.Value(f"PERSON_STATUS_{each.name}") for each in Status}
_STATUS_IN = {pb.PERSON_STATUS_UNSPECIFIED: None} | {v: k for k, v in _STATUS_OUT.items()}
_SUSPENSION_OUT = {None: pb.SUSPENSION_UNSPECIFIED} | {
    each: pb.Suspension.Value(f"SUSPENSION_{each.name}") for each in Suspension
}
_NAMES = frozenset(pb.PersonDetails.DESCRIPTOR.fields_by_name)


def details_in(request: Any) -> Details:
    """From a request's `details`, or from its own fields of the same names."""
    own = {field.name: value for field, value in request.ListFields() if field.name in _NAMES}
    message = pb.PersonDetails(**own) if own else request.details
    if own and request.details.ByteSize():
        raise invalid(f"The request has `details`, so {', '.join(own)} must stand there too.")
    if not message.ByteSize():
        return NO_DETAILS
    if message.status not in _STATUS_IN:
        raise invalid("The status is none of active, suspended and banned.")
    return Details(
        name=wire.optional(message, "name"),
        consent=wire.optional(message, "consent"),
        consent_withdrawn=message.consent_withdrawn,
        status=_STATUS_IN[message.status],
        start_time=wire.time_in(message, "start_time"),
        no_start=message.no_start,
        expire_time=wire.time_in(message, "expire_time"),
        never_expires=message.never_expires,
        groups=list(message.groups.names) if message.HasField("groups") else None,
        badges=list(message.badges.numbers) if message.HasField("badges") else None,
    )


def selection_in(wanted: pb.PeopleFilter) -> Selection:
    name = pb.Suspension.Name(wanted.suspension).removeprefix("SUSPENSION_")
    return Selection(
        _STATUS_IN[wanted.status],
        Suspension[name] if wanted.suspension else None,
        wanted.expired,
        wanted.leavers,
        wanted.without_consent,
    )


def details_out(collection: CollectionRecord, person: PersonRecord) -> dict[str, Any]:
    """The fields of Person that say who they are, and whether they may enter."""
    if person.damaged:
        cause = "Their stored data fails its check."
        return {"barred_reason": Reason.DATA_DAMAGED, "barred_causes": [cause]}
    rights, now = person.rights, datetime.now(UTC)
    terms, suspensions, leave_time = rights.terms, rights.suspensions, person.leave_time(now)
    refusal = rule.refusal(rights, None, now)
    erase_times = person.erase_time, leavers.erase_time(collection, leave_time)
    return {
        "name": person.name,
        "consent": person.consent,
        "badges": person.badge_numbers,
        "etag": changes.etag(person),
        "status": _STATUS_OUT[rights.status],
        "suspension": suspension_out(None if rights.is_banned else _first(suspensions)),
        "suspensions": map(suspension_out, suspensions),
        "start_time": wire.time_out(terms.start_time),
        "expire_time": wire.time_out(terms.end_time),
        "purge_time": wire.time_out(min(filter(None, erase_times), default=None)),
        "leave_time": wire.time_out(leave_time if leave_time and rights.is_leaver(now) else None),
        "groups": terms.groups,
        "staff_list": _first(rights.staff_lists),
        "listings": map(_listing_out, rights.listings),
        "barred_reason": refusal,
        "barred_causes": explanation.causes(rights, now) if refusal else (),
    }


def suspension_out(suspension: Suspension | None) -> "pb.Suspension.ValueType":
    return _SUSPENSION_OUT[suspension]


def _listing_out(listing: Listing) -> pb.Listing:
    return pb.Listing(
        staff_list=listing.staff_list,
        suspension=suspension_out(listing.suspension),
        start_time=wire.time_out(listing.terms.start_time),
        expire_time=wire.time_out(listing.terms.end_time),
        groups=listing.terms.groups,
    )


def _first(values: Any) -> Any:
    return next(iter(values), None)
