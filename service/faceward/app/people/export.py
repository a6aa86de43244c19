"""Everything that is held about one ID, as its owner may ask for it."""

from dataclasses import dataclass

from faceward import limits
from faceward.app.audit import AuditTrail
from faceward.app.events import listing as events
from faceward.app.paging import Page
from faceward.app.people import listing, records
from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, Reason
from faceward.invisible import visible
from faceward.permissions import Caller, Permission
from faceward.replica import codec
from faceward.replica.replica import Replica
from faceward_storage import people, photos
from faceward_storage.audit import AuditRecord
from faceward_storage.collections import CollectionRecord
from faceward_storage.photos import PhotoRecord


@dataclass(frozen=True, slots=True)
class Holding:
    """A person as one collection holds them."""

    collection: CollectionRecord
    person: listing.Listed
    photos: list[PhotoRecord]
    embeddings: list[Vector]


@dataclass(frozen=True, slots=True)
class Export:
    holdings: list[Holding]
    entries: list[AuditRecord]
    events: list[tuple[events.NamedEvent, Pixels | None]]
    next_page_token: str


def export(
    replica: Replica, trail: AuditTrail, caller: Caller, person_id: str, page_token: str
) -> Export:
    """The audit trail outlives a person, so an erased ID may still have an export."""
    caller.require(Permission.SEE_FACES)
    page = Page.asked(limits.PAGE_SIZE, page_token)
    with replica.database.read() as session:
        found = records.find_everywhere(session, replica, caller, person_id)
    entries, decisions = [], []
    for spelling in {stored_id for _, stored_id in found} or {visible(person_id) or person_id}:
        more_entries, more_decisions = events.about_person(replica, trail, caller, spelling)
        entries += more_entries
        decisions += more_decisions
    if not (found or entries or decisions):
        raise FacewardError(Reason.PERSON_NOT_FOUND, f"Nothing is held about the ID {person_id!r}.")
    # Counting down, so that the newest sorts first.
    decisions, token = page.of(decisions, lambda each: f"{2**63 - each[0][0].id:019}")
    if page.after:
        return Export([], [], decisions, token)
    holdings = []
    for loaded, stored_id in found:
        holdings.append(_holding(replica, caller, loaded.record.name, stored_id))
        trail.note(caller, "export_person", loaded.record.name, stored_id, "OK")
    if not found:
        trail.note(caller, "export_person", "", visible(person_id), "OK")
    return Export(holdings, entries, decisions, token)


def _holding(replica: Replica, caller: Caller, collection: str, person_id: str) -> Holding:
    with replica.read(caller, collection) as (session, loaded):
        person = people.get(session, loaded.record.id, [person_id]).get(person_id)
        if person is None:
            raise records.not_found(loaded, person_id)
        stored = photos.of(session, loaded.record.id, [person_id], crops=True)[person_id]
        (listed,) = listing.with_activity(session, caller, loaded, [person])
    template = codec.template_of(person, loaded.dimension)
    return Holding(loaded.record, listed, stored, list(template.vectors) if template else [])
