"""Getting deleted bytes out of SQLite's files. PostgreSQL's are its own business.

A deleted row is zeroed where it lies, and emptying the log removes its earlier versions. But moving
rows between pages leaves stray copies of about one in a hundred. VACUUM would remove those, and
block all writes while it copies the file. A sweep zeroes them in place instead, a few pages a time.
"""

import contextlib
import threading
import time
from collections.abc import Iterator

from sqlalchemy import Connection

from faceward_storage.engines.sqlite import Sqlite
from faceward_storage.engines.sqlite_pages import PageFile
from faceward_storage.errors import StorageError

PAGES_PER_STEP = 1024  # the most that is cleared in one hold of the write lock
_PASSES = 2  # A write may renumber a page, and so move it to where the sweep has already been.
_TURN_SECONDS = 0.5
_REST_PER_SECOND_OF_WORK = 20
_READER_WAITS = (0, 0.002, 0.01, 0.03, 0.06)  # seconds


class Erasure:
    def __init__(self, database: Sqlite) -> None:
        self._database = database
        self._emptying = threading.Lock()
        # True at first, since the last run may have stopped right after a deletion.
        self.log_holds_deleted_rows = True
        self._sweep: Iterator[bool] | None = None
        self._worked = 0.0  # seconds, on this sweep
        self._rest_until = 0.0

    def mark(self, connection: Connection, revision: int) -> None:
        """Notes an erasure in the file's header, with its transaction, for any process to see."""
        _set_mark(connection, revision % (2**31 - 1) + 1)

    def empty_log(self) -> None:
        """Does nothing while a reader stands in the way, so call it again from time to time."""
        with self._emptying:
            if self.log_holds_deleted_rows:
                self.log_holds_deleted_rows = False
                with contextlib.suppress(StorageError):
                    if self._database.empty_log():
                        return
                self.log_holds_deleted_rows = True

    def sweep_for_a_turn(self) -> None:
        """Begins a sweep if one is due, or goes on with it. It covers all earlier erasures."""
        started = time.monotonic()
        if started < self._rest_until:
            return
        sweep, self._sweep = self._sweep or self._steps(), None  # after a failure, begin again
        for may_go_on in sweep:
            if not may_go_on or time.monotonic() - started > _TURN_SECONDS:
                self._sweep = sweep
                break
        if self._sweep is None:
            self._rest_until = time.monotonic() + _REST_PER_SECOND_OF_WORK * self._worked
            self._worked = 0

    def _steps(self) -> Iterator[bool]:
        """Yields after each step: False if a reader stood in its way."""
        with self._database.snapshot() as connection:
            if not (mark := _number(connection, "user_version")):
                return
            page_size, mode = _number(connection, "page_size"), _number(connection, "auto_vacuum")
        file = PageFile(self._database.path, page_size, has_pointer_maps=bool(mode))
        for _ in range(_PASSES):
            while not self._checkpoint_under_lock():
                yield False
            for first in range(1, file.pages, PAGES_PER_STEP):  # page 0 holds only the schema
                while not self._clear(file, range(first, first + PAGES_PER_STEP)):
                    yield False
                yield True
        file.sync()
        with self._database.transaction() as connection:
            if _number(connection, "user_version") == mark:
                _set_mark(connection, 0)
        self.log_holds_deleted_rows = True
        self.empty_log()

    def _checkpoint_under_lock(self) -> bool:
        with self._database.transaction():
            return self._checkpoint()

    def _checkpoint(self) -> bool:
        """Briefly waits for readers, which mostly end within a moment."""
        for seconds in _READER_WAITS:
            time.sleep(seconds)
            if self._database.checkpoint():
                return True
        return False

    def _clear(self, file: PageFile, pages: range) -> bool:
        started = time.thread_time()
        try:
            return not any(file.leftovers(pages)) or self._clear_under_lock(file, pages)
        finally:
            self._worked += time.thread_time() - started

    def _clear_under_lock(self, file: PageFile, pages: range) -> bool:
        with self._database.transaction() as connection:
            locked = time.monotonic()
            # With no writer and nothing left to copy from the log, SQLite cannot write to the file.
            if not self._checkpoint():
                return False
            file.clear(pages)
            # Cached pages would bring the bytes back. A commit drops other connections' caches.
            connection.exec_driver_sql("PRAGMA shrink_memory")
            _set_mark(connection, _number(connection, "user_version"))
        time.sleep(time.monotonic() - locked)  # other processes poll for the lock
        return True


def _number(connection: Connection, pragma: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())


def _set_mark(connection: Connection, mark: int) -> None:
    connection.exec_driver_sql(f"PRAGMA user_version = {mark}")
