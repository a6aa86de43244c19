"""Backups. One is a SQLite file with the database's tables, whichever kind it came from.

From format 2 on, the file ends with a checksum of the rest, which SQLite ignores.
"""

import contextlib
import hashlib
import os
import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    LargeBinary,
    MetaData,
    Row,
    Table,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from faceward_storage import schema, tables
from faceward_storage.audit_trail import audit, audit_changes
from faceward_storage.audit_trail.effects import Effects
from faceward_storage.database import Database, Session
from faceward_storage.encryption import master_key
from faceward_storage.encryption.sealing import Keyring
from faceward_storage.engines.engine import Engine, sqlite_url
from faceward_storage.errors import DamagedError, RefusedError, UnreachableError
from faceward_storage.files import drafted
from faceward_storage.galleries import collections, people, photos

ROWS_PER_COPY = 500
_DAMAGED_VALUES: dict[type, object] = {LargeBinary: b"damaged", Double: 0.0}
_CHECKSUM_LABEL = b"faceward sha256\0"
_CHECKSUM_BYTES = len(_CHECKSUM_LABEL) + 32


@dataclass(frozen=True, slots=True)
class Summary:
    backup_time: datetime
    collections: int
    people: int
    photos: int


def _tables_of(source: Connection) -> list[Table]:
    """Those that a backup holds, in the source's format, with today's column types."""
    found = MetaData()
    found.reflect(source, only=lambda name, _: name in tables.metadata.tables)
    for table in found.tables.values():
        types = {each.name: each.type for each in tables.metadata.tables[table.name].c}
        for column in table.columns:
            column.type = (types | tables.FORMER_COLUMNS.get(table.name, {}))[column.name]
    return [table for table in found.sorted_tables if table.name != tables.sessions.name]


def copy_rows(source: Connection, destination: Connection) -> Counter[str]:
    """Into an empty database. Returns how many rows each table has.

    The copy has the source's format, so that a backup before an upgrade allows going back.
    """
    schema.upgrade(destination, str(schema.version(source)))
    copied: Counter[str] = Counter()
    for table in _tables_of(source):
        destination.execute(delete(table))  # a migration puts first rows into some
        result = source.execute(select(table), execution_options={"yield_per": ROWS_PER_COPY})
        for rows in result.partitions():
            _insert(destination, table, rows)
            copied[table.name] += len(rows)
    if destination.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence("audit", "id")
        destination.execute(select(func.setval(sequence, func.max(tables.audit.c.id))))
    return copied


def _insert(destination: Connection, table: Table, rows: Sequence[Row[Any]]) -> None:
    values = [row._asdict() for row in rows]
    for column in table.columns:
        # SQLite lets text into any column. In its place goes a value that can be stored.
        if (damaged := _DAMAGED_VALUES.get(type(column.type))) is not None:
            for row in values:
                if not isinstance(row[column.name], type(damaged) | None):
                    row[column.name] = damaged
    try:
        destination.execute(insert(table), values)
    except IntegrityError:
        message = f"A row of the table `{table.name}` is malformed, so nothing was copied."
        raise RefusedError(message) from None


def _copy(source: Connection, destination: Connection, backup_time: datetime) -> Summary:
    copied = copy_rows(source, destination)
    return Summary(backup_time, copied["collections"], copied["people"], copied["photos"])


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return _CHECKSUM_LABEL + hashlib.file_digest(file, "sha256").digest()


def back_up(url: str, path: Path) -> Summary:
    """Copies one moment of a database that may be in use. Sealed values stay sealed."""
    if path.exists():
        raise RefusedError(f"{path} exists, and a backup never overwrites a file.")
    with contextlib.ExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Engine(url, allow_standby=True)))
        if database.sqlite and not database.exists:
            raise RefusedError(f"There is no database at {database.sqlite.path}.")
        now = datetime.now(UTC)
        source = stack.enter_context(database.snapshot())
        if schema.version(source) is None:
            raise RefusedError("The database holds nothing of Faceward's.")
        draft = stack.enter_context(drafted(path))
        with (
            contextlib.closing(Engine(sqlite_url(draft))) as backup,
            backup.transaction() as destination,
        ):
            summary = _copy(source, destination, now)
            destination.execute(update(tables.head).values(backup_time=now))
        with draft.open("ab") as file:
            file.write(_checksum(draft))
        return summary


def _take_off_checksum(copy: Path) -> bool | None:
    """Whether the checksum is right, or None if the file has none."""
    length = max(0, copy.stat().st_size - _CHECKSUM_BYTES)
    with copy.open("rb") as file:
        file.seek(length)
        ending = file.read()
    if not ending.startswith(_CHECKSUM_LABEL):
        return None
    os.truncate(copy, length)
    return ending == _checksum(copy)


