"""One picture of a video, converted only as far as it is looked at."""

import contextlib
import threading
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from av import CodecContext, FFmpegError, Packet, VideoCodecContext, VideoFrame, VideoStream
from av.video.reformatter import VideoReformatter

from faceward.arrays import Pixels
from faceward.watch.metrics import DoorMetrics

OLDEST_FRAME_SECONDS = 1.0
"""No decision rests on a frame that may have waited longer."""

# By their numbers in H.273. FFmpeg converts no others, such as YCgCo, and no camera films in them.
_COLOUR_SPACES, _UNSPECIFIED = (0, 1, 2, 4, 5, 6, 7, 9), 2
_BRIGHTNESS_FIRST = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuvj444p", "nv12", "gray")


class _Scalers(threading.local):
    """A scaler takes long to set up, so each door's thread keeps one for each use."""

    def __init__(self) -> None:
        self.for_use = lru_cache(8)(lambda *_: VideoReformatter())


_SCALERS = _Scalers()


class CameraFrame:
    """All sizes and positions are those of the upright picture, in square pixels."""

    def __init__(
        self,
        picture: VideoFrame,
        time: float,
        rotation: int = 0,
        pixel_shape: float = 1,
        delay: float = 0,
    ) -> None:
        """`time` is when it came, in seconds of the source's clock, after at most `delay` seconds.

        `rotation` is in degrees clockwise, and `pixel_shape` a pixel's width to its height.
        """
        self.time = time
        self.taken = time - delay  # at the earliest
        self.may_be_late = delay > OLDEST_FRAME_SECONDS
        if picture.colorspace not in _COLOUR_SPACES:
            picture.colorspace = _UNSPECIFIED
        self._picture = picture
        self._turns = round((picture.rotation - rotation) / 90) % 4
        width, height = picture.width * max(1, pixel_shape), picture.height / min(1, pixel_shape)
        self.size = self._turned(round(width), round(height))

    def sample(self, step: int) -> Pixels:
        """The brightness of every `step`th pixel of every `step`th row."""
        picture = self._picture
        if picture.format.name not in _BRIGHTNESS_FIRST:
            return self.pixels[::step, ::step, 1].copy()
        plane = picture.planes[0]
        rows = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)
        return np.rot90(rows[: picture.height : step, : picture.width : step], self._turns).copy()

    def shrunk(self, width: int, height: int) -> Pixels:
        return self._convert((width, height), "rgb24", "FAST_BILINEAR")

    @cached_property
    def pixels(self) -> Pixels:
        """(height, width, 4): red, green, blue and an unused fourth."""
        return np.ascontiguousarray(self._convert(self.size, "rgba", "BILINEAR"))

    def _convert(self, size: tuple[int, int], layout: str, method: str) -> Pixels:
        width, height = self._turned(*size)
        scaled = _SCALERS.for_use(size, layout).reformat(
            self._picture, width, height, layout, interpolation=method, threads=1
        )
        return np.rot90(np.asarray(scaled.to_ndarray(), np.uint8), self._turns)

    def _turned(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._turns % 2 else (width, height)


def declared_pixel_shape(stream: VideoStream) -> float:
    """A pixel's width to its height. One that is beyond belief counts as square."""
    shape = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return shape if 1 / 4 <= shape <= 4 else 1


def decode(decoder: CodecContext, packet: "Packet[Any]", metrics: DoorMetrics) -> list[VideoFrame]:
    """A damaged packet gives no pictures."""
    assert isinstance(decoder, VideoCodecContext)
    with contextlib.suppress(FFmpegError):
        return decoder.decode(packet)
    metrics.dropped_frames.inc()
    return []
