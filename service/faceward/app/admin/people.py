"""Reading, changing and erasing enrolled people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from faceward import checks
from faceward.access import SERVICE, Caller, Permission
from faceward.app import audit
from faceward.app.admin import collections
from faceward.app.paging import Page
from faceward.errors import FacewardError, Reason
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.templates import make_template
from faceward_storage import people, photos
from faceward_storage.audit import AuditRecord
from faceward_storage.audit import add as add_entries
from faceward_storage.database import Session, Write
from faceward_storage.people import PersonRecord
from faceward_storage.photos import PhotoRecord

_PURGED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Details:
    """A change to what is known about a person. None leaves a value as it is."""

    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    never_expires: bool = False

    def changes(self) -> dict[str, object]:
        """The checked values, by field of PersonRecord."""
        changes: dict[str, object] = {}
        if self.name is not None:
            changes["name"] = checks.text(self.name, "name")
        if self.consent is not None:
            changes["consent"] = checks.text(self.consent, "consent reference")
        if self.expire_time or self.never_expires:
            changes["expire_time"] = self.expire_time and checks.expiry(self.expire_time)
            changes["purge_time"] = changes["expire_time"]
        return changes


def damaged(person_id: str) -> FacewardError:
    message = f"The stored data of {person_id!r} fails its check. Delete and enroll them again."
    return FacewardError(Reason.DATA_DAMAGED, message)


def find(session: Session, loaded: LoadedCollection, person_id: str) -> PersonRecord:
    person_id = checks.person_id(person_id)
    person = people.get(session, loaded.record.id, [person_id]).get(person_id)
    if person is None or person.has_expired(session.now):
        message = f"The collection {loaded.record.name} has nobody with the ID {person_id!r}."
        raise FacewardError(Reason.PERSON_NOT_FOUND, message)
    return person


def find_whole(
    session: Session, loaded: LoadedCollection, person_id: str, *, crops: bool = False
) -> tuple[PersonRecord, list[PhotoRecord]]:
    person = find(session, loaded, person_id)
    if person.damaged:
        raise damaged(person.person_id)
    found = photos.of(session, loaded.record.id, [person.person_id], crops=crops)
    return person, found[person.person_id]


def get(
    replica: Replica,
    trail: audit.AuditTrail,
    caller: Caller,
    collection: str,
    person_id: str,
    *,
    crops: bool,
) -> tuple[PersonRecord, list[PhotoRecord]]:
    caller.require(Permission.READ_PEOPLE)
    if crops:
        caller.require(Permission.SEE_FACES)
    loaded = replica.collection(caller, collection)
    with replica.database.read() as session:
        person, stored = find_whole(session, loaded, person_id, crops=crops)
    if crops:
        trail.note(caller, "show_crops", loaded.record.name, person.person_id, "OK")
    return person, stored


def page(
    replica: Replica, caller: Caller, collection: str, page: Page
) -> tuple[list[PersonRecord], str]:
    caller.require(Permission.READ_PEOPLE)
    loaded = replica.collection(caller, collection)
    with replica.database.read() as session:
        following = people.page(session, loaded.record.id, page.after, page.size + 1)
    listed, token = page.cut(following, lambda person: person.person_id)
    return [person for person in listed if not person.has_expired(session.now)], token


def update(
    replica: Replica, caller: Caller, collection: str, person_id: str, details: Details
) -> PersonRecord:
    caller.require(Permission.UPDATE_PEOPLE)
    changes = details.changes()
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        person = replace(find_whole(write, loaded, person_id)[0], **changes)  # type: ignore[arg-type]
        people.replace(write, loaded.record.id, [person])
        audit.record(write, caller, "update_person", loaded.record.name, person.person_id)
    return person


def erase_all(
    write: Write, caller: Caller, loaded: LoadedCollection, person_ids: Sequence[str], action: str
) -> None:
    people.erase(write, loaded.record.id, person_ids)
    collections.photos_changed(write, loaded)
    entries = [
        AuditRecord(write.now, caller.name, action, loaded.record.name, i) for i in person_ids
    ]
    add_entries(write.connection, entries)


def erase(replica: Replica, caller: Caller, collection: str, person_id: str) -> None:
    caller.require(Permission.ERASE)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        erase_all(
            write, caller, loaded, [find(write, loaded, person_id).person_id], "delete_person"
        )


def erase_photo(
    replica: Replica, caller: Caller, collection: str, person_id: str, photo_id: str
) -> PersonRecord:
    caller.require(Permission.ERASE)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        person, stored = find_whole(write, loaded, person_id)
        row = next((i for i, photo in enumerate(stored) if photo.photo_id == photo_id), None)
        if row is None:
            raise FacewardError(Reason.PHOTO_NOT_FOUND, "This person has no photo with that ID.")
        if len(stored) == 1:
            message = "This is the person's last photo. Add another first, or delete the person."
            raise FacewardError(Reason.LAST_PHOTO, message)
        if template := codec.template_of(person, loaded.dimension):
            vectors = np.delete(template.vectors, row, axis=0)
            template = make_template(loaded.encoder.rule, vectors, person.lambdas)
        person = codec.with_template(replace(person, photo_count=len(stored) - 1), template)
        photos.erase(write, loaded.record.id, stored[row])
        people.replace(write, loaded.record.id, [person])
        collections.photos_changed(write, loaded)
        audit.record(write, caller, "delete_photo", loaded.record.name, person.person_id)
    return person


def purge_expired(replica: Replica) -> None:
    while True:
        with replica.database.read() as session:
            if not people.expired(session, 1):
                return
        with replica.write() as write:
            by_collection = defaultdict(list)
            for collection_id, person_id in people.expired(write, _PURGED_AT_ONCE):
                by_collection[collection_id].append(person_id)
            for loaded in replica.collections:
                if expired := by_collection[loaded.record.id]:
                    erase_all(write, SERVICE, loaded, expired, "expire_person")
