"""Giving a person another ID, in their collection and wherever they were copied."""

from typing import NamedTuple

from faceward.app import audit, etags
from faceward.app.people import changes, copies, erased, erasure, records
from faceward.entry.permissions import Caller, Permission, denied
from faceward.errors import FacewardError, Reason, invalid
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage.audit_trail.audit import about_person
from faceward_storage.database import Session, Write
from faceward_storage.galleries import erased_people, people, renaming
from faceward_storage.galleries.people import PersonRecord

_ACTION = "rename_person"


class Renamed(NamedTuple):
    person: PersonRecord
    renamed_in: list[str]  # the names of collections
    still_in: list[str]  # where someone who is not known to be this person has the old ID


def rename(
    replica: Replica, caller: Caller, collection: str, old_id: str, new_id: str, etag: str = ""
) -> Renamed:
    """All of their copies are renamed, or none: a ban reaches only those under the same ID."""
    caller.require(Permission.UPDATE_PEOPLE)
    with replica.write() as write:
        loaded = replica.collection(caller, collection)
        old_id, new_id = (records.resolve_id(loaded, each) for each in (old_id, new_id))
        if old_id == new_id:
            raise invalid("The new ID is the same as the old one.")
        if old_id not in loaded and (earlier := _earlier(write, caller, loaded, old_id, new_id)):
            person = records.find_whole(write, loaded, new_id)[0]
            return Renamed(person, earlier, _holding(replica, caller, old_id))
        person, _ = records.find_whole(write, loaded, old_id)
        etags.require(etag, changes.etag(person), repr(old_id))
        theirs = [(loaded, person), *copies.of(write, replica, loaded, person)]
        for each, record in theirs:
            _check(write, caller, each, record, new_id)
        renamed = [_move(write, caller, each, record, new_id) for each, record in theirs]
        names = sorted(each.record.name for each, _ in theirs)
        still_in = [name for name in _holding(replica, caller, old_id) if name not in names]
        return Renamed(renamed[0], names, still_in)


def _check(
    session: Session, caller: Caller, loaded: LoadedCollection, person: PersonRecord, new_id: str
) -> None:
    name, old_id = loaded.record.name, person.person_id
    if not caller.may_use(name):
        raise denied(f"{old_id!r} is also in {name}, so the key must be able to use that too.")
    if person.rights.is_banned and not caller.may(Permission.BAN):
        raise denied(
            f"{old_id!r} is banned in {name}. Only an officer or an admin may rename them."
        )
    if people.get(session, loaded.record.id, [new_id]):
        raise FacewardError(Reason.PERSON_EXISTS, f"Someone in {name} has the ID {new_id!r}.")
    trace = erased_people.get(session, loaded.record.id, [new_id]).get(new_id)
    if trace and person.rights.withdrawal_time:
        trace = trace._replace(withdrawal_time=None)  # They bring no consent that is in force.
    if refusal := erased.refusal(session, caller, new_id, trace, person.consent, is_import=False):
        raise refusal


def _move(
    write: Write, caller: Caller, loaded: LoadedCollection, person: PersonRecord, new_id: str
) -> PersonRecord:
    collection_id, name, old_id = loaded.record.id, loaded.record.name, person.person_id
    # A file that still lists the old ID must not enroll someone who is shut out as a newcomer.
    erased.remember(write, collection_id, [person])
    erased_people.forget(write, collection_id, [new_id])
    renamed = renaming.rename(write, collection_id, person, new_id)
    erasure.photos_erased(write, loaded)  # as far as the old ID goes
    audit.record(write, caller, _ACTION, name, old_id, f"to {new_id}")
    audit.record(write, caller, _ACTION, name, new_id, f"from {old_id}")
    return renamed


def _earlier(
    session: Session, caller: Caller, loaded: LoadedCollection, old_id: str, new_id: str
) -> list[str]:
    """The collections in which this very rename was made, if the call is a repeat."""
    made = [
        entry
        for entry in about_person(session.connection, new_id, caller.collections)
        if (entry.action, entry.outcome) == (_ACTION, f"from {old_id}")
    ]
    time = next((entry.time for entry in made if entry.collection == loaded.record.name), None)
    return sorted(entry.collection for entry in made if entry.time == time)


def _holding(replica: Replica, caller: Caller, person_id: str) -> list[str]:
    names = (each.record.name for each in replica.collections if person_id in each)
    return sorted(filter(caller.may_use, names))
