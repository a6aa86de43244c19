"""The audit trail."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from faceward_storage import tables

_table = tables.audit
_INSERT = insert(_table)
ROWS_PER_PRUNE = 10_000


class AuditRecord(NamedTuple):
    time: datetime
    key: str
    action: str
    collection: str = ""
    person_id: str = ""
    outcome: str = "OK"
    # An entry with a decision is an event. Its `person_id` is the match, or else the candidate.
    decision: str | None = None
    reason: str | None = None
    liveness: str | None = None
    visit_id: str | None = None


COLUMNS = tuple(_table.c[name] for name in AuditRecord._fields)


def add(connection: Connection, entries: Sequence[AuditRecord]) -> None:
    if entries:
        connection.execute(_INSERT, [entry._asdict() for entry in entries])


def page(
    connection: Connection,
    *,
    before_id: int | None,
    size: int,
    collections: Sequence[str],
    person_id: str,
    start_time: datetime | None,
) -> list[tuple[int, AuditRecord]]:
    """Entries and their IDs, newest first. An empty filter lets everything through."""
    statement = select(_table.c.id, *COLUMNS).order_by(_table.c.id.desc()).limit(size)
    if before_id is not None:
        statement = statement.where(_table.c.id < before_id)
    if collections:
        statement = statement.where(_table.c.collection.in_(collections))
    if person_id:
        statement = statement.where(_table.c.person_id == person_id)
    if start_time:
        statement = statement.where(_table.c.time >= start_time)
    return [(row[0], AuditRecord(*row[1:])) for row in connection.execute(statement)]


def about_person(
    connection: Connection, person_id: str, collections: Sequence[str]
) -> list[AuditRecord]:
    """The entries that are no events, newest first. No `collections` means all."""
    statement = select(*COLUMNS).where(_table.c.person_id == person_id, _table.c.decision.is_(None))
    if collections:
        statement = statement.where(_table.c.collection.in_(collections))
    return [AuditRecord(*row) for row in connection.execute(statement.order_by(_table.c.id.desc()))]


def prune(connection: Connection, before: datetime) -> bool:
    """Removes a bounded number of old entries. True if there may be more."""
    old = select(_table.c.id).where(_table.c.time < before).limit(ROWS_PER_PRUNE)
    return connection.execute(delete(_table).where(_table.c.id.in_(old))).rowcount == ROWS_PER_PRUNE
