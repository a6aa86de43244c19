"""An open database: sessions for reading, and revisions for writing."""

import contextlib
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, update

from faceward_storage import master_key, schema, tables
from faceward_storage.engine import Engine, in_turn
from faceward_storage.erasure import Erasure
from faceward_storage.errors import RefusedError
from faceward_storage.sealing import Keyring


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
        self._erasure = Erasure(engine)
        # Writers queue here, since each that waits in the database takes a reader's connection.
        self._writer = threading.Lock()

    @classmethod
    def open(cls, url: str, key_file: Path, *, create: bool, create_key: bool) -> "Database":
        """Migrates the database, once its version and the master key have passed."""
        engine = Engine(url)
        try:
            return cls(engine, _prepare(engine, key_file, create, create_key))
        except BaseException:
            engine.close()
            raise

    @contextlib.contextmanager
    def read(self) -> Iterator[Session]:
        with self._engine.snapshot() as connection:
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
            if write.erases:
                self._erasure.mark(connection, number)
        if write.erases:
            self._erasure.log_holds_deleted_rows = True

    def scrub(self) -> None:
        """Drops deleted bytes from SQLite's log, unless a reader stands in the way."""
        self._erasure.empty_log()

    def finish_erasures(self) -> None:
        """Does what `scrub` could not, and what it leaves for later. Call it every second or so."""
        self.scrub()
        self._erasure.rewrite_if_due()

    def close(self) -> None:
        self._engine.close()


def _prepare(engine: Engine, key_file: Path, create: bool, create_key: bool) -> Keyring:
    version = None
    if engine.exists:
        with engine.snapshot() as connection:
            if version := schema.version(connection):
                master_key.unwrap(connection, key_file)
    if not (version or create):
        raise RefusedError("There is no Faceward database there yet; `faceward serve` makes one.")
    if not (create_key or key_file.exists()):
        raise RefusedError(
            f"There is no master key at {key_file}. Make one with `faceward master-key create "
            "FILE` and name it in FACEWARD_MASTER_KEY_FILE, the same for every replica."
        )
    engine.create_file()
    with engine.transaction() as connection:
        schema.lock(connection)
        is_new = schema.version(connection) is None
        schema.upgrade(connection)
        if is_new:
            if not key_file.exists():
                master_key.create(key_file)
            master_key.wrap(connection, key_file, master_key.new_data_keys())
        return Keyring(**master_key.unwrap(connection, key_file))
