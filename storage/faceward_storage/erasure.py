"""Getting deleted bytes out of SQLite's files. PostgreSQL's are its own business.

A deleted row is zeroed where it lies, and emptying the log takes its earlier versions. But moving
rows between pages leaves stray copies of about one in a hundred, which only a rewrite of the whole
file removes. That holds up writers, so it is done later, and once for all erasures until then.
"""

import contextlib
import math
import shutil
import threading
import time
from pathlib import Path

from sqlalchemy import Connection

from faceward_storage.engine import Engine
from faceward_storage.errors import DiskFullError, StorageError

# A rewrite does some 100 MB a second, and so gets about 1% of the time.
REWRITE_WAIT_SECONDS_PER_BYTE = 1e-6
_ROOM_FOR_REWRITE = 2.5  # times the file: a copy, the log, and something left for other writers


class Erasure:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._emptying = threading.Lock()
        # True at first, since the last run may have stopped between a deletion and its scrub.
        self.log_holds_deleted_rows = True
        self._pending_since = math.inf

    def mark(self, connection: Connection, revision: int) -> None:
        """Notes an erasure in the file's header, with its transaction, for any process to see."""
        if self._engine.path:
            _set_mark(connection, revision % (2**31 - 1) + 1)

    def empty_log(self) -> None:
        """Does nothing while a reader stands in the way, so call it again from time to time."""
        with self._emptying:
            if self.log_holds_deleted_rows:
                self.log_holds_deleted_rows = False
                with contextlib.suppress(StorageError):
                    if self._engine.empty_log():
                        return
                self.log_holds_deleted_rows = True

    def rewrite_if_due(self) -> None:
        if (path := self._engine.path) is None:
            return
        with self._engine.snapshot() as connection:
            mark = _mark(connection)
        now = time.monotonic()
        self._pending_since = min(self._pending_since, now) if mark else math.inf
        if now - self._pending_since >= path.stat().st_size * REWRITE_WAIT_SECONDS_PER_BYTE:
            self._pending_since = math.inf  # so that a failure, too, waits its turn
            self._rewrite(path, mark)

    def _rewrite(self, path: Path, mark: int) -> None:
        needed = _ROOM_FOR_REWRITE * path.stat().st_size
        if shutil.disk_usage(path).free < needed:
            raise DiskFullError(
                f"Erasing the last traces of deleted data needs {needed / 1e6:,.0f} MB free "
                "on the database's disk."
            )
        try:
            self._engine.rewrite()
            with self._engine.transaction() as connection:
                if _mark(connection) == mark:
                    _set_mark(connection, 0)
        finally:
            self.log_holds_deleted_rows = True
            self.empty_log()


def _mark(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _set_mark(connection: Connection, mark: int) -> None:
    connection.exec_driver_sql(f"PRAGMA user_version = {mark}")
