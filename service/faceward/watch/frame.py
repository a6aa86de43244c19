"""One picture of a video, converted only as far as it is looked at."""

import contextlib
from functools import cached_property
from typing import Any

import numpy as np
from av import CodecContext, FFmpegError, Packet, VideoCodecContext, VideoFrame
from av.video.reformatter import VideoReformatter

from faceward.arrays import Pixels
from faceward.watch import metrics

# A scaler takes long to set up, so there is one for each use. Only one thread may use them.
_SHRINKER, _CONVERTER = VideoReformatter(), VideoReformatter()
_BRIGHTNESS_FIRST = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuvj444p", "nv12", "gray")


class CameraFrame:
    """All sizes and positions are those of the upright picture."""

    def __init__(self, picture: VideoFrame, time: float, rotation: int = 0) -> None:
        """`time` is in seconds of the source's clock, and `rotation` in degrees clockwise."""
        self.time = time
        self._picture = picture
        self._turns = round((picture.rotation - rotation) / 90) % 4
        self.size = self._turned(picture.width, picture.height)

    def sample(self, step: int) -> Pixels:
        """The brightness of every `step`th pixel of every `step`th row."""
        picture = self._picture
        if picture.format.name not in _BRIGHTNESS_FIRST:
            return self.pixels[::step, ::step, 1].copy()
        plane = picture.planes[0]
        rows = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)
        return np.rot90(rows[: picture.height : step, : picture.width : step], self._turns).copy()

    def shrunk(self, width: int, height: int) -> Pixels:
        return self._convert(_SHRINKER, (width, height), "rgb24", "FAST_BILINEAR")

    @cached_property
    def pixels(self) -> Pixels:
        """(height, width, 4): red, green, blue and an unused fourth."""
        return np.ascontiguousarray(self._convert(_CONVERTER, self.size, "rgba", "BILINEAR"))

    def _convert(
        self, scaler: VideoReformatter, size: tuple[int, int], layout: str, method: str
    ) -> Pixels:
        width, height = self._turned(*size)
        scaled = scaler.reformat(
            self._picture, width, height, layout, interpolation=method, threads=1
        )
        return np.rot90(np.asarray(scaled.to_ndarray(), np.uint8), self._turns)

    def _turned(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._turns % 2 else (width, height)


def decode(decoder: CodecContext, packet: "Packet[Any]") -> list[VideoFrame]:
    """A damaged packet gives no pictures."""
    assert isinstance(decoder, VideoCodecContext)
    with contextlib.suppress(FFmpegError):
        return decoder.decode(packet)
    metrics.DROPPED_FRAMES.inc()
    return []
