"""Work that goes on beside the calls."""

import logging
import os
import sys
import threading
from collections.abc import Callable

from faceward_storage.errors import StorageError

log = logging.getLogger(__name__)
_NICENESS = 10
_STOP_SECONDS = 2


def yield_to_doors() -> None:
    """Lowers the calling thread's priority. Only on Linux has a thread one of its own."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


class Loop:
    """Repeats a step on a thread of its own. A failed step is logged, and tried again."""

    def __init__(
        self,
        name: str,
        step: Callable[[], object],
        seconds: float,
        *,
        wake: threading.Event | None = None,
        low_priority: bool = False,
    ) -> None:
        self._step = step
        self._seconds = seconds
        self._wake = wake or threading.Event()
        self._low_priority = low_priority
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        if self._low_priority:
            yield_to_doors()
        failing, about = False, {"task": self._thread.name}
        while not self._stopping:
            try:
                self._step()
            except Exception as error:
                if not failing and not self._stopping:
                    expected = isinstance(error, StorageError)
                    log.error("task failed: %s", error, extra=about, exc_info=not expected)
                failing = True
            else:
                if failing:
                    log.info("task recovered", extra=about)
                failing = False
            self._wake.wait(self._seconds)
            self._wake.clear()
