"""Keeps telling the server how a door is doing, and learns whether the server could decide."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from faceward import limits
from faceward.errors import FacewardError, Reason
from faceward.watch.door_client import DoorClient
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics

log = logging.getLogger(__name__)

_LASTING_FAULTS = (Reason.UNAUTHENTICATED, Reason.PERMISSION_DENIED, Reason.INVALID_SETTING)
_PAUSE_SECONDS = 2.0
_CLOSE_SECONDS = 2.0
_MOST_UNDELIVERED = 100


class Heartbeat:
    """`name` is the one that the key must have. If it is empty, the key's own is taken."""

    def __init__(
        self, client: DoorClient, name: str, max_delay: float, health: Health, metrics: DoorMetrics
    ) -> None:
        self._max_delay = max_delay
        self.name = name
        self.last_frame: float | None = None  # on the monotonic clock
        self._client = client
        self._health = health
        self._metrics = metrics
        self._undelivered: deque[tuple[str, Reason]] = deque()

    def note_undelivered(self, visit_id: str, reason: Reason) -> None:
        """The server then adds to the visit's event that the lock was not told."""
        if len(self._undelivered) < _MOST_UNDELIVERED:
            self._undelivered.append((visit_id, reason))

    def report_undelivered(self) -> None:
        """At the end of a file, during which there are no reports."""
        if self._undelivered:
            self._health.report("watcher", "its recording has ended")
            self._beat()

    def wait_for_server(self, stop: threading.Event, *, is_patient: bool) -> None:
        """Unless it `is_patient`, it raises a fault that waiting would not mend."""
        while not stop.is_set():
            try:
                self.name = self._client.door_name(self.name)
            except FacewardError as error:
                if error.reason in _LASTING_FAULTS and not is_patient:
                    raise
                self._note_failure(error)
                stop.wait(_PAUSE_SECONDS / 2)
            else:
                self._beat()
                return

    @contextlib.contextmanager
    def beating(self, check: Callable[[], object]) -> Iterator[None]:
        """Reports until the block ends, and once more. `check` updates the door's health."""
        has_ended = threading.Event()

        def keep_beating() -> None:
            while not has_ended.wait(_PAUSE_SECONDS):
                check()
                self._beat()
            self._beat()

        thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join(_CLOSE_SECONDS)

    def _beat(self) -> None:
        try:
            try:
                problem = self._report()
            except FacewardError:  # A new connection may reach another replica.
                problem = self._report()
        except FacewardError as error:
            self._note_failure(error)
            return
        self._metrics.server_up.set(1)
        if self._health.report("server", problem):
            if problem:
                log.error("the server cannot decide: %s", problem, extra={"door": self.name})
            else:
                self._health.report("visits", "")  # The server's fault explains their failures.
                log.info("server connected", extra={"door": self.name})

    def _report(self) -> str:
        visits = list(self._undelivered)[:_MOST_UNDELIVERED]
        own = self._health.problem_without("server")
        began = time.monotonic()
        problem = self._client.report_watcher(
            None if self.last_frame is None else time.monotonic() - self.last_frame,
            "".join(filter(str.isprintable, own))[: limits.TEXT_CHARACTERS],
            dict(visits),
            verifies=self._client.has_badge_reads,
        )
        for _ in visits:
            self._undelivered.popleft()
        # A report waits in the same queue as a visit's frames.
        is_late = time.monotonic() - began > self._max_delay
        return problem or "it answers later than --max-delay allows" * is_late

    def _note_failure(self, error: FacewardError) -> None:
        self._metrics.server_up.set(0)
        is_silent = error.reason in (Reason.UNAVAILABLE, Reason.DEADLINE_EXCEEDED)
        if self._health.report("server", "it does not answer" if is_silent else error.message):
            about = {"reason": error.reason, "door": self.name}
            log.error("waiting for the server: %s", error, extra=about)
