"""Accepts connections, so that they are bounded from the first moment, before any TLS handshake."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Callable

from faceward.api.http.connections import FIRST_HEADERS_SECONDS, Limits

_ACCEPTED_AT_ONCE = 128  # so that connections which are open already get their turn in between
# Behind a proxy, a door has the flood's address. Each connection gets this long to send its first
# bytes, which takes no round trip. Meanwhile newer ones of every address wait in the system's
# backlog, so this must let them in faster than a flood brings them.
_GRACE_SECONDS = 0.05
_PAUSE_SECONDS = 0.01
# A TLS record starts with its type, two bytes of version and two of size (RFC 8446, 5.1).
_HANDSHAKE_RECORD, _RECORD_HEADER, _RECORD_BYTES = 22, 5, 2**14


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
        self.limits = limits
        self._stages = (limits.arrivals, limits.first_headers)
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
    """A connection that is not ready for a request.

    It is only a socket, which costs little, until it has sent something: with TLS, until it has
    sent a whole record and got its turn for a handshake.
    """

    def __init__(self, acceptor: Acceptor, connection: socket.socket, host: str) -> None:
        self.host = host
        self._acceptor = acceptor
        self._limits = acceptor.limits
        self._socket = connection
        connection.setblocking(False)
        self._awaited_bytes = 1
        self._opening: asyncio.Task[None] | None = None
        self._is_handed_over = False  # to the loop, which then closes the socket
        self._limits.arrivals.add(self, acceptor.seconds)
        on_bytes = self._check_record if acceptor.tls else self._begin
        acceptor.loop.add_reader(connection.fileno(), on_bytes)

    def drop(self) -> None:
        self._leave_pools()
        if self._opening:
            self._opening.cancel()
        else:
            self._acceptor.loop.remove_reader(self._socket.fileno())
            self._socket.close()

    def _leave_pools(self) -> None:
        self._limits.arrivals.remove(self)
        self._limits.handshakes.remove(self)

    def _check_record(self) -> None:
        try:
            start = self._socket.recv(_RECORD_HEADER + _RECORD_BYTES, socket.MSG_PEEK)
            size = int.from_bytes(start[3:_RECORD_HEADER])
            has_ended = len(start) < self._awaited_bytes
            if has_ended or start[0] != _HANDSHAKE_RECORD or size > _RECORD_BYTES:
                self.drop()
            elif len(start) < _RECORD_HEADER + size:
                self._await_bytes(_RECORD_HEADER + size)
            else:
                self._await_bytes(1)
                self._begin()
        except BlockingIOError:
            pass
        except OSError:
            self.drop()

    def _await_bytes(self, count: int) -> None:
        """The socket then counts as readable only once it has so many, or has ended."""
        self._awaited_bytes = count
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, count)

    def _begin(self) -> None:
        self._acceptor.loop.remove_reader(self._socket.fileno())
        self._opening = self._acceptor.loop.create_task(self._open())
        self._opening.add_done_callback(self._finish)

    async def _open(self) -> None:
        acceptor = self._acceptor
        if acceptor.tls:
            await self._limits.handshake_budget.turn(self)
            self._limits.handshakes.add(self, acceptor.seconds)
        self._limits.arrivals.remove(self)
        with contextlib.suppress(OSError):  # Anyone can fail a handshake, so it is not logged.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._is_handed_over = True
            await acceptor.loop.connect_accepted_socket(
                lambda: acceptor.protocol_for(self.host), self._socket, ssl=acceptor.tls
            )

    def _finish(self, _: object) -> None:
        self._leave_pools()
        self._limits.handshake_budget.withdraw(self)
        if not self._is_handed_over:
            self._socket.close()
