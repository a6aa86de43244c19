"""Sums over the events, for each person and each door, so that no list has to read them all."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, case, delete, func, select, update
from sqlalchemy.dialects import postgresql, sqlite

from faceward_storage import tables
from faceward_storage.audit_trail.audit import AuditRecord
from faceward_storage.database import Session

_people, _counts = tables.person_activity, tables.event_counts

# An old event counts for less. Weighting new events up, from a fixed date, gives the same ratios as
# weighting old ones down, and so no stored sum has to change as time passes.
_FADING_TIME = timedelta(days=30)
_WEIGHT_1_AT = datetime(2026, 1, 1, tzinfo=UTC)
_LARGEST_EXPONENT = 600


class Activity(NamedTuple):
    """An event counts in full when it is new, and for about a third after 30 days."""

    last_seen_time: datetime | None = None
    matches: int = 0
    misses: int = 0


class DoorAttempt(NamedTuple):
    """One person's match or near miss at a door."""

    collection_id: str
    person_id: str
    time: datetime
    matched: bool


def _weight(time: datetime) -> float:
    exponent = (time - _WEIGHT_1_AT) / _FADING_TIME
    return math.exp(max(min(exponent, _LARGEST_EXPONENT), -_LARGEST_EXPONENT))


def _upsert(connection: Connection, table: Table, rows: list[dict[str, Any]], *sums: str) -> None:
    """Adds to the columns named in `sums`, and keeps the later of each other value."""
    if not rows:
        return
    insert = (postgresql if connection.dialect.name == "postgresql" else sqlite).insert(table)
    changes = {}
    for old in (column for column in table.c if not column.primary_key):
        new = insert.excluded[old.name]
        later = case((old > new, old), else_=func.coalesce(new, old))
        changes[old.name] = old + new if old.name in sums else later
    connection.execute(
        insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows
    )


_ENROLLED = select(tables.people.c.person_id, tables.people.c.create_time).where(
    tables.people.c.collection_id == bindparam("collection"),
    tables.people.c.person_id.in_(bindparam("person_ids", expanding=True)),
)


def enrolled(
    connection: Connection, collection_id: str, ids: Collection[str]
) -> dict[str, datetime]:
    """Since when each of the IDs has been enrolled, and so can have attempts."""
    rows = connection.execute(_ENROLLED, {"collection": collection_id, "person_ids": [*ids]})
    return {row[0]: row[1] for row in rows}


def add_attempts(connection: Connection, attempts: Iterable[DoorAttempt]) -> None:
    """Of people who exist, oldest first."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for collection_id, person_id, time, matched in attempts:
        blank = {"collection_id": collection_id, "person_id": person_id, "last_seen_time": None}
        row = rows.setdefault((collection_id, person_id), blank | {"matches": 0.0, "misses": 0.0})
        row["matches" if matched else "misses"] += _weight(time)
        if matched:
            row["last_seen_time"] = time
    _upsert(connection, _people, list(rows.values()), "matches", "misses")


_IN_COLLECTION = select(
    _people.c.person_id, _people.c.last_seen_time, _people.c.matches, _people.c.misses
).where(_people.c.collection_id == bindparam("collection"))
_NAMED = _IN_COLLECTION.where(_people.c.person_id.in_(bindparam("person_ids", expanding=True)))


def _activities(session: Session, rows: Iterable[Any]) -> dict[str, Activity]:
    weight = _weight(session.now)
    return {
        person_id: Activity(seen, *(round(min(total / weight, 2**31 - 1)) for total in totals))
        for person_id, seen, *totals in rows
    }


def of(session: Session, collection_id: str, person_ids: Collection[str]) -> dict[str, Activity]:
    """By ID, for those who have been at a door."""
    named = {"collection": collection_id, "person_ids": list(person_ids)}
    return _activities(session, session.connection.execute(_NAMED, named))


def most_missed(session: Session, collection_id: str, skip: int, size: int) -> dict[str, Activity]:
    """By ID, the most missed first."""
    statement = _IN_COLLECTION.where(_people.c.misses > _weight(session.now) / 2)
    statement = statement.order_by(_people.c.misses.desc(), _people.c.person_id)
    rows = session.connection.execute(
        statement.offset(skip).limit(size), {"collection": collection_id}
    )
    return _activities(session, rows)


def _hour_of(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)


def count_events(connection: Connection, events: Iterable[AuditRecord]) -> None:
    counted = Counter(
        (_hour_of(event.time), event.collection, event.key, event.decision, event.reason or "")
        for event in events
    )
    rows = [dict(zip(_counts.c.keys(), (*group, n), strict=True)) for group, n in counted.items()]
    _upsert(connection, _counts, rows, "events")


def event_counts(
    connection: Connection, since: datetime, collections: Sequence[str]
) -> list[tuple[str, str, str, int]]:
    """Key, decision, reason and count, from the start of that hour. No `collections` means all."""
    group = _counts.c.key, _counts.c.decision, _counts.c.reason
    statement = select(*group, func.sum(_counts.c.events)).where(_counts.c.hour >= _hour_of(since))
    if collections:
        statement = statement.where(_counts.c.collection.in_(collections))
    return [
        (row[0], row[1], row[2], row[3]) for row in connection.execute(statement.group_by(*group))
    ]


def prune(connection: Connection, before: datetime) -> None:
    """When someone was last seen is kept no longer than the event that says so."""
    connection.execute(
        update(_people).where(_people.c.last_seen_time < before), {"last_seen_time": None}
    )
    connection.execute(delete(_counts).where(_counts.c.hour < _hour_of(before)))
