"""Backups. One is a SQLite file with the database's tables, whichever kind it came from."""

import contextlib
import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, update

from faceward_storage import audit, schema, tables
from faceward_storage.engine import Engine, sqlite_url
from faceward_storage.errors import RefusedError, UnreachableError
from faceward_storage.files import drafted

ROWS_PER_COPY = 500


@dataclass(frozen=True, slots=True)
class Summary:
    backup_time: datetime
    collections: int
    people: int
    photos: int


def _copy(source: Connection, destination: Connection, backup_time: datetime) -> Summary:
    schema.upgrade(destination)
    destination.execute(delete(tables.head))
    destination.execute(delete(tables.clock))
    copied = dict.fromkeys(tables.metadata.tables, 0)
    for table in tables.metadata.sorted_tables:
        result = source.execute(select(table), execution_options={"yield_per": ROWS_PER_COPY})
        for rows in result.partitions():
            destination.execute(insert(table), [row._asdict() for row in rows])
            copied[table.name] += len(rows)
    return Summary(backup_time, copied["collections"], copied["people"], copied["photos"])


def back_up(url: str, path: Path) -> Summary:
    """Copies one moment of a database that may be in use. Sealed values stay sealed."""
    if path.exists():
        raise RefusedError(f"{path} exists, and a backup never overwrites a file.")
    with contextlib.ExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Engine(url)))
        if not database.exists:
            raise RefusedError(f"There is no database at {database.path}.")
        now = datetime.now(UTC)
        source = stack.enter_context(database.snapshot())
        if schema.version(source) is None:
            raise RefusedError("The database holds nothing of Faceward's.")
        draft = stack.enter_context(drafted(path))
        backup = stack.enter_context(contextlib.closing(Engine(sqlite_url(draft))))
        destination = stack.enter_context(backup.transaction())
        summary = _copy(source, destination, now)
        destination.execute(update(tables.head).values(backup_time=now))
        return summary


def _check(backup: Engine, path: Path) -> datetime:
    """Brings a copy of a backup up to today's schema, and returns when it was made."""
    with contextlib.suppress(UnreachableError), backup.transaction() as connection:
        whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
        if whole and schema.version(connection):
            schema.upgrade(connection)
            backup_time: datetime | None = connection.scalar(select(tables.head.c.backup_time))
            if backup_time:
                return backup_time
    raise RefusedError(f"{path} is not a whole backup made by `faceward backup`.")


def restore(path: Path, url: str) -> Summary:
    """Fills an empty database, all or nothing, and revokes every API key in it."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "backup")
        shutil.copyfile(path, scratch)
        backup = stack.enter_context(contextlib.closing(Engine(sqlite_url(scratch))))
        backup_time = _check(backup, path)
        database = stack.enter_context(contextlib.closing(Engine(url)))
        if not database.exists:
            database.create_file()
        destination = stack.enter_context(database.transaction())
        schema.lock(destination)
        if schema.version(destination):
            raise RefusedError(
                "The database is not empty, so it was left as it is. Restore into a new one, "
                "before any server has started on it."
            )
        summary = _copy(stack.enter_context(backup.snapshot()), destination, backup_time)
        _start_afresh(destination, backup_time)
        return summary


def _start_afresh(connection: Connection, backup_time: datetime) -> None:
    now = datetime.now(UTC)
    # A key may have been revoked since the backup, and nothing tells which.
    working = tables.api_keys.c.revoke_time.is_(None)
    connection.execute(
        update(tables.api_keys).where(working).values(revoke_time=now, revoked_by_restore=True)
    )
    # A history of its own, so that any replica still running loads everything again.
    connection.execute(delete(tables.revisions))
    connection.execute(update(tables.head).values(token=now.isoformat(), backup_time=None))
    if connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence("audit", "id")
        connection.execute(select(func.setval(sequence, func.max(tables.audit.c.id))))
    outcome = f"backup of {backup_time.isoformat(timespec='seconds')}"
    audit.add(connection, [audit.AuditRecord(now, "", "restore", outcome=outcome)])
