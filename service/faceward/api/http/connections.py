"""Limits on connections, which hold before any key has been checked."""

import asyncio
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

TRANSPORT = "faceward.transport"
"""The key under which a request's scope has its connection."""

FIRST_HEADERS_SECONDS = 10
HEADER_BYTES = 64 * 2**10
IDLE_CONNECTIONS = 512
_PIPELINED_REQUESTS = 16


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn by itself takes any amount of headers, and waits for ever for a slow caller."""

    _idle: ClassVar[dict["BoundedProtocol", asyncio.TimerHandle]] = {}  # the oldest first
    _unread: asyncio.TimerHandle | None = None
    _header_bytes = 0  # received since the last piece of a body, which also bounds trailers

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request(min(FIRST_HEADERS_SECONDS, self.timeout_keep_alive))

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers have more than {HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if size > HEADER_BYTES or len(self.pipeline) >= _PIPELINED_REQUESTS:
            raise ValueError  # Uvicorn answers 400, and closes the connection.
        self._header_bytes = 0
        self._stop_waiting()
        scope: Any = self.scope
        scope[TRANSPORT] = self.transport
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self.pipeline:  # This also bounds a refused body that keeps coming.
            self._await_request(self.timeout_keep_alive + 1)
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._unread = self.loop.call_later(self.timeout_keep_alive + 1, self._drop)
        super().pause_writing()

    def resume_writing(self) -> None:
        if self._unread:
            self._unread.cancel()
        super().resume_writing()

    def _await_request(self, seconds: float) -> None:
        self._stop_waiting()
        if len(self._idle) >= IDLE_CONNECTIONS:
            next(iter(self._idle))._drop()
        self._idle[self] = self.loop.call_later(seconds, self._drop)

    def _stop_waiting(self) -> None:
        if timer := self._idle.pop(self, None):
            timer.cancel()

    def _drop(self) -> None:
        self._stop_waiting()
        self.transport.abort()
