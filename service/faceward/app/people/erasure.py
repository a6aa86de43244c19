"""Erasing people and photos, on request or when their time has come."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from faceward.app import audit
from faceward.app.enrollment import fitting
from faceward.app.events import own_faces
from faceward.app.events.face_erasure import FaceErasure
from faceward.app.people import copies, erased, holders, records
from faceward.app.people.selection import Selection
from faceward.entry.permissions import SERVICE, Caller, Permission
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.templates import make_template
from faceward.text import checks
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.audit_trail.audit import add as add_entries
from faceward_storage.database import Session, Write
from faceward_storage.galleries import leavers, people, photos, refused_photos
from faceward_storage.galleries.entry_rights import Status
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord

_PURGED_AT_ONCE = 500

_Chosen = dict[LoadedCollection, list[str]]
_Copies = dict[str, list[str]]  # by ID, the other collections that hold that person


class Erased(NamedTuple):
    """The names of collections."""

    erased_from: list[str]
    still_in: list[str]  # where the ID is still held, by anyone
    copies_in: list[str]  # where this very person is


def erase(
    replica: Replica, caller: Caller, collection: str, person_id: str, *, everywhere: bool
) -> Erased:
    """`everywhere` takes their copies too, but nobody who merely has the same ID."""
    caller.require(Permission.ERASE)
    faces = FaceErasure()

    def chosen(session: Session) -> list[tuple[LoadedCollection, PersonRecord]]:
        if everywhere:
            return holders.subject(session, replica, caller, collection, person_id).stored
        named = replica.collection(caller, collection)
        found = records.find_everywhere(session, replica, caller, person_id)
        ids = [stored_id for loaded, stored_id in found if loaded is named]
        return [(named, person) for person in _stored(session, named, ids)]

    # The write, in which this replica is current, gives any refusal.
    with contextlib.suppress(FacewardError), replica.database.read() as session:
        for loaded, person in chosen(session):
            for other in _with_the_same_model(replica, caller, loaded) if everywhere else ():
                faces.search(session, other, [person], enrolled_here=False)
            faces.search(session, loaded, [person])
    with replica.write() as write:
        theirs, copies_in = chosen(write), set[str]()
        erased_from = [loaded.record.name for loaded, _ in theirs]
        holding = records.find_everywhere(write, replica, caller, person_id)
        still_in = [each.record.name for each, _ in holding if each.record.name not in erased_from]
        if not theirs:
            message = f"No collection that this key may use has the ID {person_id!r}."
            if still_in or not everywhere:
                message = records.not_found(
                    replica.collection(caller, collection), person_id
                ).message
            if still_in:
                message += (
                    f" It is in: {', '.join(still_in)}. If that is the same person, name the "
                    "collection with `--collection`."
                )
            raise FacewardError(Reason.PERSON_NOT_FOUND, message)
        for loaded, person in theirs:
            # At the doors of a collection that does not hold them, they were kept as a stranger.
            for other in _with_the_same_model(replica, caller, loaded) if everywhere else ():
                faces.erase(write, other, [person], enrolled_here=False)
            left = copies.held_in(write, replica, caller, loaded, [person])
            erase_all(write, caller, loaded, [person.person_id], "delete_person", faces, left)
            copies_in.update(left[person.person_id])
    return Erased(erased_from, still_in, sorted(copies_in.difference(erased_from)))


def _stored(
    session: Session, loaded: LoadedCollection, person_ids: Iterable[str]
) -> list[PersonRecord]:
    return list(people.get(session, loaded.record.id, person_ids).values())


def _with_the_same_model(
    replica: Replica, caller: Caller, loaded: LoadedCollection
) -> Iterator[LoadedCollection]:
    """The caller's other collections, whose faces can be compared with this one's templates."""
    model = loaded.record.space, loaded.record.model_version
    for other in () if loaded.space.is_fitted else replica.collections:
        is_same = (other.record.space, other.record.model_version) == model
        if is_same and other is not loaded and caller.may_use(other.record.name):
            yield other


def erase_selected(
    replica: Replica,
    caller: Caller,
    collection: str,
    person_ids: Iterable[str],
    selection: Selection,
    *,
    dry_run: bool,
) -> _Copies:
    """Erases those of the IDs whom the selection still includes, and returns them and their copies.

    A ban goes with its person, so the banned stay unless the selection asks for them.
    """
    caller.require(Permission.ERASE)
    if not (selection.is_of_the_shut_out or selection.without_consent):
        raise invalid(
            "Many people are erased at once only by a filter for those who are shut out, or who "
            "lack consent."
        )
    wanted = [checks.person_id(person_id) for person_id in person_ids]

    def selected(session: Session) -> _Chosen:
        loaded = replica.collection(caller, collection)
        found = sorted(
            person.person_id
            for person in _stored(session, loaded, wanted)
            if selection.includes(person, session.now)
            and (selection.status is Status.BANNED or not person.rights.is_banned)
        )
        return {loaded: found} if found else {}

    if not dry_run:
        return next(iter(_erase_chosen(replica, caller, selected, "delete_person").values()), {})
    with replica.database.read() as session:
        for loaded, ids in selected(session).items():
            return copies.held_in(session, replica, caller, loaded, _stored(session, loaded, ids))
    return {}


def erase_photo(
    replica: Replica, caller: Caller, collection: str, person_id: str, photo_id: str
) -> tuple[PersonRecord, copies.Elsewhere]:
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
        # First, since the photo may be all that shows who else is this person.
        elsewhere = copies.elsewhere(write, replica, caller, loaded, person)
        person = keep_photos(write, loaded, person, stored, kept)
        own_faces.erase_others(write, loaded, person)
        learnt = len(stored) - len(kept) - 1
        outcome = f"with {learnt} learnt" if learnt else "OK"
        audit.record(write, caller, "delete_photo", loaded.record.name, person.person_id, outcome)
    return person, elsewhere


def purge_expired(replica: Replica) -> None:
    def expired(session: Session) -> _Chosen:
        by_id = defaultdict(list)
        for collection_id, person_id in people.expired(session, _PURGED_AT_ONCE):
            by_id[collection_id].append(person_id)
        return {each: ids for each in replica.collections if (ids := by_id[each.record.id])}

    while _erase_chosen(replica, SERVICE, expired, "expire_person"):
        pass


def purge_leavers(replica: Replica) -> None:
    def due(session: Session) -> _Chosen:
        erasing = (each for each in replica.collections if each.record.erase_leavers_after_days)
        for loaded in erasing:
            if found := leavers.due(session, loaded.record, _PURGED_AT_ONCE):
                return {loaded: found}
        return {}

    while _erase_chosen(replica, SERVICE, due, "erase_leaver"):
        pass


def _erase_chosen(
    replica: Replica, caller: Caller, choose: Callable[[Session], _Chosen], action: str
) -> dict[LoadedCollection, _Copies]:
    """It chooses again in the write, where the people and the settings are current."""
    faces = FaceErasure()
    with replica.database.read() as session:
        if not (chosen := choose(session)):
            return {}
        for loaded, person_ids in chosen.items():
            faces.search(session, loaded, _stored(session, loaded, person_ids))
    with replica.write() as write:
        done = {}
        for loaded, person_ids in choose(write).items():
            stored = _stored(write, loaded, person_ids)
            done[loaded] = copies.held_in(write, replica, caller, loaded, stored)
            erase_all(write, caller, loaded, person_ids, action, faces, done[loaded])
    return done


def erase_all(
    write: Write,
    caller: Caller,
    loaded: LoadedCollection,
    person_ids: Sequence[str],
    action: str,
    faces: FaceErasure | None = None,
    copies_in: _Copies | None = None,
) -> None:
    """Without `faces` that has searched already, all kept faces are read under the write lock."""
    faces = faces or FaceErasure()
    for chunk in people.in_chunks(person_ids):
        stored = _stored(write, loaded, chunk)
        erased.remember(write, loaded.record.id, stored)
        faces.erase(write, loaded, stored)
        people.erase(write, loaded.record.id, chunk)
    photos_erased(write, loaded)
    name, left = loaded.record.name, copies_in or {}
    entries = [
        AuditRecord(
            write.now, caller.name, action, name, i, holders.erasure_outcome(left.get(i, ()))
        )
        for i in person_ids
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
