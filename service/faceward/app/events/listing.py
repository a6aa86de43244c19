"""Listing, following and counting events."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from faceward.app.audit import AuditTrail
from faceward.app.events import filters
from faceward.app.paging import Page
from faceward.app.people import search
from faceward.arrays import Pixels
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica import codec
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import activity, event_faces, events
from faceward_storage.audit_trail.events import EventFilter, EventRecord
from faceward_storage.database import Session

NamedEvent = tuple[EventRecord, str]
"""An event, and the present name of its person or candidate, unless they were erased."""

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 2.0  # after which a follower is told that nothing has happened
_IDS_AT_ONCE = 1_000
_MOST_HOURS = 24 * 366


def event_number(text: str, what: str = "event ID") -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise invalid(f"The {what} {text[:40]!r} is not one that this server gave out.")
    return int(text)


def named(replica: Replica, found: Sequence[EventRecord]) -> list[NamedEvent]:
    ids = defaultdict(set)
    for event in found:
        if event.is_enrolled:
            ids[event.collection].add(event.person_id)
    names = {
        (collection, person_id): name
        for collection, person_ids in ids.items()
        if (loaded := replica.find(collection))
        for person_id, name in search.names(replica, loaded, person_ids).items()
    }
    return [
        (event, names.get((event.collection, event.person_id), "") if event.is_enrolled else "")
        for event in found
    ]


def page(
    replica: Replica, trail: AuditTrail, caller: Caller, wanted: EventFilter, page: Page
) -> tuple[list[NamedEvent], str, int]:
    """The events, the next page's token, and the cursor that `follow` goes on from."""
    wanted, before = filters.allowed(replica, caller, wanted), _position(page.after)
    trail.flush_for_reading()
    filters.note_reading(trail, caller, "read_events", wanted)
    with replica.database.read() as session:
        following = events.page(session.connection, wanted, before, page.size + 1)
        found, token = page.cut(following, lambda event: f"{event.time.isoformat()} {event.id}")
        return named(replica, found), token, events.last_id(session.connection)


def _position(after: str) -> tuple[datetime, int] | None:
    if not after:
        return None
    time, _, number = after.partition(" ")
    try:
        return datetime.fromisoformat(time).astimezone(UTC), event_number(number, "page token")
    except (ValueError, OverflowError):
        raise Page.bad_token() from None


def export(
    replica: Replica, trail: AuditTrail, who: Callable[[], Caller], wanted: EventFilter, limit: int
) -> Iterator[list[NamedEvent]]:
    """The newest `limit` events, or with zero all, a page at a time. The first may be empty."""
    if limit < 0:
        raise invalid("The limit is negative.")
    allowed = filters.allowed(replica, who(), wanted)
    trail.flush_for_reading()
    filters.note_reading(trail, who(), "export_events", allowed, each_time=True)
    before, left = None, limit or sys.maxsize
    while left:
        who()  # The key may be revoked during a long export.
        with replica.database.read() as session:
            found = events.page(session.connection, allowed, before, min(left, _IDS_AT_ONCE))
        yield named(replica, found)
        if len(found) < _IDS_AT_ONCE:
            return
        before, left = (found[-1].time, found[-1].id), left - len(found)


def follow(
    replica: Replica, trail: AuditTrail, who: Callable[[], Caller], wanted: EventFilter, cursor: str
) -> Iterator[tuple[list[NamedEvent], int]]:
    """Yields events and the cursor after them. `who` is asked each time, and may raise."""
    filters.note_reading(trail, who(), "follow_events", filters.allowed(replica, who(), wanted))
    with replica.database.read() as session:
        position = events.last_id(session.connection)
    if cursor:  # One beyond the end is from before a restore, which gives those IDs out again.
        position = min(position, event_number(cursor, "cursor"))
    told = -_QUIET_SECONDS
    while True:
        allowed, found = filters.allowed(replica, who(), wanted), []
        with replica.database.read() as session:
            last = events.last_id(session.connection)
            through = position
            if last > position:
                first = events.first_id_after(session.connection, position)
                through = min(last, first + _IDS_AT_ONCE)
                stored = events.between(session.connection, allowed, position, through)
                found = named(replica, stored)
        position = min(through, last)
        if found or time.monotonic() - told >= _QUIET_SECONDS:
            yield found, position
            told = time.monotonic()
        if position == last:
            time.sleep(_POLL_SECONDS)


def find(session: Session, caller: Caller, event_id: str) -> EventRecord:
    number = event_number(event_id)
    event = events.get(session.connection, [number]).get(number)
    if event is None or not caller.may_use(event.collection):
        raise FacewardError(Reason.EVENT_NOT_FOUND, f"There is no event {number}.")
    return event


def kept_face(session: Session, event: EventRecord) -> Pixels | None:
    packed = event_faces.crop(session, event.id) if event.has_face else None
    return codec.unpack_crop(packed) if packed else None


def get(
    replica: Replica, trail: AuditTrail, caller: Caller, event_id: str
) -> tuple[NamedEvent, Pixels | None]:
    """Only a caller who may see stored faces gets the face."""
    caller.require(Permission.READ_EVENTS)
    with replica.database.read() as session:
        event = find(session, caller, event_id)
        face = kept_face(session, event) if caller.may(Permission.SEE_FACES) else None
        if face is not None:
            trail.note(caller, "show_event_face", event.collection, event.person_id, event_id)
        else:
            outcome = f"event {event.id}"
            trail.note_reading(caller, "read_events", event.collection, event.person_id, outcome)
        return named(replica, [event])[0], face


@dataclass(frozen=True, slots=True)
class Traffic:
    decisions: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)


def count(replica: Replica, trail: AuditTrail, caller: Caller, hours: int) -> dict[str, Traffic]:
    """By the name of the key."""
    caller.require(Permission.READ_EVENTS)
    if not 1 <= hours <= _MOST_HOURS:
        raise invalid(f"The hours must be from 1 to {_MOST_HOURS:,}.")
    trail.flush_for_reading()
    with replica.database.read() as session:
        since = session.now - timedelta(hours=hours - 1)
        counts = activity.event_counts(session.connection, since, caller.collections)
    doors: dict[str, Traffic] = defaultdict(Traffic)
    for key, decision, reason, number in sorted(counts):
        doors[key].decisions[decision] += number
        if reason:
            doors[key].reasons[reason] += number
    return doors
