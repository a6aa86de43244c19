"""Work that goes on beside the calls."""

import logging
import re
import threading
from collections.abc import Callable

from faceward.process.spare_core import yield_to_doors
from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)
_STOP_SECONDS = 2
_MOST_BACKOFF = 16  # times the usual pause
_LONGEST_PAUSE_SECONDS = 60


class Loop:
    """Repeats a step on a thread of its own, every `seconds` or when `wake` is set.

    While the step fails, each new cause is logged once, and the pause doubles up to
    `longest_pause`.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], object],
        seconds: float,
        *,
        wake: threading.Event | None = None,
        low_priority: bool = False,
        longest_pause: float | None = None,
    ) -> None:
        self._step = step
        self._seconds = seconds
        self._longest_pause = longest_pause or min(_MOST_BACKOFF * seconds, _LONGEST_PAUSE_SECONDS)
        self._wake = wake or threading.Event()
        self._low_priority = low_priority
        self._stopping = threading.Event()
        self._causes: set[tuple[type, str]] = set()  # of the failures since the last success
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        if self._low_priority:
            yield_to_doors()
        pause = self._seconds
        while not self._stopping.is_set():
            if self._try_step():
                pause = self._seconds
                self._wake.wait(pause)
            else:
                self._stopping.wait(min(pause, self._longest_pause))
                pause = min(2 * pause, self._longest_pause)
            self._wake.clear()

    def _try_step(self) -> bool:
        about = {"task": self._thread.name}
        try:
            self._step()
        except Exception as error:
            # Messages that differ only in a size, a time or an address have the same cause.
            cause = type(error), re.sub(r"0x\w+|\d+", "", str(error))
            if cause not in self._causes and not self._stopping.is_set():
                expected = isinstance(error, StorageError)
                log.error("task failed: %s", error, extra=about, exc_info=not expected)
            self._causes.add(cause)
            return False
        if self._causes:
            log.info("task recovered", extra=about)
            self._causes.clear()
        return True
