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
    return Gauge(name, about, namespace="faceward_watch", registry=REGISTRY)


def _counter(name: str, about: str, *labels: str) -> Counter:
    return Counter(name, about, labels, namespace="faceward_watch", registry=REGISTRY)


CAMERA_UP = _gauge("camera_up", "1 while the camera sends frames in time.")
CAMERA_FAILURES = _counter("camera_failures", "Connections to the camera that failed or ended.")
LAST_FRAME = _gauge("last_frame_timestamp_seconds", "When the watcher last took a frame.")
LAST_CHANGE = _gauge("last_change_timestamp_seconds", "When the picture last changed at all.")
FRAMES = _counter("frames", "Frames from the source.")
DROPPED_FRAMES = _counter("dropped_frames", "Frames that were damaged, or too old to use.")
DECISIONS = _counter("decisions", "Decisions that the watcher reported.", "decision")
FAILED_VISITS = _counter("failed_visits", "Visits that got no decision in time.")
SERVER_UP = _gauge("server_up", "1 if the server answered the last call.")
MESSAGES = _counter("messages", "Messages that were sent or dropped.", "publisher", "outcome")

for _decision in Decision:  # Prometheus sees no increase in a series that begins with it.
    DECISIONS.labels(_decision)


def serve(address: str) -> str:
    """Returns the address with its real port."""
    host, _, port = address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]"), REGISTRY)
    except OSError as error:
        message = f"--metrics cannot listen on {address}: {error.strerror}."
        raise FacewardError(Reason.INVALID_SETTING, message) from None
    return f"{host}:{server.server_port}"
