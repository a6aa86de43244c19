"""Bounded queues, one for each kind of work, so that no kind and no key crowds out another."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

from faceward import limits
from faceward.errors import FacewardError, Reason

T = TypeVar("T")

HELD_BYTES = 6 * limits.MESSAGE_BYTES
_RECHECK_SECONDS = 0.05
_OPEN_VISIT_STREAMS = 256
_OPEN_BATCHES = 4
_OPEN_EVENT_STREAMS = 32


def late() -> FacewardError:
    message = "The deadline passed while the call waited for its turn."
    return FacewardError(Reason.DEADLINE_EXCEEDED, message)


class Shares:
    """A capacity that keys share. No key may hold more than it finds free.

    So a lone key gets half, a second one half of the rest, and so on: some is left for the next.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.total = 0
        self._held: Counter[str] = Counter()

    def fits(self, key: str, amount: int, promised: int = 0) -> bool:
        """`promised` counts as taken by others."""
        return self._held[key] + amount <= self.capacity - self.total - promised

    def add(self, key: str, amount: int) -> None:
        self.total += amount
        self._held[key] += amount
        if not self._held[key]:
            del self._held[key]


class _Reservation(NamedTuple):
    key: str
    size: int
    lapse_time: float


class RequestQueue:
    """A call takes a place, is read when there is room for its bytes, and then gets a turn.

    A slow upload therefore never holds a turn, and a refused call costs no memory. Places and
    bytes are shared out among keys, and the keys that wait take turns. When a few keys hold every
    turn, another key gets an extra one, so that it need not wait for their slow calls.
    """

    def __init__(self, name: str, turns: int, queue: int = 0, *, run_inline: bool = False) -> None:
        """With `run_inline`, work that is alone runs on its caller's thread, which saves a hop."""
        self.name = name
        self.places = turns + queue  # for a lone key
        self._places = Shares(2 * self.places)
        self._bytes = Shares(HELD_BYTES)
        self._peak_bytes = 0
        self._reservations: dict[object, _Reservation] = {}
        self._first_in_line: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._waiting: dict[str, dict[Future[Any], Callable[[], Any]]] = {}  # next key first
        self._unfinished = 0
        self._work_seconds = self._counted_until = 0.0
        self._running: Counter[str] = Counter()  # jobs on workers, by key
        # Where calls do not queue, as for streams, each place has its own thread.
        self._turns = turns if queue else self.capacity
        self._workers = ThreadPoolExecutor(2 * self._turns - 1, name)
        self._run_inline = run_inline
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)

    @property
    def taken(self) -> int:
        return self._places.total

    @property
    def capacity(self) -> int:
        """The places of all keys together."""
        return self._places.capacity

    @property
    def work_seconds(self) -> float:
        """The time that all work so far has run or waited for a turn. Uploads are not in it."""
        with self._lock:
            self._count_unfinished(0)
            return self._work_seconds

    def _count_unfinished(self, change: int) -> None:
        now = time.monotonic()
        self._work_seconds += self._unfinished * (now - self._counted_until)
        self._counted_until = now
        self._unfinished += change

    def enter(self, key: str) -> None:
        self._take(self._places, key, 1, "calls")

    def leave(self, key: str) -> None:
        with self._lock:
            self._places.add(key, -1)

    def hold(self, key: str, size: int) -> None:
        """Counts bytes that are in memory, or refuses them."""
        self._take(self._bytes, key, size, "bytes")

    def release(self, key: str, size: int) -> None:
        with self._lock:
            self._peak_bytes = max(self._peak_bytes, self._bytes.total)
            self._bytes.add(key, -size)
            self._room.notify_all()

    def take_peak_bytes(self) -> int:
        """The most that was held at a release since the last time of asking."""
        with self._lock:
            peak, self._peak_bytes = self._peak_bytes, 0
            return peak

    def _take(self, shares: Shares, key: str, amount: int, unit: str) -> None:
        with self._lock:
            if not shares.fits(key, amount):
                message = (
                    f"The server's `{self.name}` queue cannot hold more {unit} for this key. "
                    "Send fewer calls at once."
                )
                raise FacewardError(Reason.OVERLOADED, message)
            shares.add(key, amount)

    def reserve(self, key: str, size: int, lapse_seconds: float, seconds: float) -> object:
        """Waits at most `seconds` for room to read a message that may have `size` bytes.

        The reservation lapses, so that a message that never comes cannot keep others out.
        """
        token, deadline = object(), time.monotonic() + seconds
        # One call of a key watches for room, or a flood would wake all its threads at each change.
        first_in_line = self._first_in_line[key]
        if not first_in_line.acquire(timeout=seconds):
            raise late()
        try:
            with self._lock:
                while not self._has_room(key, size, now := time.monotonic()):
                    if now >= deadline:
                        raise late()
                    self._room.wait(min(deadline - now, _RECHECK_SECONDS))
                self._reservations[token] = _Reservation(key, size, now + lapse_seconds)
        finally:
            first_in_line.release()
        return token

    def unreserve(self, token: object) -> None:
        with self._lock:
            del self._reservations[token]
            self._room.notify_all()

    def _has_room(self, key: str, size: int, now: float) -> bool:
        promised = 0
        for reservation in self._reservations.values():
            if now < reservation.lapse_time:
                promised += reservation.size
                size += reservation.size if reservation.key == key else 0
        return self._bytes.fits(key, size, promised)

    def run(self, key: str, work: Callable[[], T], seconds: float) -> T:
        """Does the work in its turn, for which it waits at most `seconds`."""
        with self._lock:
            inline = self._run_inline and not self._unfinished
            self._count_unfinished(inline)
        if inline:
            try:
                return work()
            finally:
                with self._lock:
                    self._count_unfinished(-1)
        job = self.submit(key, work)
        try:
            if not wait([job], seconds).done and job.cancel():
                with self._lock:
                    self._withdraw(key, job)
                raise late()
            return job.result()
        finally:
            del job  # It holds its error, which holds this frame and so the request: a cycle.

    def submit(self, key: str, work: Callable[[], T]) -> Future[T]:
        """Under load a worker goes straight on to the next job, and so keeps its core busy."""
        job: Future[T] = Future()
        with self._lock:
            self._count_unfinished(1)
            self._waiting.setdefault(key, {})[job] = work
            has_turn = self._has_turn(key)
        if has_turn:  # Otherwise a busy worker comes to it.
            self._workers.submit(self._run_waiting)
        return job

    def _withdraw(self, key: str, job: Future[Any]) -> None:
        """Lets go of a cancelled job's request, unless a worker has just done so."""
        if self._waiting.get(key, {}).pop(job, None):
            self._count_unfinished(-1)
            if not self._waiting[key]:
                del self._waiting[key]

    def _has_turn(self, key: str) -> bool:
        is_owed_one = key not in self._running and len(self._running) < self._turns
        return is_owed_one or self._running.total() < self._turns

    def _run_waiting(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        """Runs a job of the key that has the fewest running, if it has a turn."""
        with self._lock:
            key = min(self._waiting, key=self._running.__getitem__, default=None)
            if key is None or not self._has_turn(key):
                return False
            self._running[key] += 1
            jobs = self._waiting.pop(key)
            job = next(iter(jobs))
            work = jobs.pop(job)
            if jobs:
                self._waiting[key] = jobs  # behind the other keys
        try:
            if job.set_running_or_notify_cancel():
                job.set_result(work())
        except BaseException as error:
            job.set_exception(error)
        finally:
            with self._lock:
                self._count_unfinished(-1)
                self._running -= Counter([key])
            del job  # the same cycle as in `run`
        return True


def make_queues(cores: int, queue: int) -> dict[str, RequestQueue]:
    queues = (
        # One more than the cores, which then stay busy while a thread waits for the interpreter.
        RequestQueue("door", cores + 1, queue, run_inline=True),
        RequestQueue("enroll", 2 * cores, queue),
        RequestQueue("inspect", 1, queue),
        RequestQueue("manage", 4, queue),
        RequestQueue("session", 2, queue),
        RequestQueue("visit", _OPEN_VISIT_STREAMS),
        RequestQueue("batch", _OPEN_BATCHES),
        RequestQueue("follow", _OPEN_EVENT_STREAMS),
    )
    return {each.name: each for each in queues}
