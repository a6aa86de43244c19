"""When leavers are erased. `EntryRights.leaver_from` says who is one."""

from datetime import datetime, timedelta

from sqlalchemy import func, select

from faceward_storage import clock, tables
from faceward_storage.database import Session
from faceward_storage.galleries import people
from faceward_storage.galleries.collections import CollectionRecord

# After a new setting or a restore, so that a mistake shows before it erases earlier leavers.
_LONGEST_NOTICE = timedelta(days=7)

_people = tables.people.c


def erase_time(collection: CollectionRecord, leave_time: datetime | None) -> datetime | None:
    if not (leave_time and collection.erase_leavers_after_days):
        return None
    kept = timedelta(days=collection.erase_leavers_after_days)
    reset = collection.leavers_reset_time or collection.create_time
    try:
        return max(leave_time + kept, reset + min(kept, _LONGEST_NOTICE))
    except OverflowError:  # HR systems write "no end" as the year 9999.
        return None


def first_leave_time(session: Session, collection_id: str) -> datetime | None:
    statement = select(func.min(_people.leave_time)).where(
        _people.collection_id == collection_id,
        _people.leave_time > tables.UNREADABLE_TIME,
        _people.leave_time <= session.now,
    )
    time: datetime | None = session.connection.scalar(statement)
    return time


def due(session: Session, collection: CollectionRecord, limit: int) -> list[str]:
    """The IDs of leavers whose time is up, by a clock that is sane."""
    now = clock.safe_time(session)
    left_by = now - timedelta(days=collection.erase_leavers_after_days)
    if (soonest := erase_time(collection, left_by)) is None or soonest > now:
        return []
    statement = select(_people.person_id).where(
        _people.collection_id == collection.id, _people.leave_time <= left_by
    )
    found: list[str] = []
    for chunk in people.in_chunks(session.connection.scalars(statement).all()):
        # A row that cannot be read has no rights, and so is no leaver's.
        stored = people.get(session, collection.id, chunk).values()
        found += [person.person_id for person in stored if person.rights.is_leaver(now)]
        if len(found) >= limit:
            break
    return found[:limit]
