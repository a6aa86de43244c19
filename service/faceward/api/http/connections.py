"""Limits on connections that have no call in progress, and so no key to be held to."""

import asyncio
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

TRANSPORT = "faceward.transport"
"""The key under which a request's scope has its connection."""

FIRST_HEADERS_SECONDS = 10
HEADER_BYTES = 64 * 2**10
IDLE_CONNECTIONS = 512


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn by itself waits for a request's headers for ever, and takes any amount of them."""

    _idle: ClassVar[dict["BoundedProtocol", asyncio.TimerHandle]] = {}  # the oldest first
    _header_bytes: int | None = None  # None outside of headers

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request(min(FIRST_HEADERS_SECONDS, self.timeout_keep_alive))

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None and not self.transport.is_closing():
            self._header_bytes += len(data)
            if self._header_bytes > HEADER_BYTES:
                self.send_400_response(f"The headers have more than {HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_waiting()
        scope: Any = self.scope
        scope[TRANSPORT] = self.transport
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        # This also bounds a reply that is never read, and a refused body that keeps coming.
        if not self.pipeline:
            self._await_request(self.timeout_keep_alive + 1)
        super().on_response_complete()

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
