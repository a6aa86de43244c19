"""Runs doors side by side in one process, each on a thread of its own, until it is told to stop."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Sequence

from faceward.errors import FacewardError
from faceward.inference.store import ModelStore
from faceward.process.line_writer import LineWriter
from faceward.process.memory import return_free_memory
from faceward.settings import Settings
from faceward.watch import metrics
from faceward.watch.door import Door
from faceward.watch.door_settings import DoorSettings
from faceward.watch.faces import FaceFinder
from faceward.watch.publish.outputs import has_outputs
from faceward.watch.wiring import check_wiring

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_TRIM_SECONDS = 10.0
_STOP_SECONDS = 8.0


class SiteWatcher:
    def __init__(self, doors: Sequence[DoorSettings], process: Settings) -> None:
        check_wiring(doors)
        self._doors = [Door(each, process) for each in doors]
        self._models = ModelStore(process.models)
        self._finder: FaceFinder | None = None
        self._loading = threading.Lock()
        self._stop = threading.Event()
        self._signal = 0
        self._failures: list[Exception] = []
        self._output = LineWriter(sys.stdout.fileno(), self._lose_output)
        self._is_losing_output = False

    def run(self) -> None:
        """Call it on the main thread. Once all doors have ended, it raises the first failure."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._note_signal)
        threads = [
            threading.Thread(target=self._run, args=[door], name=door.settings.name, daemon=True)
            for door in self._doors
        ]
        for thread in threads:
            thread.start()
        next_trim = 0.0
        for thread in threads:
            while thread.is_alive() and not self._signal and not self._stop.is_set():
                thread.join(_POLL_SECONDS)
                if time.monotonic() >= next_trim:
                    return_free_memory()
                    next_trim = time.monotonic() + _TRIM_SECONDS
        self._stop.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._output.close()
        if self._signal == signal.SIGINT:
            raise KeyboardInterrupt
        if self._failures and not self._signal:
            raise self._failures[0]

    def _note_signal(self, number: int, _: object) -> None:
        """A handler may run inside a `__del__`, where an exception is lost, or under any lock."""
        self._signal = number

    def _run(self, door: Door) -> None:
        try:
            door.run(self._shared_finder, self._output, self._stop)
        except Exception as error:
            self._failures.append(error)
            if len(self._doors) > 1:
                about, is_bug = {"door": door.settings.name}, not isinstance(error, FacewardError)
                log.error("door stopped: %s", error, extra=about, exc_info=is_bug)

    def _shared_finder(self) -> FaceFinder:
        with self._loading:
            self._finder = self._finder or FaceFinder(self._models)
            return self._finder

    def _lose_output(self, error: OSError) -> None:
        metrics.MESSAGES.labels("", "stdout", "dropped").inc()
        if not self._is_losing_output:
            log.error("decisions are not printed: %s", error)
        self._is_losing_output = True
        has_others = any(has_outputs(door.settings) for door in self._doors)
        if isinstance(error, BrokenPipeError) and not has_others:  # as after `| head`
            self._failures.append(error)
            self._stop.set()
