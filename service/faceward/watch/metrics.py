"""The watcher's Prometheus metrics. docs/monitoring.md explains each."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    start_http_server,
)

from faceward.client import Decision
from faceward.errors import FacewardError, Reason

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _gauge(name: str, about: str) -> Gauge:
    return Gauge(name, about, ["door"], namespace="faceward_watch", registry=REGISTRY)


def _counter(name: str, about: str, *labels: str) -> Counter:
    return Counter(name, about, ["door", *labels], namespace="faceward_watch", registry=REGISTRY)


_ONLINE = _gauge("online", "1 while the door can decide.")
_CAMERA_UP = _gauge("camera_up", "1 while the camera sends frames in time.")
_CAMERA_FAILURES = _counter("camera_failures", "Connections to the camera that failed or ended.")
_LAST_FRAME = _gauge("last_frame_timestamp_seconds", "When the watcher last took a frame.")
_LAST_CHANGE = _gauge("last_change_timestamp_seconds", "When the picture last changed at all.")
_FRAMES = _counter("frames", "Frames from the source.")
_DROPPED_FRAMES = _counter("dropped_frames", "Frames that were damaged, or too old to use.")
_IGNORED_FACES = _counter("ignored_faces", "Faces too small or outside the zone.", "reason")
_DECISIONS = _counter("decisions", "Decisions that the watcher reported.", "decision")
_FAILED_VISITS = _counter("failed_visits", "Visits that got no decision in time.")
_SERVER_UP = _gauge("server_up", "1 if the server answered the last call.")
MESSAGES = _counter("messages", "Messages that were sent or dropped.", "publisher", "outcome")


class DoorMetrics:
    """One door's series. All exist from the start: Prometheus sees no increase in a new one."""

    def __init__(self, door: str = "") -> None:
        self.online = _ONLINE.labels(door)
        self.camera_up = _CAMERA_UP.labels(door)
        self.camera_failures = _CAMERA_FAILURES.labels(door)
        self.last_frame = _LAST_FRAME.labels(door)
        self.last_change = _LAST_CHANGE.labels(door)
        self.frames = _FRAMES.labels(door)
        self.dropped_frames = _DROPPED_FRAMES.labels(door)
        self.ignored_faces = {
            reason: _IGNORED_FACES.labels(door, reason) for reason in ("too_small", "outside_zone")
        }
        self.decisions = {each: _DECISIONS.labels(door, each) for each in Decision}
        self.failed_visits = _FAILED_VISITS.labels(door)
        self.server_up = _SERVER_UP.labels(door)


def serve(address: str) -> str:
    """Returns the address with its real port."""
    host, _, port = address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), REGISTRY)
    except OSError as error:
        message = f"--metrics cannot listen on {address}: {error.strerror}."
        raise FacewardError(Reason.INVALID_SETTING, message) from None
    return f"{host}:{server.server_port}"