def _open_every_sealed_value(session: Session) -> None:
    """Raises DamagedError at the first that fails its check."""
    for collection in collections.changed(session, 0):
        collections.read_generation(session, collection)
        after = ""
        while page := people.page(session, collection.id, after, ROWS_PER_COPY):
            if any(person.damaged for person in page):
                raise DamagedError
            photos.of(session, collection.id, [person.person_id for person in page], crops=True)
            after = page[-1].person_id


def _check(
    backup: Connection, checksum_is_right: bool | None, key_file: Path | None, accept_damage: bool
) -> datetime | None:
    """Brings a copy of a backup up to today's format. Returns when it was made, if it is whole."""
    if checksum_is_right is False and not accept_damage:
        raise DamagedError
    if backup.exec_driver_sql("PRAGMA integrity_check").scalar() != "ok":
        return None
    if (version := schema.version(backup)) is None:
        return None
    schema.upgrade(backup)
    backup_time: datetime | None = backup.scalar(select(tables.head.c.backup_time))
    keyring = key_file and Keyring(**master_key.unwrap(backup, key_file))
    if backup_time and checksum_is_right is None and not accept_damage:
        if version != "1" or backup.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise DamagedError
        if keyring:
            _open_every_sealed_value(Session(backup, keyring, backup_time))
    return backup_time


def restore(
    path: Path,
    url: str,
    key_file: Path | None = None,
    *,
    accept_damage: bool = False,
    amend: Callable[[Database], None] | None = None,
) -> Summary:
    """Fills an empty database, all or nothing, and revokes every API key in it.

    A `key_file` must hold the backup's master key. With one, `amend` gets a private copy of the
    backup to change, so that the database never holds what it takes out.
    """
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "backup")
        shutil.copyfile(path, scratch)
        checksum_is_right = _take_off_checksum(scratch)
        backup = stack.enter_context(contextlib.closing(Engine(sqlite_url(scratch))))
        try:
            with backup.transaction() as connection:
                backup_time = _check(connection, checksum_is_right, key_file, accept_damage)
        except UnreachableError:
            backup_time = None
        except DamagedError:
            raise RefusedError(
                f"{path} is damaged, so nothing was restored. Use another backup. If there is "
                "none, --accept-damage restores what can be read."
            ) from None
        if backup_time is None:
            raise RefusedError(f"{path} is not a whole backup made by `faceward backup`.")
        database = stack.enter_context(contextlib.closing(Engine(url)))
        with backup.snapshot() as connection:
            keyring = Keyring(**master_key.unwrap(connection, key_file)) if key_file else None
        if amend:
            assert keyring
            amend(Database(backup, keyring))
        return _fill(database, stack.enter_context(backup.snapshot()), backup_time, keyring)


def _fill(
    database: Engine, source: Connection, backup_time: datetime, keyring: Keyring | None
) -> Summary:
    if not database.exists:
        database.create_file()
    with database.transaction(slow=True) as destination:
        schema.lock(destination)
        if schema.version(destination):
            raise RefusedError(
                "The database is not empty, so it was left as it is. Restore into a new one, "
                "before any server has started on it."
            )
        summary = _copy(source, destination, backup_time)
        _start_afresh(destination, backup_time, keyring)
        return summary


def _start_afresh(connection: Connection, backup_time: datetime, keyring: Keyring | None) -> None:
    now = datetime.now(UTC)
    # A key may have been revoked since the backup, and nothing tells which.
    working = tables.api_keys.c.revoke_time.is_(None)
    connection.execute(
        update(tables.api_keys).where(working).values(revoke_time=now, revoked_by_restore=True)
    )
    # A leaver may have come back since, too.
    erasing = tables.collections.c.erase_leavers_after_days > 0
    connection.execute(update(tables.collections).where(erasing).values(leavers_reset_time=now))
    # A history of its own, so that any replica still running loads everything again.
    connection.execute(delete(tables.revisions))
    token, head = secrets.token_hex(8), tables.head
    afresh = update(head).values(revision=head.c.revision + 1, token=token, backup_time=None)
    number = connection.execute(afresh.returning(head.c.revision)).scalar_one()
    outcome = f"backup of {backup_time.isoformat(timespec='seconds')}"
    audit.add(connection, [audit.AuditRecord(now, "", "restore", outcome=outcome)])
    if keyring:
        audit_changes.store(connection, keyring, now, number, token, Effects())
