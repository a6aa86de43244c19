"""Bounded queues, one for each kind of work, so that no kind can crowd out another."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from faceward import limits
from faceward.errors import FacewardError, Reason

T = TypeVar("T")

HELD_BYTES = 6 * limits.MESSAGE_BYTES
_STALLED_SECONDS = 2.0
_OPEN_VISIT_STREAMS = 256
_OPEN_BATCHES = 4


def _late() -> FacewardError:
    message = "The deadline passed while the call waited for its turn."
    return FacewardError(Reason.DEADLINE_EXCEEDED, message)


class RequestQueue:
    """A call takes a place, is read when there is room, and gets a turn, first come first served.

    A slow upload therefore never holds a turn, and a refused call costs no memory.
    """

    def __init__(self, name: str, turns: int, queue: int = 0, *, run_inline: bool = False) -> None:
        """A call that is alone in a `hurried` lane runs on its own thread, which saves a hop."""
        self.name = name
        self.places = turns + queue
        self.taken = 0
        self._workers = ThreadPoolExecutor(turns, name)
        self._run_inline = run_inline
        self._running = 0
        self._bytes = 0
        self._reads: dict[object, float] = {}  # when each will count as stalled
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)

    def _full(self) -> FacewardError:
        message = f"The server has more `{self.name}` calls than it can hold. Send fewer at once."
        return FacewardError(Reason.OVERLOADED, message)

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        with self._lock:
            if self.taken >= self.places:
                raise self._full()
            self.taken += 1
        try:
            yield
        finally:
            with self._lock:
                self.taken -= 1

    def read(self, messages: Iterator[bytes], seconds: float) -> bytes:
        """The next message, once there is room for the largest: its size is not known before.

        Meanwhile the upload goes on as far as the stream's window, which holds a door's photo.
        A stalled one gives up its room, so that it cannot shut others out.
        """
        token, deadline = object(), time.monotonic() + seconds
        with self._lock:
            while not self._has_room(now := time.monotonic()):
                if now >= deadline:
                    raise _late()
                self._room.wait(min(deadline - now, _STALLED_SECONDS / 4))
            self._reads[token] = now + _STALLED_SECONDS
        try:
            return next(messages, b"")
        finally:
            with self._lock:
                del self._reads[token]

    def _has_room(self, now: float) -> bool:
        reads = 1 + sum(now < stalled for stalled in self._reads.values())
        return self._bytes + reads * limits.MESSAGE_BYTES <= HELD_BYTES

    def run(self, work: Callable[[], T], size: int, seconds: float) -> T:
        """Waits with a message of `size` bytes for at most the caller's remaining `seconds`."""
        with self._lock:
            if self._bytes + size > HELD_BYTES:
                raise self._full()
            self._bytes += size
            self._room.notify()  # of what was set aside for reading it
            self._running += 1
            alone = self._running == 1
        try:
            return work() if alone and self._run_inline else self._on_a_worker(work, seconds)
        finally:
            with self._lock:
                self._bytes -= size
                self._running -= 1
                self._room.notify()

    def _on_a_worker(self, work: Callable[[], T], seconds: float) -> T:
        """Under load a worker goes straight on to the next call, and so keeps its core busy."""
        job = self._workers.submit(work)
        try:
            if not wait([job], seconds).done and job.cancel():
                raise _late()
            return job.result()
        finally:
            del job  # It holds its error, which holds this frame and so the request: a cycle.


def make_queues(cores: int, queue: int) -> dict[str, RequestQueue]:
    queues = (
        # One more than the cores, which then stay busy while a thread waits for the interpreter.
        RequestQueue("door", cores + 1, queue, run_inline=True),
        RequestQueue("enroll", 2 * cores, queue),
        RequestQueue("inspect", 1, queue),
        RequestQueue("manage", 4, queue),
        RequestQueue("visit", _OPEN_VISIT_STREAMS),
        RequestQueue("batch", _OPEN_BATCHES),
    )
    return {lane.name: lane for lane in queues}
