"""Keeps a checkpoint in one process apart from a commit in another.

Before 3.51.3, SQLite can lose a transaction that restarts the log at the instant when a checkpoint
begins ("The WAL-Reset Bug" in https://www.sqlite.org/wal.html). Its own write lock does not prevent
that: an automatic checkpoint runs after the commit has let go of it, and the other kinds go on
without it if it is taken. So every writer and every checkpoint holds this lock as well.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from faceward_storage.engines.drivers import LOCKED_BY_ANOTHER
from faceward_storage.errors import LockedError, UnreachableError

_POLL_SECONDS = 0.002


@contextlib.contextmanager
def log_lock(database: Path, seconds: float) -> Iterator[None]:
    """Call it with a connection open, since the log's file stays the same for as long as one is.

    SQLite itself locks nothing in that file, so closing it drops none of its locks.
    """
    import fcntl  # Windows has none, and its clients import this package.

    path = Path(f"{database.resolve()}-wal")
    if not path.exists():  # as for a backup, which has no log
        yield
        return
    try:
        log = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UnreachableError(f"{path} cannot be opened: {error.strerror}.") from None
    try:
        deadline = time.monotonic() + seconds
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() >= deadline:
                raise LockedError(LOCKED_BY_ANOTHER)
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        fcntl.flock(log, fcntl.LOCK_UN)  # A forked child's copy would outlast the close.
        os.close(log)
