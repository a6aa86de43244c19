"""Everything that is held about one person, as they may ask for it, and nothing of anyone else."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from faceward.app.audit import AuditTrail
from faceward.app.events import listing as event_listing
from faceward.app.events import own_faces
from faceward.app.events.listing import NamedEvent
from faceward.app.people import holders, listing, records
from faceward.app.people.holders import Subject
from faceward.arrays import Pixels, Vector
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.replica import codec
from faceward.replica.replica import Replica
from faceward_storage.audit_trail import audit, events
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.audit_trail.events import EventFilter, EventRecord
from faceward_storage.database import Session
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.collections import CollectionRecord
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


@dataclass(frozen=True, slots=True)
class Holding:
    """A person as one collection holds them."""

    collection: CollectionRecord
    person: listing.Listed
    photos: list[PhotoRecord]
    embeddings: list[Vector]
    own_faces: set[int]  # by their events' IDs


@dataclass(frozen=True, slots=True)
class Export:
    """Newest first. The events' faces can be many, so `with_faces` reads them one at a time."""

    holdings: list[Holding]
    entries: list[AuditRecord]
    events: list[NamedEvent]
    left_out: list[str]  # collections in which the ID is not known to be this person's


def export(
    replica: Replica, trail: AuditTrail, caller: Caller, collection: str, person_id: str
) -> Export:
    """The audit trail outlives a person, so the last holder of an erased ID still has an export."""
    for permission in (Permission.SEE_FACES, Permission.READ_AUDIT):
        caller.require(permission)
    trail.flush_for_reading()
    with replica.database.read() as session:
        subject = holders.subject(session, replica, caller, collection, person_id)
        if not subject.theirs:
            message = f"Nothing is held about the ID {person_id!r}."
            if names := ", ".join(each.collection for each in subject.others):
                message = (
                    f"{collection} holds nothing about the ID {person_id!r}. It is known in: "
                    f"{names}. Say whom you mean with `collection`, or `--collection`."
                )
            raise FacewardError(Reason.PERSON_NOT_FOUND, message)
        entries, decisions = _history(session, caller, subject)
    holdings = [_holding(replica, caller, each.record.name, own) for each, own in subject.stored]
    for holder in subject.theirs:
        trail.note(caller, "export_person", holder.collection, holder.person_id, "OK")
    left_out = [each.collection for each in subject.others]
    return Export(holdings, entries, event_listing.named(replica, decisions), left_out)


def _holding(replica: Replica, caller: Caller, collection: str, meant: PersonRecord) -> Holding:
    person_id = meant.person_id
    with replica.read(caller, collection) as (session, loaded):
        person = people.get(session, loaded.record.id, [person_id]).get(person_id)
        if person is None or person.create_time != meant.create_time:
            raise records.not_found(loaded, person_id)
        stored = photos.of(session, loaded.record.id, [person_id], crops=True)[person_id]
        (listed,) = listing.with_activity(session, caller, loaded, [person])
        faces = own_faces.of(session, loaded, person).matching
    template = codec.template_of(person, loaded.dimension)
    return Holding(loaded.record, listed, stored, list(template.vectors) if template else [], faces)


def _history(
    session: Session, caller: Caller, subject: Subject
) -> tuple[list[AuditRecord], list[EventRecord]]:
    first = min(
        (_first_enrolled(person) for _, person in subject.stored),
        default=min(each.since for each in subject.theirs),
    )
    entries, decisions = list[AuditRecord](), list[EventRecord]()
    for holder in subject.theirs:
        since = max(holder.since, first)
        entries += holders.entries_since(holder.entries, since)
        wanted = EventFilter([holder.collection], person_id=holder.person_id, start_time=since)
        decisions += events.page(session.connection, wanted, None, 2**31 - 1)
    # A look at the ID's events in all collections at once is recorded under none.
    for spelling in () if caller.collections else {each.person_id for each in subject.theirs}:
        looks = audit.about_person(session.connection, spelling, [""])
        entries += holders.entries_since(looks, first)
    entries.sort(key=lambda each: each.time, reverse=True)
    decisions.sort(key=lambda each: (each.time, each.id), reverse=True)
    return entries, decisions


def _first_enrolled(person: PersonRecord) -> datetime:
    """Here, or in a collection that they were copied from."""
    return min([person.create_time, *holders.origin_times(person)])


def with_faces(
    replica: Replica, exported: Export, found: Iterable[NamedEvent]
) -> Iterator[tuple[NamedEvent, Pixels | None]]:
    """An event that names them may show someone else, so only their own faces are given."""
    own = {event_id for each in exported.holdings for event_id in each.own_faces}
    for event, name in found:
        face = None
        if event.id in own:
            with replica.database.read() as session:
                face = event_listing.kept_face(session, event)
        yield (event._replace(has_face=face is not None), name), face
