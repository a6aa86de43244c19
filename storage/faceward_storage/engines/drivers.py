"""What both databases share: pool sizes, the wait for a lock, and the meaning of errors."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator

from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from faceward_storage.errors import (
    ConstraintError,
    DiskFullError,
    LockedError,
    StorageError,
    UnreachableError,
)

LOCK_WAIT_SECONDS = 30
LOCKED_BY_ANOTHER = (
    "The database is locked by another process, so nothing was written. "
    "If that process is frozen, resume it or end it."
)
POOL = {"pool_size": 8, "max_overflow": 24}
URGENT_POOL = {"pool_size": 1, "max_overflow": 2}

# SQLite's result codes, and PostgreSQL's SQLSTATEs.
_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, "53100")
_LOCKED = (sqlite3.SQLITE_BUSY, "55P03")


@contextlib.contextmanager
def in_turn(lock: threading.Lock) -> Iterator[None]:
    """Waits for one of this process's locks as long as for one of the database's."""
    if not lock.acquire(timeout=LOCK_WAIT_SECONDS):
        raise LockedError("Another write has held the database for too long. Nothing was written.")
    try:
        yield
    finally:
        lock.release()


def _translate(cause: BaseException | None) -> StorageError:
    code = getattr(cause, "sqlite_errorcode", None) or getattr(cause, "sqlstate", None)
    if code in _DISK_FULL:
        return DiskFullError(
            "The database's disk is full, so nothing was written. Free some space."
        )
    if code in _LOCKED:
        return LockedError(LOCKED_BY_ANOTHER)
    # Only the first line: PostgreSQL's later ones may quote a row.
    first_line = str(cause).partition("\n")[0]
    return UnreachableError(f"The database failed: {first_line}")


@contextlib.contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except (IntegrityError, DataError) as error:
        # Their text quotes the row, and so a person's ID.
        constraint = getattr(getattr(error.orig, "diag", None), "constraint_name", None)
        cause = " on ".join(filter(None, (type(error.orig).__name__, constraint)))
        raise ConstraintError(f"The database refused a row: {cause}.") from None
    except DBAPIError as error:
        raise _translate(error.orig) from None
    except PoolTimeoutError:
        raise UnreachableError("Every connection to the database is busy.") from None
