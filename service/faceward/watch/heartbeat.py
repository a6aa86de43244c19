"""Keeps asking the server whether it could decide for this door."""

import logging
import threading

from faceward.errors import FacewardError, Reason
from faceward.watch.door_client import DoorClient
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics

log = logging.getLogger(__name__)

_LASTING_FAULTS = (Reason.UNAUTHENTICATED, Reason.PERMISSION_DENIED, Reason.INVALID_SETTING)
_PAUSE_SECONDS = 2.0


class Heartbeat:
    """`name` is the one that the key must have. If it is empty, the key's own is taken."""

    def __init__(self, client: DoorClient, name: str, health: Health, metrics: DoorMetrics) -> None:
        self.name = name
        self._client = client
        self._health = health
        self._metrics = metrics

    def wait_for_server(self, stop: threading.Event, *, is_patient: bool) -> None:
        """Unless it `is_patient`, it raises a fault that waiting would not mend."""
        while (error := self._beat()) and not stop.wait(_PAUSE_SECONDS / 2):
            if error.reason in _LASTING_FAULTS and not is_patient:
                raise error

    def keep_beating(self, stop: threading.Event) -> None:
        while not stop.wait(_PAUSE_SECONDS):
            self._beat()

    def _beat(self) -> FacewardError | None:
        try:
            self.name = self._client.door_name(self.name)
        except FacewardError as error:
            self._metrics.server_up.set(0)
            is_silent = error.reason in (Reason.UNAVAILABLE, Reason.DEADLINE_EXCEEDED)
            if self._health.report("server", "it does not answer" if is_silent else error.message):
                about = {"reason": error.reason, "door": self.name}
                log.error("waiting for the server: %s", error, extra=about)
            return error
        self._metrics.server_up.set(1)
        if self._health.report("server", ""):
            log.info("server connected", extra={"door": self.name})
        return None
