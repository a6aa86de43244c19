"""Where frames come from: a file gives every one, and a camera only its newest."""

import contextlib
import logging
import math
import os
import ssl
import sys
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote

import av
from av.container import InputContainer

from faceward.errors import FacewardError, Reason
from faceward.settings import read_file
from faceward.watch import metrics
from faceward.watch.credentials import origin, parse_url, secret
from faceward.watch.frame import Frame

log = logging.getLogger(__name__)

_Item: TypeAlias = "av.VideoFrame | av.Packet[Any]"

OLDEST_FRAME_SECONDS = 1.0
_SILENCE_SECONDS = 5.0  # with no frame in time, after which the connection is made anew
_OPEN_SECONDS = 10.0
_PAUSES = (0.5, 1.0, 2.0)  # before each new connection; the last one repeats
_CLOCK_DRIFT = 0.01  # how much slower than ours a camera's clock may run
_IDLE_SECONDS = 0.25
_JPEG_STREAMS = ("mpjpeg", "mjpeg", "jpeg_pipe", "image2")  # whose timestamps FFmpeg makes up
_WEBCAM_FORMAT = "avfoundation" if sys.platform == "darwin" else "v4l2"
_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets, and so smears faces
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # in microseconds; frames grow old while FFmpeg studies them
    "fpsprobesize": "0",
    "http_proxy": "",
}


class VideoFile:
    def __init__(self, path: Path, rotation: int) -> None:
        self._rotation = rotation
        # What was meant as a camera's address may hold a password.
        self.name = "The source" if set("@?=") & set(str(path)) else str(path)
        try:
            self._container = av.open(f"file:{path}", metadata_errors="ignore")
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror or "") from None
        if not self._container.streams.video:
            raise self._unreadable("It has no pictures")

    def frames(self) -> Generator[Frame]:
        """Timed in seconds from the first. Damaged frames are passed over."""
        stream = self._container.streams.video[0]
        step = 1 / float(stream.average_rate or 25)
        seconds, last_stamp = -step, None
        with self._container:
            for picture in self._pictures():
                # Timestamps may be missing, or start again where two recordings were joined.
                stamp = picture.time
                gap = 0 if stamp is None or last_stamp is None else stamp - last_stamp
                seconds, last_stamp = seconds + (gap if gap > 0 else step), stamp
                metrics.FRAMES.inc()
                yield Frame(picture, seconds, self._rotation)
        if seconds < 0:
            raise self._unreadable("None of its frames can be decoded")

    def _pictures(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._container.streams.video[0]):
                yield from _decode(packet.stream.codec_context, packet)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror or "") from None

    def _unreadable(self, cause: str) -> FacewardError:
        return FacewardError(
            Reason.UNREADABLE_FILE,
            f"{self.name} cannot be read as a video: {cause}. A camera is named as "
            "rtsp://HOST/PATH, http://HOST/PATH or /dev/video0.",
        )


@dataclass
class Camera:
    """Reads on a thread of its own, and connects again whenever frames stop or come late."""

    name: str  # safe to show
    address: str = field(repr=False)
    format: str | None
    options: dict[str, str]
    rotation: int

    def __post_init__(self) -> None:
        self._newest: tuple[_Item, float] | None = None
        self._arrival = threading.Condition()
        self._is_closed = threading.Event()
        self._failures = 0  # in a row

    def frames(self) -> Generator[Frame | None]:
        """Timed by the monotonic clock. None says that a while has passed without a frame."""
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
                pictures = _decode(jpeg_decoder, item) if isinstance(item, av.Packet) else [item]
                if time.monotonic() - taken > OLDEST_FRAME_SECONDS:
                    metrics.DROPPED_FRAMES.inc()
                elif pictures:
                    yield Frame(pictures[0], taken, self.rotation)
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
            metrics.CAMERA_UP.set(0)
            metrics.CAMERA_FAILURES.inc()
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
        clock, last_in_time, is_up = CameraClock(), time.monotonic(), False
        for packet in container.demux(stream):
            if self._is_closed.is_set() or not packet.size:
                break
            if time.monotonic() - last_in_time > (
                OLDEST_FRAME_SECONDS * 2
                if is_jpeg
                else _SILENCE_SECONDS
                if is_up
                else _OPEN_SECONDS
            ):
                return "its frames come too late"
            # A JPEG needs no earlier frame, so one that is dropped need not be decoded.
            for item in [packet] if is_jpeg else _decode(stream.codec_context, packet):
                now = time.monotonic()
                taken = clock.taken(None if isinstance(item, av.Packet) else item.time, now)
                self._hand_over(item, taken)
                if now - taken <= OLDEST_FRAME_SECONDS:
                    if not is_up:
                        metrics.CAMERA_UP.set(1)
                        log.info("camera connected", extra={"camera": self.name})
                    last_in_time, is_up, self._failures = now, True, 0
        return "the stream ended"

    def _hand_over(self, item: _Item, taken: float) -> None:
        metrics.FRAMES.inc()
        with self._arrival:
            if self._newest:
                metrics.DROPPED_FRAMES.inc()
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


def _decode(decoder: av.CodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    assert isinstance(decoder, av.VideoCodecContext)
    with contextlib.suppress(av.FFmpegError):
        return decoder.decode(packet)
    metrics.DROPPED_FRAMES.inc()
    return []


def open_source(source: str, rotation: int = 0, ca: Path | None = None) -> VideoFile | Camera:
    """A URL, a webcam's device or number, or a file. `ca` vouches for a camera that uses TLS."""
    if "://" in source:
        url = parse_url(source, "The camera's URL", ("rtsp", "rtsps", "http", "https"))
        if url.username and not url.password and (password := secret("FACEWARD_CAMERA_PASSWORD")):
            login = f"{url.username}:{quote(os.fsencode(password), safe='')}"
            url = url._replace(netloc=f"{login}@{url.netloc.rpartition('@')[2]}")
        if ca:
            read_file(ca)
        authorities = str(ca or ssl.get_default_verify_paths().cafile or "")
        tls = {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})
        return Camera(origin(url), url.geturl(), None, _OPTIONS | tls, rotation)
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return Camera(source, source, _WEBCAM_FORMAT, {}, rotation)
    if source.isdecimal() and not Path(source).exists():
        device = f"/dev/video{source}" if _WEBCAM_FORMAT == "v4l2" else source
        return Camera(device, device, _WEBCAM_FORMAT, {}, rotation)
    return VideoFile(Path(source), rotation)
