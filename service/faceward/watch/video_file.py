"""A recording as a source of frames. It gives every one, as fast as they are taken."""

from collections.abc import Generator, Iterator
from pathlib import Path

import av

from faceward.errors import FacewardError, Reason
from faceward.watch.frame import CameraFrame, declared_pixel_shape, decode
from faceward.watch.metrics import DoorMetrics


class VideoFile:
    has_failed = False  # It raises its failures.

    def __init__(
        self, path: Path, rotation: int, metrics: DoorMetrics, pixel_shape: float | None = None
    ) -> None:
        self._pixel_shape = pixel_shape
        self._metrics = metrics
        self._rotation = rotation
        # What was meant as a camera's address may hold a password.
        self.name = "The source" if set("@?=") & set(str(path)) else str(path)
        try:
            self._container = av.open(f"file:{path}", metadata_errors="ignore")
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror or "") from None
        if not self._container.streams.video:
            raise self._unreadable("It has no pictures")

    def expect_someone(self) -> None:
        """None of its frames is late."""

    def frames(self) -> Generator[CameraFrame]:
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
                self._metrics.frames.inc()
                shape = self._pixel_shape or declared_pixel_shape(stream)
                yield CameraFrame(picture, seconds, self._rotation, shape)
        if seconds < 0:
            raise self._unreadable("None of its frames can be decoded")

    def _pictures(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._container.streams.video[0]):
                yield from decode(packet.stream.codec_context, packet, self._metrics)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror or "") from None

    def _unreadable(self, cause: str) -> FacewardError:
        return FacewardError(
            Reason.UNREADABLE_FILE,
            f"{self.name} cannot be read as a video: {cause}. A camera is named as "
            "rtsp://HOST/PATH, http://HOST/PATH or /dev/video0.",
        )
