"""The audit trail."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, exists, insert, select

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


class Change(NamedTuple):
    """A write's place in its site's history, and what it did. See audit_changes.py."""

    site: str
    change_id: str
    previous_id: str
    effects: str  # sealed, in Base64


class StoredEntry(NamedTuple):
    id: int
    record: AuditRecord
    revision: int | None  # of the write that it belongs to, if it does
    change: Change | None  # on that write's last entry


COLUMNS = tuple(_table.c[name] for name in AuditRecord._fields)
STORED = select(*_table.c["id", "revision", "change"], *COLUMNS)


def change_in(text: str | None) -> Change | None:
    parts = text.split(" ") if isinstance(text, str) else []
    return Change(*parts) if len(parts) == len(Change._fields) else None


def read(connection: Connection, statement: Select[*tuple[Any, ...]]) -> list[StoredEntry]:
    """The statement is a narrowed `STORED`."""
    return [
        StoredEntry(number, AuditRecord(*record), revision, change_in(change))
        for number, revision, change, *record in connection.execute(statement)
    ]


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
) -> list[StoredEntry]:
    """Newest first. An empty filter lets everything through."""
    statement = STORED.order_by(_table.c.id.desc()).limit(size)
    if before_id is not None:
        statement = statement.where(_table.c.id < before_id)
    if collections:
        statement = statement.where(_table.c.collection.in_(collections))
    if person_id:
        statement = statement.where(_table.c.person_id == person_id)
    if start_time:
        statement = statement.where(_table.c.time >= start_time)
    return read(connection, statement)


def about_person(
    connection: Connection, person_id: str, collections: Sequence[str]
) -> list[AuditRecord]:
    """The entries that are no events, newest first. No `collections` means all."""
    statement = select(*COLUMNS).where(_table.c.person_id == person_id, _table.c.decision.is_(None))
    if collections:
        statement = statement.where(_table.c.collection.in_(collections))
    return [AuditRecord(*row) for row in connection.execute(statement.order_by(_table.c.id.desc()))]


def collections_naming(connection: Connection, person_id: str) -> list[str]:
    """Those of the entries and events under an ID."""
    statement = select(_table.c.collection).where(_table.c.person_id == person_id)
    return sorted({*connection.scalars(statement)} - {""})


def prune(connection: Connection, before: datetime, *, events: bool) -> bool:
    """Removes a bounded number of old events, or of other entries. True if there may be more.

    An event stays until its face has been erased, which takes a write.
    """
    kind = _table.c.decision.is_not(None) if events else _table.c.decision.is_(None)
    has_face = exists().where(tables.event_faces.c.event_id == _table.c.id)
    old = select(_table.c.id).where(kind, _table.c.time < before, ~has_face).correlate(None)
    removed = connection.execute(delete(_table).where(_table.c.id.in_(old.limit(ROWS_PER_PRUNE))))
    return removed.rowcount == ROWS_PER_PRUNE
