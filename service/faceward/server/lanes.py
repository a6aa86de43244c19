"""Bounded queues, one for each kind of work, so that no kind can crowd out another."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator

from faceward import limits
from faceward.errors import FacewardError, Reason

_HELD_BYTES = 4 * limits.MESSAGE_BYTES
_OPEN_VISIT_STREAMS = 256
_OPEN_BATCHES = 4


class Lane:
    """A call takes a place before its message is read, and then a turn, first come first served.

    A slow upload therefore never holds a turn, and a refused call costs no memory.
    """

    def __init__(self, name: str, turns: int, queue: int = 0) -> None:
        self.name = name
        self.places = turns + queue
        self.taken = 0
        self._free_turns = turns
        self._waiting: deque[threading.Event] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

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

    @contextlib.contextmanager
    def turn(self, size: int, seconds: float) -> Iterator[None]:
        """Waits with a message of `size` bytes for at most the caller's remaining `seconds`."""
        called = None
        with self._lock:
            if self._bytes + size > _HELD_BYTES:
                raise self._full()
            self._bytes += size
            if self._free_turns:
                self._free_turns -= 1
            else:
                called = threading.Event()
                self._waiting.append(called)
        try:
            if called and not called.wait(seconds):
                message = "The deadline passed while the call waited for its turn."
                raise FacewardError(Reason.DEADLINE_EXCEEDED, message)
            yield
        finally:
            with self._lock:
                self._bytes -= size
                if called and not called.is_set():
                    self._waiting.remove(called)
                elif self._waiting:
                    self._waiting.popleft().set()
                else:
                    self._free_turns += 1


def make_lanes(cores: int, queue: int) -> dict[str, Lane]:
    lanes = (
        # One more than the cores, which then stay busy while a thread waits for the interpreter.
        Lane("door", cores + 1, queue),
        Lane("enroll", 2 * cores, queue),
        Lane("inspect", 1, queue),
        Lane("manage", 4, queue),
        Lane("visit", _OPEN_VISIT_STREAMS),
        Lane("batch", _OPEN_BATCHES),
    )
    return {lane.name: lane for lane in lanes}
