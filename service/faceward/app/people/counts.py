"""How many people a collection holds without their consent, or after they have left."""

from datetime import UTC, datetime
from typing import NamedTuple

from faceward.app.people import required_consent
from faceward.entry.permissions import Caller, Permission
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward_storage import clock
from faceward_storage.galleries import leavers, people_lookup


class LeaverCount(NamedTuple):
    due: int  # the server will erase them when their time is up
    waiting: int  # for an admin, since the collection erases no leavers


class Counts(NamedTuple):
    without_consent: int
    leavers: LeaverCount
    next_erase_time: datetime | None
    purges_held: bool


def count_leavers(loaded: LoadedCollection) -> LeaverCount:
    """From memory, so that a scrape never waits for the database."""
    now, rights = datetime.now(UTC), map(loaded.directory.rights, loaded.directory.shut_out())
    total = sum(each is not None and each.is_leaver(now) for each in rights)
    return (
        LeaverCount(total, 0) if loaded.record.erase_leavers_after_days else LeaverCount(0, total)
    )


def count(replica: Replica, caller: Caller, collection: str) -> Counts:
    caller.require(Permission.READ_PEOPLE)
    loaded = replica.collection(caller, collection)
    with replica.database.read() as session:
        lacking = 0
        for person_id, reference in people_lookup.consents(session, loaded.record.id):
            if rights := loaded.directory.rights(person_id):
                lacking += required_consent.is_lacking(rights, reference)
        first = leavers.first_leave_time(session, loaded.record.id)
        next_time = leavers.erase_time(loaded.record, first)
        return Counts(lacking, count_leavers(loaded), next_time, clock.has_leapt(session))
