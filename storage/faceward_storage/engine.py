"""Connections to SQLite or PostgreSQL, set up for durability and erasure."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from faceward_storage.errors import DiskFullError, RefusedError, StorageError, UnreachableError

LOCK_WAIT_MS = 30_000
SCRUB_WAIT_MS = 100
POSTGRESQL_DISK_FULL = "53100"
SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)

SQLITE_SETUP = (
    f"PRAGMA busy_timeout = {LOCK_WAIT_MS}",
    "PRAGMA foreign_keys = ON",
    "PRAGMA secure_delete = ON",
    "PRAGMA synchronous = FULL",
    "PRAGMA temp_store = MEMORY",
)
POSTGRESQL_SETUP = (
    f"SET lock_timeout = {LOCK_WAIT_MS}",
    # A frozen replica must not keep the write lock for good.
    f"SET idle_in_transaction_session_timeout = {2 * LOCK_WAIT_MS}",
    "COMMIT",
)
POSTGRESQL_NETWORK = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _parse(text: str) -> URL:
    with contextlib.suppress(ArgumentError, ValueError):
        url = make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres"):
            query = {**POSTGRESQL_NETWORK, **url.query}
            return url.set(drivername="postgresql+psycopg", query=query)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise RefusedError(
        "The database URL must look like sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME."
    )


def _translate(error: DBAPIError) -> StorageError:
    cause = error.orig
    if (
        getattr(cause, "sqlite_errorcode", None) in SQLITE_DISK_FULL
        or getattr(cause, "sqlstate", None) == POSTGRESQL_DISK_FULL
    ):
        return DiskFullError(
            "The database's disk is full, so nothing was written. Free some space."
        )
    # Only the first line: PostgreSQL's later ones may quote a row.
    first_line = str(cause).partition("\n")[0]
    return UnreachableError(f"The database failed: {first_line}")


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise
    except DBAPIError as error:
        raise _translate(error) from None
    except PoolTimeoutError:
        raise UnreachableError("Every connection to the database is busy.") from None


@contextlib.contextmanager
def in_turn(lock: threading.Lock) -> Iterator[None]:
    """Waits for one of this process's locks as long as for one of the database's."""
    if not lock.acquire(timeout=LOCK_WAIT_MS / 1000):
        raise UnreachableError("Another write has held the database for too long.")
    try:
        yield
    finally:
        lock.release()


class Engine:
    """Transactions that mean the same on both databases."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.path = Path(parsed.database or "") if parsed.get_backend_name() == "sqlite" else None
        self._engine = create_engine(
            parsed,
            hide_parameters=True,
            pool_pre_ping=self.path is None,
            pool_size=8,
            max_overflow=24,
        )
        event.listen(self._engine, "connect", self._set_up)
        # SQLite's own wait for its write lock polls, so this process's writers queue here instead.
        self._writer = threading.Lock()
        self._inode: int | None = None

    def _set_up(self, connection: Any, _: object) -> None:
        if self.path:
            connection.isolation_level = None  # BEGIN is ours to send
        for statement in SQLITE_SETUP if self.path else POSTGRESQL_SETUP:
            connection.execute(statement)

    @property
    def exists(self) -> bool:
        return self.path is None or self.path.exists()

    @contextlib.contextmanager
    def _connect(self) -> Iterator[Connection]:
        if self.path:
            self._check_file(self.path)
        with _translated(), self._engine.connect() as connection:
            yield connection

    def _check_file(self, path: Path) -> None:
        """SQLite would go on reading and writing a file that a restore has taken the place of."""
        with contextlib.suppress(OSError):
            inode = path.stat().st_ino
            self._inode = self._inode or inode
            if inode == self._inode:
                return
        raise UnreachableError(f"{path} was removed or replaced while in use. Restart the server.")

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see one moment."""
        with self._connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Writes that are durable together when the block ends, or not made at all."""
        turn = in_turn(self._writer) if self.path else contextlib.nullcontext()
        with turn, self._connect() as connection, connection.begin():
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def create_file(self) -> None:
        """Makes a SQLite file private, and lets its readers work beside a writer."""
        if self.path is None:
            return
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        # This switch does not wait for a lock, and replicas may start together.
        for _ in range(100):
            with contextlib.suppress(UnreachableError):
                self._pragma("journal_mode = WAL")
                return
            time.sleep(0.05)
        self._pragma("journal_mode = WAL")

    def empty_log(self) -> bool:
        """Moves SQLite's log into the file and cuts it. False if a reader stood in the way."""
        if self.path is None:
            return True
        with in_turn(self._writer):
            busy, *_ = self._pragma("wal_checkpoint(TRUNCATE)", wait_ms=SCRUB_WAIT_MS)
        return not busy

    def rewrite(self) -> None:
        """Builds the SQLite file anew from its rows. Readers go on meanwhile, and writers wait."""
        assert self.path
        folder = str(self.path.absolute().parent).replace("'", "''")
        with in_turn(self._writer), self._connect() as connection:
            # The working copy is as large as the file, so it goes beside it, not into memory.
            connection.exec_driver_sql(f"PRAGMA temp_store_directory = '{folder}'")
            connection.exec_driver_sql("PRAGMA temp_store = FILE")
            try:
                connection.exec_driver_sql("VACUUM")
            finally:
                connection.exec_driver_sql("PRAGMA temp_store = MEMORY")

    def _pragma(self, pragma: str, wait_ms: int = LOCK_WAIT_MS) -> tuple[Any, ...]:
        with self._connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait_ms}")
            try:
                return tuple(connection.exec_driver_sql(f"PRAGMA {pragma}").one())
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_MS}")

    def close(self) -> None:
        self._engine.dispose()
