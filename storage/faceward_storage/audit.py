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
    statement = select(_table).order_by(_table.c.id.desc()).limit(size)
    if before_id is not None:
        statement = statement.where(_table.c.id < before_id)
    if collections:
        statement = statement.where(_table.c.collection.in_(collections))
    if person_id:
        statement = statement.where(_table.c.person_id == person_id)
    if start_time:
        statement = statement.where(_table.c.time >= start_time)
    return [(row[0], AuditRecord(*row[1:7])) for row in connection.execute(statement)]


def prune(connection: Connection, before: datetime) -> bool:
    """Removes a bounded number of old entries. True if there may be more."""
    old = select(_table.c.id).where(_table.c.time < before).limit(ROWS_PER_PRUNE)
    return connection.execute(delete(_table).where(_table.c.id.in_(old))).rowcount == ROWS_PER_PRUNE
