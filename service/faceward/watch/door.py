"""One door: its camera, its key and its outputs, put together."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from faceward.errors import FacewardError, Reason
from faceward.settings import Settings
from faceward.watch.credentials import secret
from faceward.watch.door_client import DoorClient
from faceward.watch.door_settings import DoorSettings
from faceward.watch.faces import FaceFinder
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.heartbeat import Heartbeat
from faceward.watch.metrics import DoorMetrics
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from faceward.watch.reporter import Reporter
from faceward.watch.sources import is_file, open_source
from faceward.watch.watcher import Watcher
from faceward.watch.zone import Zone

log = logging.getLogger(__name__)

_VISIT_SECONDS = 15  # of which a passage's frames take up to 8
_FILE_VISIT_SECONDS = 120
_RESTART_SECONDS = 1.0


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

    def run(
        self,
        finder: Callable[[], FaceFinder],
        show: Callable[[Mapping[str, Any]], None],
        stop: threading.Event,
    ) -> None:
        """Until `stop` is set or its file ends. `show` gets each decision after the outputs."""
        settings, has_ended = self.settings, threading.Event()
        heartbeat = Heartbeat(self._client, settings.name, self._health, self._metrics)
        with self._client, contextlib.ExitStack() as stack:
            if self.is_file:
                heartbeat.name = self._client.door_name(settings.name)
            elif not settings.name:  # The topics need its name.
                heartbeat.wait_for_server(stop, is_patient=False)
            if stop.is_set():
                return
            feed = Feed(heartbeat.name, settings.max_delay, self._process.home, self._health)
            publish = stack.enter_context(open_outputs(settings, feed))

            def emit(row: dict[str, Any], age: float) -> None:
                publish(row, age)
                show(row)

            if not self.is_file:
                heartbeat.wait_for_server(stop, is_patient=True)
                stack.callback(has_ended.set)
                threading.Thread(
                    target=heartbeat.keep_beating, args=[has_ended], name="heartbeat", daemon=True
                ).start()
            max_delay = None if self.is_file else settings.max_delay
            self._watch(finder(), Reporter(heartbeat.name, emit, max_delay, self._metrics), stop)

    def _watch(self, finder: FaceFinder, reporter: Reporter, stop: threading.Event) -> None:
        zone = Zone(self.settings.min_face, *self.settings.zone)
        log.info("watching", extra={"door": reporter.door, "source": self._source.name})
        while not stop.is_set():
            try:
                with contextlib.closing(self._source.frames()) as frames:
                    watcher = Watcher(finder, zone, self._client, reporter, self._metrics)
                    watcher.run(_until(stop, frames), self._source.expect_someone)
                return
            except Exception as error:
                if self.is_file:
                    raise
                if self._health.report("camera", f"watching it failed ({type(error).__name__})"):
                    log.exception("watching failed", extra={"door": reporter.door})
            stop.wait(_RESTART_SECONDS)


def _until(
    stop: threading.Event, frames: Iterable[CameraFrame | None]
) -> Iterator[CameraFrame | None]:
    return takewhile(lambda _: not stop.is_set(), frames)
