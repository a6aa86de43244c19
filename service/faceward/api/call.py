"""One call, whichever transport carries it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from faceward.api import requests
from faceward.api.methods import Method
from faceward.api.metrics.calls import Metrics
from faceward.api.queues import RequestQueue, late
from faceward.app.service import Service
from faceward.entry.permissions import Caller, digest
from faceward.errors import FacewardError, Reason

T = TypeVar("T")
_LONGEST_WAIT_SECONDS = 60.0
# What a message in a list counts against its key's bytes. A key can hold one list of the greatest
# length, with its request, and not two.
_BYTES_PER_ENTRY = 400
_MOST_ENTRY_BYTES = 100 * 10**6


class CallerGoneError(Exception):
    """The caller hung up, or its deadline passed. There is nobody to answer."""


class Channel(Protocol):
    """What a transport knows about one call."""

    @property
    def peer(self) -> str: ...

    @property
    def seconds_left(self) -> float: ...

    @property
    def is_active(self) -> bool: ...

    def interrupt(self, refusal: FacewardError) -> None:
        """From another thread, ends the call's wait for its caller."""


class Server(Protocol):
    """What all calls share."""

    service: Service
    metrics: Metrics
    queues: dict[str, RequestQueue]
    console_url: str | None
    grpc_port: int

    def authenticate(self, key_digest: str) -> Caller: ...


def bearer_digest(authorization: str) -> str:
    """The digest of the key in an `authorization` header."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        message = "The call has no API key. Send the header `authorization: Bearer KEY`."
        raise FacewardError(Reason.UNAUTHENTICATED, message)
    return digest(secret.strip())


class Call:
    """Handlers use the first part of this class, and transports the second."""

    def __init__(self, server: Server, channel: Channel) -> None:
        self.service = server.service
        self.metrics = server.metrics
        self.console_url = server.console_url
        self.grpc_port = server.grpc_port
        self.channel = channel
        self.key_digest = ""
        self.admitted: Caller | None = None  # as the key was when the call began
        self.collection = ""  # that the request names
        self.queue: RequestQueue | None = None  # in which it has a place
        self.ended: FacewardError | None = None  # why the server cut it off
        self._server = server
        self._key = ""
        self._held_bytes = 0
        self._waits: list[None] = []  # A stream may wait to read and to write at once.
        self._last_message_time = 0.0
        self._accounting = threading.RLock()  # A batch is read on a thread of its own.

    @property
    def caller(self) -> Caller:
        """Looked up on each use: a key may be revoked, or the replica go stale, in mid-call."""
        return self._server.authenticate(self.key_digest)

    @property
    def seconds_left(self) -> float:
        return min(self.channel.seconds_left, _LONGEST_WAIT_SECONDS)

    @property
    def is_active(self) -> bool:
        """False once the caller has gone, or the server has ended the call."""
        return self.ended is None and self.channel.is_active

    def run(self, queue: str, work: Callable[[], T], size: int) -> T:
        """Does a part of a stream's work, on a message of `size` bytes, in its turn in a queue."""
        other = self._server.queues[queue]
        with contextlib.ExitStack() as stack:
            other.enter(self._key)
            stack.callback(other.leave, self._key)
            other.hold(self._key, size)
            stack.callback(other.release, self._key, size)
            return other.run(self._key, work, self.seconds_left)

    # For transports

    def authenticate(self, key_digest: str) -> Caller:
        self.key_digest = key_digest
        self.admitted = self.caller
        return self.admitted

    def admit(self, method: Method, key_digest: str) -> None:
        """Checks the key and its role, and takes a place. The request is still unread."""
        caller = self.authenticate(key_digest)
        caller.require(method.permission)
        self.enter(method.queue, caller.name)
        self._method = method

    def enter(self, queue: str, key: str) -> None:
        """Moves to a place in this queue, out of the share of `key`."""
        self.leave()
        entered = self._server.queues[queue]
        entered.enter(key)
        self.queue, self._key = entered, key

    def leave(self) -> None:
        with self._accounting:
            if self.queue:
                self.release()
                self.queue.leave(self._key)
                self.queue = None

    @property
    def _entered(self) -> RequestQueue:
        if self.queue is None:
            raise CallerGoneError
        return self.queue

    def hold(self, size: int) -> None:
        """Counts bytes of the request against the key's share, until `release`."""
        with self._accounting:
            self._entered.hold(self._key, size)
            self._held_bytes += size

    def check(self, message: Any, raw: bytes) -> None:
        """Refuses a request of this type for its shape, or counts its entries as `hold` does."""
        if entries := requests.check(message, raw):
            self.hold(min(entries * _BYTES_PER_ENTRY, _MOST_ENTRY_BYTES))

    def release(self) -> None:
        with self._accounting:
            if self._held_bytes:
                self._entered.release(self._key, self._held_bytes)
                self._held_bytes = 0

    @contextlib.contextmanager
    def room_for(self, size: int, lapse_seconds: float) -> Iterator[None]:
        """Waits until a message of up to `size` bytes may be read."""
        queue = self._entered
        token = queue.reserve(self._key, size, lapse_seconds, self.seconds_left)
        try:
            yield
        finally:
            queue.unreserve(token)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Surrounds each wait for the caller to send or to read, which the server may end."""
        self._last_message_time = time.monotonic()
        self._waits.append(None)
        try:
            yield
        finally:
            self._waits.pop()
        if self.ended:
            raise CallerGoneError

    @property
    def idle_seconds(self) -> float:
        """For how long it has been waiting for its caller. It is 0 while the server is at work."""
        return time.monotonic() - self._last_message_time if self._waits else 0.0

    def end(self, refusal: FacewardError) -> None:
        self.ended = self.ended or refusal
        self.channel.interrupt(self.ended)

    def handle(self, request: Any) -> Any:
        """Gives the request, or an iterator of them, to the method's handler."""
        if not self.is_active:
            raise CallerGoneError
        if self.seconds_left <= 0:
            raise late()
        self.collection = getattr(request, "collection", "")
        return self._method.handler(request, self)

    def in_turn(self, work: Callable[[], T]) -> T:
        return self._entered.run(self._key, work, self.seconds_left)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """The same for a transport that must not block."""
        return self._entered.submit(self._key, work)
