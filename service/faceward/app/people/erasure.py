"""Erasing people and photos, on request or when their time has come."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from faceward import checks
from faceward.app import audit
from faceward.app.enrollment import fitting
from faceward.app.events import likeness
from faceward.app.events.face_erasure import erase_faces_of
from faceward.app.people import erased, records
from faceward.app.people.selection import Selection
from faceward.errors import FacewardError, Reason, invalid
from faceward.permissions import SERVICE, Caller, Permission
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.templates import make_template
from faceward_storage import leavers, people, photos, refused_photos
from faceward_storage.audit import AuditRecord
from faceward_storage.audit import add as add_entries
from faceward_storage.database import Session, Write
from faceward_storage.entry_rights import Status
from faceward_storage.people import PersonRecord
from faceward_storage.photos import PhotoRecord

_PURGED_AT_ONCE = 500


def erase(
    replica: Replica, caller: Caller, collection: str, person_id: str, *, everywhere: bool
) -> tuple[list[str], list[str]]:
    """The names of the collections that the ID was erased from, and of those that still hold it."""
    caller.require(Permission.ERASE)
    erased_from, still_in = [], []
    with replica.write() as write:
        named = None if everywhere else replica.collection(caller, collection)
        for loaded, stored_id in records.find_everywhere(write, replica, caller, person_id):
            if everywhere:
                _erase_faces_elsewhere(write, replica, caller, loaded, stored_id)
            if everywhere or loaded is named:
                erase_all(write, caller, loaded, [stored_id], "delete_person")
                erased_from.append(loaded.record.name)
            else:
                still_in.append(loaded.record.name)
        if not erased_from:
            message = f"No collection that this key may use has the ID {person_id!r}."
            if named is not None:
                message = records.not_found(named, person_id).message
            if still_in:
                message += f" It is in: {', '.join(still_in)}."
            raise FacewardError(Reason.PERSON_NOT_FOUND, message)
    return erased_from, still_in


def _erase_faces_elsewhere(
    write: Write, replica: Replica, caller: Caller, loaded: LoadedCollection, person_id: str
) -> None:
    """At the doors of a collection that does not hold them, they were kept as a stranger."""
    record = loaded.record
    templates = likeness.templates_of(loaded, people.get(write, record.id, [person_id]).values())
    for other in replica.collections:
        same_model = (other.record.space, other.record.model_version) == (
            record.space,
            record.model_version,
        )
        if (
            same_model
            and not (other is loaded or loaded.space.is_fitted)
            and caller.may_use(other.record.name)
        ):
            erase_faces_of(write, other, templates, ())


def erase_selected(
    replica: Replica,
    caller: Caller,
    collection: str,
    person_ids: Iterable[str],
    selection: Selection,
    *,
    dry_run: bool,
) -> list[str]:
    """Erases those of the IDs whom the selection still includes, and returns them.

    A ban goes with its person, so the banned stay unless the selection asks for them.
    """
    caller.require(Permission.ERASE)
    if not (selection.is_of_the_shut_out or selection.without_consent):
        raise invalid(
            "Many people are erased at once only by a filter for those who are shut out, or who "
            "lack consent."
        )
    wanted = [checks.person_id(person_id) for person_id in person_ids]

    def selected(session: Session, loaded: LoadedCollection) -> list[str]:
        return sorted(
            person.person_id
            for person in people.get(session, loaded.record.id, wanted).values()
            if selection.includes(person, session.now)
            and (selection.status is Status.BANNED or not person.rights.is_banned)
        )

    if dry_run:
        with replica.read(caller, collection) as (session, loaded):
            return selected(session, loaded)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        if found := selected(write, loaded):
            erase_all(write, caller, loaded, found, "delete_person")
    return found


def erase_photo(
    replica: Replica, caller: Caller, collection: str, person_id: str, photo_id: str
) -> PersonRecord:
    """Learnt photos go with an enrolled one, since they may have been learnt for their likeness."""
    caller.require(Permission.ERASE)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        person, stored = records.find_whole(write, loaded, person_id)
        photo = next((each for each in stored if each.photo_id == photo_id), None)
        if photo is None:
            raise FacewardError(Reason.PHOTO_NOT_FOUND, "This person has no photo with that ID.")
        kept = {p.photo_id for p in stored if p is not photo and (photo.learnt or not p.learnt)}
        if not kept:
            raise FacewardError(
                Reason.LAST_PHOTO,
                "This is the person's last photo. Add another first, or delete the person.",
            )
        person = keep_photos(write, loaded, person, stored, kept)
        learnt = len(stored) - len(kept) - 1
        outcome = f"with {learnt} learnt" if learnt else "OK"
        audit.record(write, caller, "delete_photo", loaded.record.name, person.person_id, outcome)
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


def purge_leavers(replica: Replica) -> None:
    def due(session: Session, name: str, limit: int) -> list[str]:
        loaded = replica.find(name)
        return [] if loaded is None else leavers.due(session, loaded.record, limit)

    for name in [e.record.name for e in replica.collections if e.record.erase_leavers_after_days]:
        while True:
            with replica.database.read() as session:
                if not due(session, name, 1):
                    break
            with replica.write() as write:  # in which the people and the setting are current
                if found := due(write, name, _PURGED_AT_ONCE):
                    erase_all(
                        write, SERVICE, replica.collection(SERVICE, name), found, "erase_leaver"
                    )


def erase_all(
    write: Write, caller: Caller, loaded: LoadedCollection, person_ids: Sequence[str], action: str
) -> None:
    for chunk in people.in_chunks(person_ids):
        stored = people.get(write, loaded.record.id, chunk).values()
        erased.remember(write, loaded.record.id, stored)
        if loaded.record.keep_faces_days:
            erase_faces_of(write, loaded, likeness.templates_of(loaded, stored), chunk)
        people.erase(write, loaded.record.id, chunk)
    photos_erased(write, loaded)
    entries = [
        AuditRecord(write.now, caller.name, action, loaded.record.name, i) for i in person_ids
    ]
    add_entries(write.connection, entries)


def keep_photos(
    write: Write,
    loaded: LoadedCollection,
    person: PersonRecord,
    stored: Sequence[PhotoRecord],
    kept_ids: Collection[str],
) -> PersonRecord:
    """Erases the person's other photos, and stores the person with a template of those kept."""
    rule = loaded.encoder.rule  # raises if this server cannot use the collection's space
    rows = [row for row, photo in enumerate(stored) if photo.photo_id in kept_ids]
    if template := codec.template_of(person, loaded.dimension):
        learnt = [new_row for new_row, row in enumerate(rows) if stored[row].learnt]
        template = make_template(rule, template.vectors[rows], person.lambdas, learnt)
    person = codec.with_template(replace(person, photo_count=len(rows)), template)
    for photo in stored:
        if photo.photo_id not in kept_ids:
            photos.erase(write, loaded.record.id, photo)
    people.replace(write, loaded.record.id, [person])
    photos_erased(write, loaded)
    return person


def photos_erased(write: Write, loaded: LoadedCollection) -> None:
    fitting.photos_changed(write, loaded)
    # These refusals may have been about an erased face, and may name its ID.
    reasons = [Reason.ALREADY_ENROLLED.value, Reason.NOT_THIS_PERSON.value]
    refused_photos.forget(write, loaded.record.id, reasons)
