"""One door: its camera, its key and its outputs, put together."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from faceward.errors import FacewardError, Reason
from faceward.process.line_writer import LineWriter
from faceward.settings import Settings
from faceward.watch.badges.reads import BadgeRead
from faceward.watch.credentials import secret
from faceward.watch.door_client import DoorClient
from faceward.watch.door_settings import DoorSettings
from faceward.watch.faces import FaceFinder
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.heartbeat import Heartbeat
from faceward.watch.metrics import DoorMetrics
from faceward.watch.printer import Printer
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import has_outputs, open_outputs
from faceward.watch.reporter import Reporter
from faceward.watch.sources import is_file, open_source
from faceward.watch.watcher import Watcher
from faceward.watch.zone import Zone

log = logging.getLogger(__name__)

_VISIT_SECONDS = 15  # of which a passage's frames take up to 8
_FILE_VISIT_SECONDS = 120
_RESTART_SECONDS = 1.0
_SET_UP_SECONDS = 3.0  # between attempts
_STUCK_SECONDS = 10.0
_SECRET_FILES = ("mqtt_password_file", "webhook_secret_file", "osdp_key_file")

_Part = TypeVar("_Part")


class _StoppedError(Exception):
    """The door was told to stop before it was set up."""


class Door:
    """It shares nothing with other doors but the face finder, for which no caller waits."""

    def __init__(self, settings: DoorSettings, process: Settings) -> None:
        self.settings = settings
        self.is_file = is_file(settings.source)
        self._process = process
        self._health = health = Health()
        self._metrics = metrics = DoorMetrics(settings.name)
        health.on_change(lambda: metrics.online.set(not health.problem))
        self._source = open_source(settings, metrics, health)
        key = secret(settings.api_key_file, "FACEWARD_API_KEY")
        if not settings.api_key_file:
            key = process.api_key or key
        elif not key:  # The client would fall back on another key.
            raise FacewardError(Reason.INVALID_SETTING, f"{settings.api_key_file} is empty.")
        self._client = DoorClient(
            collection=settings.collection,
            timeout=_FILE_VISIT_SECONDS if self.is_file else _VISIT_SECONDS + settings.max_delay,
            **vars(process) | {"api_key": key},
        )
        self._client.has_badge_reads = bool(settings.badge_topic)
        self._take_reads: Callable[[], Iterable[BadgeRead]] | None = None
        self._heartbeat = Heartbeat(
            self._client, settings.name, settings.max_delay, health, metrics
        )
        self._watcher: Watcher | None = None
        self._last_turn = math.inf  # of the loop over its frames

    def run(
        self, finder: Callable[[], FaceFinder], output: LineWriter, stop: threading.Event
    ) -> None:
        """Until `stop` is set or its file ends. `output` gets each decision after the others."""
        settings, heartbeat = self.settings, self._heartbeat
        set_up = partial(self._set_up, stop)
        with contextlib.suppress(_StoppedError), self._client, contextlib.ExitStack() as stack:
            if self.is_file:
                heartbeat.name = self._client.door_name(settings.name)
                stack.callback(heartbeat.report_undelivered)
            elif not settings.name:  # The topics need its name.
                heartbeat.wait_for_server(stop, is_patient=False)
            if stop.is_set():
                return
            # It ends after the outputs, so that its last report has what they drop as they close.
            reporting = stack.enter_context(contextlib.ExitStack())
            undelivered = heartbeat.note_undelivered
            feed = Feed(
                heartbeat.name,
                settings.max_delay,
                self._process.home,
                self._health,
                on_drop=lambda row, reason: undelivered(row["visit"], reason),
            )
            publish = stack.enter_context(open_outputs(settings, feed, set_up))
            printer = Printer(output, feed, is_only_output=not has_outputs(settings))
            stack.callback(printer.close)
            if settings.badge_topic:
                from faceward.watch.badges.topic import BadgeTopic  # needs the MQTT library

                reads = set_up(
                    "badges", partial(BadgeTopic, settings, heartbeat.name, self._health)
                )
                self._take_reads = stack.enter_context(reads).take

            def emit(row: dict[str, Any], age: float) -> None:
                publish(row, age)
                if self.is_file:
                    printer.put_and_wait(row)
                else:
                    printer.put(row, age)

            if not self.is_file:
                heartbeat.wait_for_server(stop, is_patient=True)
                if stop.is_set():
                    return
                reporting.enter_context(heartbeat.beating(partial(self._check, printer)))
                stack.callback(self._health.report, "watcher", "it was stopped")
            max_delay = None if self.is_file else settings.max_delay
            reporter = Reporter(
                heartbeat.name, emit, max_delay, self._metrics, undelivered, self._health
            )
            self._watch(set_up("models", finder), reporter, stop)

    def _set_up(self, stop: threading.Event, part: str, opening: Callable[[], _Part]) -> _Part:
        """A site's door keeps trying, since ending the process would stop the other doors too."""
        name = f"setting up {part}"
        while True:
            try:
                opened = opening()
            except (FacewardError, OSError) as error:
                if self.is_file or not self.settings.name:
                    raise
                problem = str(error)
                for setting in _SECRET_FILES:  # The secret itself may have been put there.
                    if file := getattr(self.settings, setting):
                        problem = problem.replace(str(file), setting)
                if self._health.report(name, problem):
                    log.error("%s failed: %s", name, problem, extra={"door": self.settings.name})
            else:
                self._health.report(name, "")
                return opened
            self._heartbeat.wait_for_server(stop, is_patient=True)  # and tell it why
            if stop.wait(_SET_UP_SECONDS):
                raise _StoppedError

    def _watch(self, finder: FaceFinder, reporter: Reporter, stop: threading.Event) -> None:
        zone = Zone(self.settings.min_face, *self.settings.zone)
        log.info("watching", extra={"door": reporter.door, "source": self._source.name})
        while not stop.is_set():
            try:
                with contextlib.closing(self._source.frames()) as frames:
                    self._watcher = Watcher(
                        finder, zone, self._client, reporter, self._metrics, self._take_reads
                    )
                    self._watcher.run(self._until(stop, frames), self._source.expect_someone)
                return
            except Exception as error:
                if self.is_file:
                    raise
                if self._health.report("camera", f"watching it failed ({type(error).__name__})"):
                    log.exception("watching failed", extra={"door": reporter.door})
            stop.wait(_RESTART_SECONDS)

    def _until(
        self, stop: threading.Event, frames: Iterable[CameraFrame | None]
    ) -> Iterator[CameraFrame | None]:
        for frame in frames:
            if stop.is_set():
                return
            self._last_turn = time.monotonic()
            if frame:
                self._heartbeat.last_frame = self._last_turn
            yield frame

    def _check(self, printer: Printer) -> None:
        """For the faults that neither the camera nor the server shows."""
        printer.check()
        self._health.expire()
        problem = ""
        if time.monotonic() - self._last_turn > _STUCK_SECONDS:
            problem = "it is stuck"
        elif self._watcher and self._watcher.is_frozen:
            problem = "the camera keeps sending the same picture"
        if self._health.report("watching", problem) and problem:
            log.error("the door cannot decide: %s", problem, extra={"door": self._heartbeat.name})
