"""An open database: sessions for reading, and revisions for writing."""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, update

from faceward_storage import schema, tables
from faceward_storage.audit_trail import audit_changes
from faceward_storage.audit_trail.effects import Effects
from faceward_storage.encryption import master_key
from faceward_storage.encryption.sealing import Keyring
from faceward_storage.engines.drivers import in_turn
from faceward_storage.engines.engine import Engine
from faceward_storage.engines.erasure import Erasure
from faceward_storage.errors import RefusedError

log = logging.getLogger("faceward.storage")


class Revision(NamedTuple):
    """A point in the database's history. The token tells apart histories that a restore forked."""

    number: int
    token: str


@dataclass(slots=True)
class Session:
    connection: Connection
    keyring: Keyring
    now: datetime


@dataclass(slots=True)
class Write(Session):
    """A session that holds the write lock of all replicas."""

    previous: Revision
    revision: Revision
    erases: bool = False
    effects: Effects = field(default_factory=Effects)


_LOCK = (
    update(tables.head)
    .values(revision=tables.head.c.revision + 1)
    .returning(tables.head.c.revision, tables.head.c.token)
)
_STAMP = update(tables.head).values(token=bindparam("new_token"))
_LOG = insert(tables.revisions)


class Database:
    def __init__(self, engine: Engine, keyring: Keyring) -> None:
        self._engine = engine
        self.keyring = keyring
        self._erasure = engine.sqlite and Erasure(engine.sqlite)
        # Writers queue here, since each that waits in the database takes a reader's connection.
        self._writer = threading.Lock()

    @classmethod
    def open(
        cls,
        url: str,
        key_file: Path,
        *,
        create: bool,
        create_key: bool,
        traces: Sequence[Path] = (),
    ) -> "Database":
        """Migrates the database, once its version and the master key have passed.

        `traces` are files that a first start makes. Beside one, an empty database has been lost.
        """
        engine = Engine(url)
        try:
            keyring = _open_as_it_is(engine, key_file, create, traces)
            return cls(engine, keyring or _migrate(engine, key_file, create_key, traces))
        except BaseException:
            engine.close()
            raise

    @property
    def is_locked_out(self) -> bool:
        """True while another process keeps SQLite's write lock, which cannot be taken from it."""
        return self._engine.sqlite is not None and self._engine.sqlite.is_locked_out

    @contextlib.contextmanager
    def read(self, *, urgent: bool = False) -> Iterator[Session]:
        with self._engine.snapshot(urgent=urgent) as connection:
            yield Session(connection, self.keyring, datetime.now(UTC))

    @contextlib.contextmanager
    def note(self) -> Iterator[Session]:
        """A write that replicas need not follow, such as a lease or audit entries."""
        with self._engine.transaction() as connection:
            yield Session(connection, self.keyring, datetime.now(UTC))

    @contextlib.contextmanager
    def write(self) -> Iterator[Write]:
        with in_turn(self._writer), self._engine.transaction() as connection:
            number, old_token = connection.execute(_LOCK).one()
            token, now = secrets.token_hex(8), datetime.now(UTC)
            connection.execute(_STAMP, {"new_token": token})
            connection.execute(_LOG, {"revision": number, "token": token, "time": now})
            previous, revision = Revision(number - 1, old_token), Revision(number, token)
            write = Write(connection, self.keyring, now, previous, revision)
            yield write
            audit_changes.store(connection, self.keyring, now, number, token, write.effects)
            if write.erases and self._erasure:
                self._erasure.mark(connection, number)
        if write.erases and self._erasure:
            self._erasure.log_holds_deleted_rows = True

    def scrub(self) -> None:
        """Drops deleted bytes from SQLite's log, unless a reader stands in the way."""
        if self._erasure:
            self._erasure.empty_log()

    def finish_erasures(self) -> None:
        """Does what `scrub` could not, and what it leaves for later. Call it every second or so."""
        if self.is_locked_out:
            with self.note():
                pass  # fails until the lock is free, and then clears `is_locked_out`
        if self._erasure:
            self._erasure.empty_log()
            self._erasure.sweep_for_a_turn()

    def close(self) -> None:
        self._engine.close()


def _refuse_if_lost(traces: Sequence[Path]) -> None:
    if found := [str(trace) for trace in traces if trace.exists()]:
        names = " and ".join(found)
        raise RefusedError(
            f"The database is empty or missing, but an earlier start left {names}. Nothing was "
            "changed. Check the database's setting, or bring it back with `faceward restore`. "
            f"To begin a new site, move {names} away: old backups need the master key."
        )


def _open_as_it_is(
    engine: Engine, key_file: Path, create: bool, traces: Sequence[Path]
) -> Keyring | None:
    """Takes no write lock. None if the database has first to be made or migrated."""
    # Looked for first: a start beside this one makes them only after it has made the file.
    earlier = [trace for trace in traces if trace.exists()]
    if engine.exists:
        with engine.snapshot() as connection:
            version = schema.version(connection)
            keyring = Keyring(**master_key.unwrap(connection, key_file)) if version else None
        if version == schema.FORMATS[-1]:
            engine.create_file()
            return keyring
        if version:
            return None
    else:
        _refuse_if_lost(earlier)
    if not create:
        raise RefusedError("There is no Faceward database there yet; `faceward serve` makes one.")
    return None


def _migrate(engine: Engine, key_file: Path, create_key: bool, traces: Sequence[Path]) -> Keyring:
    if not (create_key or key_file.exists()):
        raise RefusedError(
            f"There is no master key at {key_file}. Make one with `faceward master-key create "
            "FILE` and name it in FACEWARD_MASTER_KEY_FILE, the same for every replica."
        )
    engine.create_file()
    # The log's block is entered last and left last, so that it sees a failed commit too.
    with contextlib.ExitStack() as logged, engine.transaction(slow=True) as connection:
        schema.lock(connection)
        if (found := schema.version(connection)) is None:
            _refuse_if_lost(traces)
        elif found != schema.FORMATS[-1]:  # Another replica may have migrated it meanwhile.
            logged.enter_context(_logging_migration(found))
        schema.upgrade(connection)
        if found is None:
            if not key_file.exists():
                master_key.create(key_file)
            master_key.wrap(connection, key_file, master_key.new_data_keys())
        return Keyring(**master_key.unwrap(connection, key_file))


@contextlib.contextmanager
def _logging_migration(old_format: str) -> Iterator[None]:
    """A migration is one transaction, so one that fails or is killed changes nothing."""
    formats, started = (
        {"from_format": old_format, "to_format": schema.FORMATS[-1]},
        time.monotonic(),
    )
    # As warnings, which a command that opens the database shows too.
    log.warning("migration started: older releases will refuse this database", extra=formats)
    level, message = logging.ERROR, "migration failed: the database keeps its old format"
    try:
        yield
        level, message = logging.WARNING, "migration finished"
    finally:
        log.log(level, message, extra=formats | {"seconds": round(time.monotonic() - started, 3)})
