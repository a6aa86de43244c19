"""Connections to PostgreSQL that outlast a hung session, a frozen replica and a failover.

Nothing is kept in a session, neither settings nor prepared statements, so that a pooler may give
each transaction to another one.
"""

import contextlib
import math
import secrets
import threading
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import generators, pq
from psycopg.abc import PQGen
from psycopg.types.string import TextLoader
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from faceward_storage.engines.drivers import LOCK_WAIT_SECONDS, POOL, URGENT_POOL
from faceward_storage.errors import StorageError, UnreachableError

# How long the server may stay silent before a connection is given up, in seconds.
_FIRST_TRY_SILENCE = 1
_URGENT_SILENCE = 3
_SILENCE = 2 * LOCK_WAIT_SECONDS

_PING_SECONDS = 1
FROZEN_SECONDS = 5
_WRITER = "faceward write"
_FEATURE_NOT_SUPPORTED = "0A000"  # a standby's answer to READ WRITE

_NETWORK = {"connect_timeout": "2", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
_SETTINGS = (
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 1; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{_SILENCE}s'"
)
# PostgreSQL's own idle timeout misses a client that froze in the middle of a statement.
_END_FROZEN_WRITERS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE starts_with(application_name, '{_WRITER}') AND usename = current_user
      AND datname = current_database() AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - make_interval(secs => %s)
      AND pid IN (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
      )
"""
_IS_BUSY = """
    SELECT pid FROM pg_stat_activity
    WHERE application_name = %s AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
"""


class _Connection(psycopg.Connection[Any]):
    """Closes itself if the server stays silent. TCP cannot tell: a hung session's host is alive."""

    longest_silence: float = 10
    last_heard = 0.0
    give_up_unless_heard_after = -math.inf

    def wait(self, gen: PQGen[Any], *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: PQGen[Any]) -> PQGen[Any]:
        self.last_heard = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    self.last_heard = time.monotonic()
                elif self._is_hung():
                    self.close()
                    raise psycopg.OperationalError("the server stopped answering")
                awaited = steps.send(ready)
        except StopIteration as finished:
            return finished.value

    def _is_hung(self) -> bool:
        too_long_ago = time.monotonic() - self.longest_silence
        return self.last_heard <= max(too_long_ago, self.give_up_unless_heard_after)

    def ping(self) -> bool:
        """Shows the server that this open transaction is alive. False while a statement runs."""
        if not self.lock.acquire(blocking=False):
            return False
        try:
            if self.pgconn.transaction_status == pq.TransactionStatus.INTRANS:
                usual, self.longest_silence = self.longest_silence, 2 * FROZEN_SECONDS
                self.pgconn.send_query(b"")
                self.wait(generators.execute(self.pgconn))
                self.longest_silence = usual
            return True
        finally:
            self.lock.release()


def _connect(_dialect: object, _record: object, args: Any, parameters: Any) -> _Connection:
    connection = _Connection.connect(*args, **parameters, prepare_threshold=None)
    connection.adapters.register_loader("timestamptz", TextLoader)  # tables.Instant parses it
    return connection


def _pool(url: URL, size: dict[str, int]) -> Engine:
    pool = create_engine(url, hide_parameters=True, use_native_hstore=False, **size)
    event.listen(pool, "do_connect", _connect)
    return pool


def _driver(connection: Connection) -> _Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, _Connection)
    return driver


def _try_to_begin(pool: Engine, opening: str, silence: float) -> Connection:
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(pool.connect())
        _driver(connection).longest_silence = silence
        try:
            connection.exec_driver_sql(opening)
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) != _FEATURE_NOT_SUPPORTED:
                raise
            connection.invalidate()  # the address may lead to the primary next time
            raise UnreachableError(
                "The database is a standby, which cannot confirm that it is current. "
                "Name the primary in the URL, or all hosts, separated by commas."
            ) from None
        on_failure.pop_all()
        return connection


def _begin(pool: Engine, opening: str, silence: float) -> Connection:
    """One dead connection discards the whole pool, so the second try gets a new one."""
    try:
        connection = _try_to_begin(pool, opening, _FIRST_TRY_SILENCE)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        connection = _try_to_begin(pool, opening, silence)
    _driver(connection).longest_silence = silence
    return connection


class Postgresql:
    def __init__(self, url: URL, *, allow_standby: bool) -> None:
        query = {**_NETWORK, **url.query, "client_encoding": "utf8"}
        if "," in ",".join(url.normalized_query.get("host", ())):
            query.setdefault("target_session_attrs", "primary")
        url = url.set(drivername="postgresql+psycopg", query=query)
        self._pool, self._urgent_pool = _pool(url, POOL), _pool(url, URGENT_POOL)
        self._read_access = "READ ONLY" if allow_standby else "READ WRITE"
        self._writes: dict[str, _Connection] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._watch_writes, name="writes", daemon=True).start()

    def snapshot(self, *, urgent: bool = False) -> Connection:
        mode = f"ISOLATION LEVEL REPEATABLE READ, {self._read_access}"
        pool, silence = (self._urgent_pool, _URGENT_SILENCE) if urgent else (self._pool, _SILENCE)
        return _begin(pool, f"SET TRANSACTION {mode}; {_SETTINGS}", silence)

    @contextlib.contextmanager
    def transaction(self, *, slow: bool = False) -> Iterator[Connection]:
        name = f"{_WRITER} {secrets.token_hex(8)}"  # by which its session is found
        opening = (
            f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE; {_SETTINGS}; "
            f"SET LOCAL lock_timeout = '{0 if slow else LOCK_WAIT_SECONDS}s'; "
            f"SET LOCAL application_name = '{name}'"
        )
        with _begin(self._pool, opening, math.inf if slow else _SILENCE) as connection:
            self._writes[name] = _driver(connection)
            try:
                yield connection
                connection.commit()
            finally:
                del self._writes[name]

    def _watch_writes(self) -> None:
        while not self._closed.wait(_PING_SECONDS):
            for name, driver in self._writes.copy().items():
                # A failure here is the write's too, which reports it.
                with contextlib.suppress(psycopg.Error, SQLAlchemyError, StorageError):
                    self._attend_to(name, driver)

    def _attend_to(self, name: str, driver: _Connection) -> None:
        """Keeps a slow write from looking frozen, and finds out why one gets no answer."""
        heard = driver.last_heard
        silence = time.monotonic() - heard
        if silence < _PING_SECONDS or driver.ping():
            return
        with self.snapshot(urgent=True) as connection:
            connection.exec_driver_sql(_END_FROZEN_WRITERS, (FROZEN_SECONDS,))
            if (
                silence > _URGENT_SILENCE
                and not connection.exec_driver_sql(_IS_BUSY, (name,)).all()
            ):
                driver.give_up_unless_heard_after = heard

    def close(self) -> None:
        self._closed.set()
        self._pool.dispose()
        self._urgent_pool.dispose()
