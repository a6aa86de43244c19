"""Connections to a SQLite file, set up for durability and erasure."""

import contextlib
import json
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from operator import methodcaller
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from faceward_storage.engines.drivers import POOL, URGENT_POOL, in_turn, translated_errors
from faceward_storage.engines.sqlite_log_lock import log_lock
from faceward_storage.errors import LockedError, RefusedError, UnreachableError

OLDEST_VERSION = (3, 35)  # the first with RETURNING

# How long to wait for another process's lock. Once that has failed, later writes fail sooner.
BUSY_MS = 10_000
_STILL_BUSY_MS = 500
_SLOW_BUSY_MS = 3_600_000
_CHECKPOINT_BUSY_MS = 100

_SETUP = (
    f"busy_timeout = {BUSY_MS}",
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = FULL",
    "temp_store = MEMORY",
)


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # BEGIN is ours to send
    connection.text_factory = methodcaller("decode", "utf-8", "replace")
    for pragma in _SETUP:
        connection.execute(f"PRAGMA {pragma}")


def _read_json(text: str) -> Any:
    """SQLite stores anything. What is not JSON comes back as it is, for its reader to reject."""
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        return text


def _pool(url: URL, size: dict[str, int]) -> Engine:
    pool = create_engine(url, hide_parameters=True, json_deserializer=_read_json, **size)
    event.listen(pool, "connect", _set_up)
    return pool


@contextlib.contextmanager
def _waiting(connection: Connection, milliseconds: int) -> Iterator[None]:
    driver: Any = connection.connection.driver_connection
    driver.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield
    finally:
        driver.execute(f"PRAGMA busy_timeout = {BUSY_MS}")


class Sqlite:
    def __init__(self, url: URL) -> None:
        if sys.platform == "win32":
            raise RefusedError("Faceward cannot keep its data on Windows. Run this on the server.")
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise RefusedError(
                f"Faceward needs SQLite {'.'.join(map(str, OLDEST_VERSION))} or newer, and this "
                f"Python has {sqlite3.sqlite_version}. Use a newer Python build, or the container."
            )
        self.path = Path(url.database or "")
        self.is_locked_out = False  # another process held the write lock at the last try
        self._pool, self._urgent_pool = _pool(url, POOL), _pool(url, URGENT_POOL)
        # SQLite's own wait for its write lock polls, so this process's writers queue here instead.
        self._writer = threading.Lock()
        self._inode: int | None = None

    @property
    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @contextlib.contextmanager
    def _connect(self, *, urgent: bool = False) -> Iterator[Connection]:
        self._check_file()
        pool = self._urgent_pool if urgent else self._pool
        with translated_errors(), pool.connect() as connection:
            yield connection

    def _check_file(self) -> None:
        """SQLite would go on reading and writing a file that a restore has taken the place of."""
        with contextlib.suppress(OSError):
            inode = self.path.stat().st_ino
            self._inode = self._inode or inode
            if inode == self._inode:
                return
        message = f"{self.path} was removed or replaced while in use. Restart the server."
        raise UnreachableError(message)

    @contextlib.contextmanager
    def snapshot(self, *, urgent: bool = False) -> Iterator[Connection]:
        with self._connect(urgent=urgent) as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def transaction(self, *, slow: bool = False) -> Iterator[Connection]:
        with in_turn(self._writer), self._connect() as connection, contextlib.ExitStack() as stack:
            usual = _STILL_BUSY_MS if self.is_locked_out else BUSY_MS
            busy_ms = _SLOW_BUSY_MS if slow else usual
            try:
                stack.enter_context(self._log_lock(connection, busy_ms))
                stack.enter_context(connection.begin())
                with translated_errors(), _waiting(connection, busy_ms):
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
            except LockedError:
                self.is_locked_out = True
                raise
            self.is_locked_out = False
            yield connection

    def _log_lock(
        self, connection: Connection, busy_ms: int
    ) -> contextlib.AbstractContextManager[None]:
        connection.exec_driver_sql("PRAGMA schema_version").all()  # Reading opens the log.
        connection.rollback()
        return log_lock(self.path, busy_ms / 1000)

    def create_file(self) -> None:
        """Makes the file private, and lets its readers work beside a writer."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        # This switch does not wait for a lock, and replicas may start together.
        for _ in range(100):
            with contextlib.suppress(LockedError):
                self._pragma("journal_mode = WAL")
                return
            time.sleep(0.05)
        self._pragma("journal_mode = WAL")

    def checkpoint(self) -> bool:
        """Copies the log into the file. False if a reader stood in the way.

        Call it only within a `transaction`, which keeps every writer out.
        """
        assert self._writer.locked()
        busy, logged, copied = self._pragma("wal_checkpoint(PASSIVE)")
        return not busy and logged == copied

    def empty_log(self) -> bool:
        """Copies the log into the file and cuts it. False if a reader stood in the way."""
        with (
            in_turn(self._writer),
            self._connect() as connection,
            self._log_lock(connection, _STILL_BUSY_MS),
        ):
            busy, *_ = self._pragma("wal_checkpoint(TRUNCATE)", _CHECKPOINT_BUSY_MS)
        return not busy

    def _pragma(self, pragma: str, busy_ms: int = BUSY_MS) -> tuple[Any, ...]:
        with self._connect() as connection, _waiting(connection, busy_ms):
            return tuple(connection.exec_driver_sql(f"PRAGMA {pragma}").one())

    def close(self) -> None:
        self._pool.dispose()
        self._urgent_pool.dispose()
