"""Finding a person's record by the ID that a caller gave."""

from faceward.entry.permissions import Caller
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward.text.invisible import visible
from faceward_storage.database import Session
from faceward_storage.galleries import people, people_lookup, photos
from faceward_storage.galleries.people import PersonRecord
from faceward_storage.galleries.photos import PhotoRecord


def resolve_id(loaded: LoadedCollection, given: str) -> str:
    """The checked ID without its invisible characters, unless someone is stored with them."""
    exact = checks.person_id(given)
    if (person_id := visible(exact)) == exact or exact in loaded:
        return exact
    if not person_id:
        raise invalid("The person ID has only invisible characters.")
    return person_id


def not_found(loaded: LoadedCollection, person_id: str) -> FacewardError:
    message = f"The collection {loaded.record.name} has nobody with the ID {person_id!r}."
    return FacewardError(Reason.PERSON_NOT_FOUND, message)


def damaged(person_id: str) -> FacewardError:
    message = f"The stored data of {person_id!r} fails its check. Delete and enroll them again."
    return FacewardError(Reason.DATA_DAMAGED, message)


def find(session: Session, loaded: LoadedCollection, person_id: str) -> PersonRecord:
    person_id = resolve_id(loaded, person_id)
    person = people.get(session, loaded.record.id, [person_id]).get(person_id)
    if person is None or person.is_due(session.now):
        raise not_found(loaded, person_id)
    return person


def find_whole(
    session: Session, loaded: LoadedCollection, person_id: str, *, crops: bool = False
) -> tuple[PersonRecord, list[PhotoRecord]]:
    person = find(session, loaded, person_id)
    if person.damaged:
        raise damaged(person.person_id)
    found = photos.of(session, loaded.record.id, [person.person_id], crops=crops)
    return person, found[person.person_id]


def find_everywhere(
    session: Session, replica: Replica, caller: Caller, person_id: str
) -> list[tuple[LoadedCollection, str]]:
    """The caller's collections that hold the ID, by name, each with the ID as it is stored there.

    Someone who only waits to be purged is found too.
    """
    exact = checks.person_id(person_id)
    spellings = exact, visible(exact)
    usable = [loaded for loaded in replica.collections if caller.may_use(loaded.record.name)]
    held = people_lookup.holders(session, (loaded.record.id for loaded in usable), spellings)
    found = []
    for loaded in sorted(usable, key=lambda each: each.record.name):
        if stored := [each for each in spellings if (loaded.record.id, each) in held]:
            found.append((loaded, stored[0]))
    return found


def same_collection(
    replica: Replica, caller: Caller, begun_in: LoadedCollection
) -> LoadedCollection:
    """The collection that a long call began in, as it is now."""
    loaded = replica.collection(caller, begun_in.record.name)
    if loaded.record.id != begun_in.record.id:
        message = f"The collection {loaded.record.name} was deleted during the call."
        raise FacewardError(Reason.COLLECTION_NOT_FOUND, message)
    return loaded
