"""A camera as a source of frames. It gives only the newest, and none that is old."""

import logging
import math
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from faceward.watch.frame import CameraFrame, decode
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics

log = logging.getLogger(__name__)

_Item: TypeAlias = "av.VideoFrame | av.Packet[Any]"

_OLDEST_FRAME_SECONDS = 1.0
_SILENCE_SECONDS = 4.0  # with no frame in time, after which the connection is made anew
_JPEG_GAP_SECONDS = 1.5
_OPEN_SECONDS = 10.0
_PAUSES = (0.5, 1.0, 2.0)  # before each new connection; the last one repeats
_CLOCK_DRIFT = 0.01  # how much slower than ours a camera's clock may run
_IDLE_SECONDS = 0.25
_JPEG_STREAMS = ("mpjpeg", "mjpeg", "jpeg_pipe", "image2")  # whose timestamps FFmpeg makes up


@dataclass
class Camera:
    """Reads on a thread of its own, and connects again whenever frames stop or come late."""

    name: str  # safe to show
    address: str = field(repr=False)
    format: str | None
    options: dict[str, str]
    rotation: int
    metrics: DoorMetrics
    health: Health

    def __post_init__(self) -> None:
        self._newest: tuple[_Item, float] | None = None
        self._arrival = threading.Condition()
        self._is_closed = threading.Event()
        self._failures = 0  # in a row

    def frames(self) -> Generator[CameraFrame | None]:
        """Timed by the monotonic clock. None says that a while has passed without a frame."""
        self._is_closed.clear()
        threading.Thread(target=self._keep_reading, name="camera", daemon=True).start()
        jpeg_decoder = av.CodecContext.create("mjpeg", "r")
        try:
            while True:
                with self._arrival:
                    self._arrival.wait_for(lambda: self._newest, _IDLE_SECONDS)
                    newest, self._newest = self._newest, None
                if newest is None:
                    yield None
                    continue
                item, taken = newest
                pictures = (
                    decode(jpeg_decoder, item, self.metrics)
                    if isinstance(item, av.Packet)
                    else [item]
                )
                if time.monotonic() - taken > _OLDEST_FRAME_SECONDS:
                    self.metrics.dropped_frames.inc()
                elif pictures:
                    yield CameraFrame(pictures[0], taken, self.rotation)
        finally:
            self._is_closed.set()

    def _keep_reading(self) -> None:
        last_problem = ""
        while not self._is_closed.is_set():
            try:
                with av.open(
                    self.address,
                    format=self.format,
                    options=self.options,
                    timeout=(_OPEN_SECONDS, _SILENCE_SECONDS),
                    metadata_errors="ignore",
                ) as container:
                    problem = self._read(container)
            except av.ExitError:
                problem = "it sends nothing"
            except Exception as error:  # The text of PyAV's errors has the URL and its password.
                problem = getattr(error, "strerror", None) or type(error).__name__
            self.health.report("camera", problem)
            self.metrics.camera_up.set(0)
            self.metrics.camera_failures.inc()
            if problem != last_problem or not self._failures:
                log.error("camera unavailable: %s", problem, extra={"camera": self.name})
            last_problem = problem
            self._is_closed.wait(_PAUSES[min(self._failures, len(_PAUSES) - 1)])
            self._failures += 1

    def _read(self, container: InputContainer) -> str:
        """Hands over frames for as long as they come in time, and then says what stopped them."""
        if not container.streams.video:
            return "it sends no pictures"
        if (container.duration or 0) > av.time_base:
            return "it sends a recording, which can only be watched as a file"
        stream = container.streams.video[0]
        is_jpeg = container.format.name in _JPEG_STREAMS
        # Without timestamps, only a new connection tells what waited in a buffer from what is new.
        patience = _JPEG_GAP_SECONDS if is_jpeg else _SILENCE_SECONDS
        clock, last_in_time, is_up = CameraClock(), time.monotonic(), False
        for packet in container.demux(stream):
            if self._is_closed.is_set():
                break
            if not packet.size:  # which would tell the decoder that the stream has ended
                continue
            if time.monotonic() - last_in_time > (patience if is_up else _OPEN_SECONDS):
                return "its frames come too late"
            # A JPEG needs no earlier frame, so one that is dropped need not be decoded.
            for item in [packet] if is_jpeg else decode(stream.codec_context, packet, self.metrics):
                now = time.monotonic()
                taken = clock.taken(None if isinstance(item, av.Packet) else item.time, now)
                self._hand_over(item, taken)
                if now - taken <= _OLDEST_FRAME_SECONDS:
                    if not is_up:
                        self.metrics.camera_up.set(1)
                        self.health.report("camera", "")
                        log.info("camera connected", extra={"camera": self.name})
                    last_in_time, is_up, self._failures = now, True, 0
        return "the stream ended"

    def _hand_over(self, item: _Item, taken: float) -> None:
        self.metrics.frames.inc()
        with self._arrival:
            if self._newest:
                self.metrics.dropped_frames.inc()
            self._newest = item, taken
            self._arrival.notify()


class CameraClock:
    """Tells when a frame was taken, however long it has waited in the network's buffers.

    The frame that came soonest after its timestamp is taken to have had no delay.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._last_arrival = 0.0

    def taken(self, stamp: float | None, arrival: float) -> float:
        if stamp is None:
            return arrival
        drift = _CLOCK_DRIFT * (arrival - self._last_arrival)
        self._offset, self._last_arrival = min(self._offset + drift, arrival - stamp), arrival
        return stamp + self._offset
