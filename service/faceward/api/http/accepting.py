"""Accepts connections, so that they are bounded from the first moment, before any TLS handshake."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Callable

from faceward.api.http.connections import FIRST_HEADERS_SECONDS, Limits

_ACCEPTED_AT_ONCE = 64  # so that connections which are open already get their turn in between
# Behind a proxy, a door has the flood's address. Each connection gets this long at each stage,
# while newer ones wait in the system's backlog.
_GRACE_SECONDS = 0.2
_PAUSE_SECONDS = 0.01


class Acceptor:
    def __init__(
        self,
        listener: socket.socket,
        protocol_for: Callable[[str], asyncio.Protocol],
        tls: ssl.SSLContext | None,
        limits: Limits,
        idle_seconds: float,
    ) -> None:
        self.protocol_for = protocol_for
        self.tls = tls
        self.seconds = min(FIRST_HEADERS_SECONDS, idle_seconds)
        self.silent, self.handshakes = limits.silent, limits.handshakes
        self._stages = (limits.silent, limits.handshakes, limits.first_headers)
        self.loop = asyncio.get_running_loop()
        self._listener = listener
        listener.setblocking(False)
        self._listen()

    @property
    def is_closed(self) -> bool:
        return self._listener.fileno() < 0

    def close(self) -> None:
        if not self.is_closed:
            self.loop.remove_reader(self._listener.fileno())
            self._listener.close()

    def _listen(self) -> None:
        if not self.is_closed:
            self.loop.add_reader(self._listener.fileno(), self._accept)

    def _pause(self) -> None:
        self.loop.remove_reader(self._listener.fileno())
        self.loop.call_later(_PAUSE_SECONDS, self._listen)

    def _accept(self) -> None:
        for _ in range(_ACCEPTED_AT_ONCE):
            if not all(pool.has_room(_GRACE_SECONDS) for pool in self._stages):
                self._pause()
                return
            try:
                connection, address = self._listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError:  # The process is out of descriptors or memory.
                self._pause()
                return
            _Arrival(self, connection, address[0])


class _Arrival:
    """A connection that is not ready for a request. Until its first byte, it is only a socket."""

    def __init__(self, acceptor: Acceptor, connection: socket.socket, host: str) -> None:
        self.host = host
        self._acceptor = acceptor
        self._socket = connection
        self._opening: asyncio.Task[None] | None = None
        self._is_handed_over = False  # to the loop, which then closes the socket
        acceptor.silent.add(self, acceptor.seconds)
        acceptor.loop.add_reader(connection.fileno(), self._begin)

    def drop(self) -> None:
        if self._opening:
            self._acceptor.handshakes.remove(self)
            self._opening.cancel()
        else:
            self._end_silence()
            self._socket.close()

    def _end_silence(self) -> None:
        self._acceptor.silent.remove(self)
        self._acceptor.loop.remove_reader(self._socket.fileno())

    def _begin(self) -> None:
        self._end_silence()
        self._opening = self._acceptor.loop.create_task(self._open())
        self._opening.add_done_callback(self._finish)
        if self._acceptor.tls:
            self._acceptor.handshakes.add(self, self._acceptor.seconds)

    async def _open(self) -> None:
        acceptor = self._acceptor
        with contextlib.suppress(OSError):  # Anyone can fail a handshake, so it is not logged.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._is_handed_over = True
            await acceptor.loop.connect_accepted_socket(
                lambda: acceptor.protocol_for(self.host), self._socket, ssl=acceptor.tls
            )

    def _finish(self, _: object) -> None:
        self._acceptor.handshakes.remove(self)
        if not self._is_handed_over:  # It was dropped before its task began.
            self._socket.close()
