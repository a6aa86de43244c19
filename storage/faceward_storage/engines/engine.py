"""Transactions that mean the same on SQLite and PostgreSQL."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError

from faceward_storage.engines.drivers import translated_errors
from faceward_storage.engines.sqlite import Sqlite
from faceward_storage.errors import RefusedError

_SEVERAL_HOSTS = re.compile(r"(postgres[^:]*://(?:.*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")
_HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d+))?")


class _Backend(Protocol):
    def snapshot(self, *, urgent: bool) -> contextlib.AbstractContextManager[Connection]: ...
    def transaction(self, *, slow: bool) -> contextlib.AbstractContextManager[Connection]: ...
    def close(self) -> None: ...


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _parse(text: str) -> URL:
    """SQLAlchemy takes several hosts only in the query, so libpq's `a:1,b:2` is moved there."""
    if (several := _SEVERAL_HOSTS.fullmatch(text)) is None:
        return make_url(text)
    start, hosts, end = several.groups("")
    found = [match for host in hosts.split(",") if (match := _HOST_AND_PORT.fullmatch(host))]
    names, ports = ",".join(m[1] for m in found), ",".join(m[2] or "5432" for m in found)
    return make_url(start + end).update_query_dict({"host": names, "port": ports})


def _backend(url: str, allow_standby: bool) -> _Backend:
    with contextlib.suppress(ArgumentError, ValueError):
        parsed = _parse(url)
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            from faceward_storage.engines.postgresql import (
                Postgresql,  # its driver is slow to import
            )

            return Postgresql(parsed, allow_standby=allow_standby)
        if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return Sqlite(parsed)
    raise RefusedError(
        "The database URL must look like sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME."
    )


class Engine:
    def __init__(self, url: str, *, allow_standby: bool = False) -> None:
        """A PostgreSQL standby may be out of date without knowing it, so it is refused."""
        self._backend = _backend(url, allow_standby)
        self.sqlite = self._backend if isinstance(self._backend, Sqlite) else None

    @property
    def exists(self) -> bool:
        """False if there is no SQLite file, or only an empty one."""
        return self.sqlite is None or self.sqlite.exists

    def create_file(self) -> None:
        if self.sqlite:
            self.sqlite.create_file()

    @contextlib.contextmanager
    def snapshot(self, *, urgent: bool = False) -> Iterator[Connection]:
        """Reads that all see one moment.

        An `urgent` one has connections of its own, and soon gives up on one that does not answer.
        """
        with translated_errors(), self._backend.snapshot(urgent=urgent) as connection:
            yield connection

    @contextlib.contextmanager
    def transaction(self, *, slow: bool = False) -> Iterator[Connection]:
        """Writes that are durable together when the block ends, or not made at all.

        A `slow` one, such as a migration, waits for as long as the database needs.
        """
        with translated_errors(), self._backend.transaction(slow=slow) as connection:
            yield connection

    def close(self) -> None:
        self._backend.close()
