"""One HTTP connection, and the limits that hold before any key has been checked.

Uvicorn by itself takes any amount of headers and pipelined requests, and waits for ever for a slow
caller. It has no public way to change that, so pyproject.toml bounds its version.
"""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from faceward.api.http.fairness import Budget, Pool

CONNECTION = "faceward.connection"
"""The key under which a request's scope has its BoundedProtocol."""

FIRST_HEADERS_SECONDS = 10
HEADER_BYTES = 64 * 2**10
HEADERS = 100
_KEYLESS_BODY_PIECES = 1_000  # Each costs a call, and a chunked body can have one in six bytes.
_LONG_HEADERS = f"The headers have more than {HEADER_BYTES:,} bytes."
_NO_UPGRADE = "A request with a body may not have an Upgrade header. Set the client to HTTP/1.1."


def _has_body(headers: list[tuple[bytes, bytes]]) -> bool:
    named = dict(headers)
    return b"transfer-encoding" in named or int(named.get(b"content-length", 0)) > 0


class Limits:
    """What the connections of one port share."""

    def __init__(
        self, places: int, budget: Budget, has_key: Callable[[Scope], bool] = lambda _: False
    ) -> None:
        self.budget = budget
        self.has_key = has_key
        self.arrivals = Pool(places)
        self.handshakes = Pool(places)
        # At this rate each has a second in its pool. A longer burst would hold up the accepting.
        self.handshake_budget = Budget(places, burst=4)
        self.first_headers = Pool(places)  # Doors pass from here to a call, and never by `keyless`.
        self.keyless = Pool(places // 2)  # Each may hold a request and an unread reply.
        self.idle = Pool(places)  # whose last request had a key


class BoundedProtocol(HttpToolsProtocol):
    """It is in one of the pools, where it may be dropped, except during a call with a key."""

    def __init__(self, host: str, limits: Limits, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self.host = host
        self.has_key = False  # in the latest request
        self.requests = 0
        self._limits = limits
        self._unread: asyncio.TimerHandle | None = None
        self._header_bytes = 0  # since the last piece of a body, which also bounds trailers
        self._body_pieces = 0
        self._is_pipelining = False
        self._fault = ""

    def vouch(self) -> None:
        """The request has a working key, and so its queue bounds it from here on."""
        self.has_key = True
        self._leave_pools()

    async def take_turn(self) -> bool:
        """Waits for the budget, unless the request has a key. False if the caller has gone."""
        if self.has_key or self.transport.is_closing():
            return self.has_key
        return await self._limits.budget.turn(self)

    def drop(self) -> None:
        self._leave_pools()
        self.transport.abort()

    def _leave_pools(self) -> None:
        for pool in (self._limits.first_headers, self._limits.keyless, self._limits.idle):
            pool.remove(self)

    def _await_caller(self) -> None:
        self._leave_pools()
        pool = self._limits.idle if self.has_key else self._limits.keyless
        pool.add(self, self.timeout_keep_alive + 1)

    def _refuse(self, fault: str) -> NoReturn:
        self._fault = fault
        raise ValueError

    @property
    def _is_answering(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete

    # The transport's calls

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limits.first_headers.add(self, min(FIRST_HEADERS_SECONDS, self.timeout_keep_alive))

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave_pools()
        self._limits.budget.withdraw(self)
        if self._unread:
            self._unread.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_pipelining:
            self.flow.pause_reading()
            return
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(_LONG_HEADERS)

    def eof_received(self) -> bool:  # type: ignore[override]
        """True keeps the connection for the reply, as `nc` and some controllers expect.

        Asyncio's TLS cannot be half closed. A stream that has begun takes this as its end.
        """
        is_asked = self._is_answering and not (self.cycle.more_body or self.cycle.response_started)
        if is_asked and self.scheme == "http":
            self.cycle.keep_alive = False
            return True
        return False

    def pause_writing(self) -> None:
        self._unread = self.loop.call_later(self.timeout_keep_alive + 1, self.drop)
        super().pause_writing()

    def resume_writing(self) -> None:
        if self._unread:
            self._unread.cancel()
        super().resume_writing()

    # The parser's calls. After an exception it stops, and Uvicorn calls `send_400_response`.

    def on_message_begin(self) -> None:
        """A pipelined request is left unread, and its sender repeats it (RFC 9112, 9.3.2)."""
        if self._is_answering:
            self._is_pipelining, self.cycle.keep_alive = True, False
            raise ValueError
        super().on_message_begin()

    def send_400_response(self, msg: str) -> None:
        if not self._is_pipelining:
            super().send_400_response(self._fault or msg)

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= HEADERS:
            self._refuse(f"The request has more than {HEADERS} headers.")
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(a) + len(b) for a, b in self.headers) > HEADER_BYTES:
            self._refuse(_LONG_HEADERS)
        # The parser would skip the body, and the call would go to the default collection.
        if self.parser.should_upgrade() and _has_body(self.headers):
            self._refuse(_NO_UPGRADE)
        self._header_bytes = self._body_pieces = 0
        self.requests += 1
        scope: Any = self.scope
        scope[CONNECTION] = self
        super().on_headers_complete()
        self.has_key = False
        if self._limits.has_key(scope):
            self.vouch()
        else:
            self._await_caller()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        self._body_pieces += 1
        if self._body_pieces > _KEYLESS_BODY_PIECES and not self.has_key:
            raise ValueError
        super().on_body(body)

    def on_response_complete(self) -> None:
        # This also bounds a refused body that keeps coming, and a last reply that is never read.
        self._await_caller()
        super().on_response_complete()
