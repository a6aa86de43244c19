"""One connection to a camera, which a thread of its own reads."""

import contextlib
import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from faceward.watch.cameras.address import CameraAddress
from faceward.watch.cameras.faults import cause_of
from faceward.watch.cameras.timeline import CameraTraits, Timeline
from faceward.watch.frame import OLDEST_FRAME_SECONDS, declared_pixel_shape, decode
from faceward.watch.metrics import DoorMetrics

SILENCE_SECONDS = 4.0
_OPEN_SECONDS = 10.0
_KEY_FRAME_SECONDS = 120.0
_POLL_SECONDS = 0.005
_RELEASE_PAUSES = (0.1, 0.2, 0.4, 0.8)
_JPEG_STREAMS = ("mpjpeg", "mjpeg", "jpeg_pipe", "image2")  # whose stamps FFmpeg makes up
_BACKLOG_SECONDS, _LONGEST_JPEG_SECONDS = 0.25, 0.5


class Picture(NamedTuple):
    content: "av.VideoFrame | av.Packet[Any]"  # A JPEG is decoded only if it is looked at.
    arrival: float
    delay: float  # the longest that it can have waited before that
    likely_delay: float
    pixel_shape: float


class Connection:
    """It changes only under the lock of `news`, which it notifies of each picture and of its end.

    With `after`, it first waits for that connection to close, as some cameras serve only one.
    While it `is_spare` it decodes no video, but keeps the packets since the last key frame. Frames
    may be late for want of CPU, and a second decoder would make that worse.
    """

    def __init__(
        self,
        address: CameraAddress,
        traits: CameraTraits,
        news: threading.Condition,
        metrics: DoorMetrics,
        after: "Connection | None" = None,
        is_spare: bool = False,
    ) -> None:
        self.is_spare = is_spare
        self.timeline = Timeline(traits, time.monotonic())
        self.pictures = 0  # since the last was taken
        self.newest: Picture | None = None
        self.problem = ""  # why it has ended, once it has
        self.clock = self.timeline.clock
        self._address, self._news, self._metrics = address, news, metrics
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, args=[after], name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True

    def _run(self, after: "Connection | None") -> None:
        pauses = _RELEASE_PAUSES if after else ()
        if after:
            after._thread.join(SILENCE_SECONDS)
            del after  # or each connection would keep all earlier ones
        try:
            with self._open_once_free(pauses) as container:
                problem = self._read(container, time.monotonic() - self.timeline.began)
        except Exception as error:
            problem = cause_of(error, self._address)
        with self._news:
            self.problem = problem
            self._news.notify()

    def _open_once_free(self, pauses: tuple[float, ...]) -> InputContainer:
        """A camera that serves only one refuses the next until it notices that the last is gone."""
        for pause in pauses:
            try:
                return self._open()
            except av.ExitError:  # It has had its time.
                raise
            except (av.FFmpegError, OSError):
                time.sleep(pause)
        return self._open()

    def _open(self) -> InputContainer:
        address, self.timeline.began = self._address, time.monotonic()

        def opened(form: str | None) -> InputContainer:
            return av.open(
                address.url,
                format=form,
                options=address.options | ({"probesize": "32"} if form == "mjpeg" else {}),
                timeout=(_OPEN_SECONDS, SILENCE_SECONDS),
                metadata_errors="ignore",
            )

        try:
            return opened(address.format)
        except av.InvalidDataError:
            if address.format or not address.url.startswith("http"):
                raise
        # Some cameras send the boundary after each part. This reader looks only for JPEGs.
        with contextlib.suppress(av.FFmpegError), contextlib.ExitStack() as stack:
            container = stack.enter_context(opened("mjpeg"))
            if container.streams.video[0].width:
                address.format = "mjpeg"
                stack.pop_all()
                return container
        raise OSError(0, "what it sends is no video. Check the path in its URL")

    def _read(self, container: InputContainer, opening_seconds: float) -> str:
        """Hands over pictures, and in the end says what stopped them."""
        if not container.streams.video:
            return "it sends no pictures"
        if (container.duration or 0) > av.time_base:
            return "it sends a recording, which can only be watched as a file"
        stream = container.streams.video[0]
        is_jpeg = container.format.name in _JPEG_STREAMS
        stream.codec_context.thread_count = 1
        decoded = time.monotonic()
        kept: list[av.Packet[Any]] = []
        incoming = packets(container)
        if is_jpeg and opening_seconds > OLDEST_FRAME_SECONDS and not _skip_backlog(incoming):
            return "its pictures come too slowly to be new. Lower their size, or raise their rate"
        for packet in incoming:
            if self._is_closed:
                break
            arrival, stamp = time.monotonic(), packet.pts if packet.dts is None else packet.dts
            seconds = None if stamp is None else float(stamp * packet.time_base)
            checksum, clock = zlib.crc32(memoryview(packet)), self.clock
            with self._news:
                if is_jpeg:
                    self.timeline.add_jpeg(checksum, arrival)
                else:
                    self.timeline.add(checksum, seconds, arrival, is_key=packet.is_keyframe)
            kept = [packet] if is_jpeg or packet.is_keyframe else [*kept, packet]
            if is_jpeg or not self.is_spare:
                if content := packet if is_jpeg else self._last_picture(stream, kept):
                    decoded, shape = arrival, declared_pixel_shape(stream)
                    with self._news:
                        self.newest = Picture(
                            content, arrival, clock.delay, clock.likely_delay, shape
                        )
                        self.pictures += 1
                        self._news.notify()
                kept = []
            if arrival - decoded > _KEY_FRAME_SECONDS:
                return f"it has sent no key frame for {_KEY_FRAME_SECONDS:.0f} s"
        return "the stream ended"

    def _last_picture(
        self, stream: av.VideoStream, kept: list["av.Packet[Any]"]
    ) -> av.VideoFrame | None:
        last = None
        for packet in kept:
            for picture in decode(stream.codec_context, packet, self._metrics):
                last = picture
        return last


def _skip_backlog(incoming: Iterator["av.Packet[Any]"]) -> bool:
    """After a slow start the first pictures may be old. Returns whether the next ones came quickly.

    Then the camera was slow to answer, or the link had stalled. Otherwise the link is too slow for
    even a new connection to bring a new picture.
    """
    start = time.monotonic()
    for _ in incoming:
        if (seconds := time.monotonic() - start) > _BACKLOG_SECONDS:
            return seconds < _BACKLOG_SECONDS + _LONGEST_JPEG_SECONDS
    return True


def packets(container: InputContainer) -> Iterator["av.Packet[Any]"]:
    """Those of its first video stream. A webcam on macOS says "try again" between two."""
    last = time.monotonic()
    while True:
        try:
            for packet in container.demux(container.streams.video[0]):
                if packet.size:  # An empty one would tell the decoder that the stream has ended.
                    yield packet
                    last = time.monotonic()
            return
        except BlockingIOError:
            if time.monotonic() - last > SILENCE_SECONDS:
                raise TimeoutError(0, "it sends nothing") from None
            time.sleep(_POLL_SECONDS)
