"""Everything that is held about one person, as they may ask for it, and nothing of anyone else."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from faceward.app.audit import AuditTrail
from faceward.app.events import listing as event_listing
from faceward.app.events.listing import NamedEvent
from faceward.app.people import listing, records
from faceward.arrays import Pixels, Vector
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.replica import codec
from faceward.replica.replica import Replica
from faceward.spaces.space import probe_of
from faceward.text import checks
from faceward.text.invisible import visible
from faceward_storage.audit_trail import audit, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.audit_trail.events import EventFilter, EventRecord
from faceward_storage.database import Session
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.collections import CollectionRecord
from faceward_storage.galleries.photos import PhotoRecord

_ALWAYS = datetime.min.replace(tzinfo=UTC)
_ERASURES = ("delete_person", "expire_person", "erase_leaver")
_ENROLLED = re.compile(r"\d+ added")
_RENAMED_FROM = "from "


@dataclass(frozen=True, slots=True)
class Holding:
    """A person as one collection holds them."""

    collection: CollectionRecord
    person: listing.Listed
    photos: list[PhotoRecord]
    embeddings: list[Vector]


@dataclass(frozen=True, slots=True)
class Export:
    """Newest first. The events' faces can be many, so `with_faces` reads them one at a time."""

    holdings: list[Holding]
    entries: list[AuditRecord]
    events: list[NamedEvent]


def export(
    replica: Replica, trail: AuditTrail, caller: Caller, person_id: str, only_in: str = ""
) -> Export:
    """The audit trail outlives a person, so the last holder of an erased ID still has an export."""
    for permission in (Permission.SEE_FACES, Permission.READ_AUDIT):
        caller.require(permission)
    if only_in:
        caller.require_collection(checks.name(only_in, "collection"))
    scope = [only_in] if only_in else caller.collections
    trail.flush_for_reading()
    with replica.database.read() as session:
        found = records.find_everywhere(session, replica, caller, person_id)
    holdings = [
        _holding(replica, caller, loaded.record.name, stored_id)
        for loaded, stored_id in found
        if only_in in ("", loaded.record.name)
    ]
    spellings = {each.person.record.person_id for each in holdings}
    entries, decisions = list[AuditRecord](), list[EventRecord]()
    with replica.database.read() as session:
        for spelling in spellings or {visible(person_id) or person_id}:
            entries += _entries(session, spelling, scope)
            wanted = EventFilter(scope, person_id=spelling)
            decisions += events.page(session.connection, wanted, None, 2**31 - 1)
    starts = {each.collection.name: each.person.record.create_time for each in holdings}
    elsewhere = min(map(_first_enrolled, holdings), default=None) or _last_reuse(entries)
    entries = [e for e in entries if _is_theirs(e, starts.get(e.collection), elsewhere)]
    decisions = [e for e in decisions if e.time >= starts.get(e.collection, elsewhere)]
    if not (holdings or entries or decisions):
        raise FacewardError(Reason.PERSON_NOT_FOUND, f"Nothing is held about the ID {person_id!r}.")
    for each in holdings:
        trail.note(
            caller, "export_person", each.collection.name, each.person.record.person_id, "OK"
        )
    if not holdings:
        trail.note(caller, "export_person", only_in, visible(person_id), "OK")
    return Export(holdings, entries, event_listing.named(replica, decisions))


def _holding(replica: Replica, caller: Caller, collection: str, person_id: str) -> Holding:
    with replica.read(caller, collection) as (session, loaded):
        person = people.get(session, loaded.record.id, [person_id]).get(person_id)
        if person is None:
            raise records.not_found(loaded, person_id)
        stored = photos.of(session, loaded.record.id, [person_id], crops=True)[person_id]
        (listed,) = listing.with_activity(session, caller, loaded, [person])
    template = codec.template_of(person, loaded.dimension)
    return Holding(loaded.record, listed, stored, list(template.vectors) if template else [])


def _entries(
    session: Session, person_id: str, scope: Sequence[str], before: datetime | None = None
) -> Iterator[AuditRecord]:
    """Newest first. Where the ID came by a rename, the earlier entries are those of the old ID."""
    renamed_in = set()
    for entry in audit.about_person(session.connection, person_id, scope):
        if entry.collection in renamed_in or (before and entry.time >= before):
            continue
        yield entry
        if _gives_the_id(entry):
            renamed_in.add(entry.collection)
            old_id = entry.outcome.removeprefix(_RENAMED_FROM)
            yield from _entries(session, old_id, [entry.collection], entry.time)


def _first_enrolled(holding: Holding) -> datetime:
    """Here, or in a collection that they were copied from."""
    person = holding.person.record
    origins = (float(origin.partition("/")[2]) for origin in person.origins)
    return min([person.create_time, *(datetime.fromtimestamp(each, UTC) for each in origins)])


def _last_reuse(entries: Iterable[AuditRecord]) -> datetime:
    """When the ID's last holder was enrolled, if someone else may have had it before them."""
    ordered = sorted(entries, key=lambda each: (each.time, not _frees_the_id(each)))
    # The entries of someone who was renamed to it do not show whether it had been another's.
    start, is_free = _ALWAYS, any(map(_gives_the_id, ordered))
    for entry in ordered:
        if _frees_the_id(entry):
            is_free = True
        elif is_free and entry.action == "enroll" and _ENROLLED.match(entry.outcome):
            start, is_free = entry.time, False
    return start


def _gives_the_id(entry: AuditRecord) -> bool:
    return entry.action == "rename_person" and entry.outcome.startswith(_RENAMED_FROM)


def _frees_the_id(entry: AuditRecord) -> bool:
    return entry.action in _ERASURES or (
        entry.action == "rename_person" and not _gives_the_id(entry)
    )


def _is_theirs(entry: AuditRecord, enrolled: datetime | None, elsewhere: datetime) -> bool:
    start = enrolled or elsewhere
    # The ID's last holder may have been purged by the very write that enrolled this one.
    return entry.time > start or (entry.time == start and entry.action not in _ERASURES)


def with_faces(
    replica: Replica, found: Iterable[NamedEvent]
) -> Iterator[tuple[NamedEvent, Pixels | None]]:
    """An event that merely names them, as a near miss or a claim does, may show someone else."""
    for event, name in found:
        face = None
        if event.has_face and event.reason != Reason.NEAR_MISS:
            with replica.database.read() as session:
                face = event_listing.kept_face(session, event)
        if face is not None and event.decision != "MATCH" and not _was_barred(replica, event, face):
            face = None
        yield (event._replace(has_face=face is not None), name), face


def _was_barred(replica: Replica, event: EventRecord, face: Pixels) -> bool:
    """Whether the face is theirs beyond doubt, though the door stayed shut."""
    loaded = replica.find(event.collection)
    if loaded is None or event.decision != "NO_MATCH" or not event.reason:
        return False
    try:
        probe = probe_of(loaded.encoder.basis, face)
        return loaded.searchable().identify(probe).person_id == event.person_id
    except FacewardError:
        return False
