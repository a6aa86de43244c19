"""Which faces are at the door, and whether anything moves there."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from faceward.arrays import Pixels
from faceward.vision.yunet import Detection
from faceward.watch.frame import CameraFrame
from faceward.watch.metrics import DoorMetrics

_SAMPLE_SIDE, _LIGHT_SAMPLE_SIDE = 160, 64
_CELL_SIDE = 3  # in samples, whose mean evens out the sensor's noise
_CHANGE = 8  # of a cell's brightness, from 255


@dataclass(frozen=True, slots=True)
class Zone:
    """A least face width in pixels, and a rectangle in shares of the picture's size."""

    min_face: int
    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    def holds(self, face: Detection, frame: CameraFrame, slack: float = 0) -> bool:
        """Whether it is large enough and its centre is inside, give or take `slack` faces."""
        return self.refusal(face, frame, slack) is None

    def refusal(self, face: Detection, frame: CameraFrame, slack: float = 0) -> str | None:
        (width, height), margin = frame.size, slack * face.width
        if not (
            self.left * width - margin <= face.centre.real <= self.right * width + margin
            and self.top * height - margin <= face.centre.imag <= self.bottom * height + margin
        ):
            return "outside_zone"
        return "too_small" if face.width + margin < self.min_face else None


def is_unlit(frame: CameraFrame, before: CameraFrame) -> bool:
    """Whether a light has just gone out. Some infrared lamps light only every other frame."""
    step = max(frame.size) // _LIGHT_SAMPLE_SIDE or 1
    new, old = (each.sample(step).astype(np.int16) for each in (frame, before))
    if new.shape != old.shape:
        return False
    # Someone who moves makes as much of the picture lighter as darker.
    darker, lighter = (np.mean(1.4 * a + _CHANGE < b) for a, b in ((new, old), (old, new)))
    return bool(darker > 0.003 + 4 * lighter)


class MotionDetector:
    """Costs a small share of decoding a frame, so that an empty scene costs little more."""

    def __init__(self, zone: Zone, metrics: DoorMetrics) -> None:
        self._metrics = metrics
        self._zone = zone
        self._sample: Pixels = np.zeros((0, 0), np.uint8)
        self._cells = self._reference = np.zeros((0, 0), np.int16)
        self._changed = np.ones((1, 1), bool)
        self.last_change = math.inf

    def has_moved(self, frame: CameraFrame) -> bool:
        """Whether the zone differs from how it was at the last call of `settle`."""
        sample = frame.sample(max(frame.size) // _SAMPLE_SIDE or 1)
        if not np.array_equal(sample, self._sample):  # A working sensor always has some noise.
            self._metrics.last_change.set_to_current_time()
            self._sample, self.last_change = sample, frame.time
            self._cells = np.asarray(Image.fromarray(sample).reduce(_CELL_SIDE), np.int16)
        if self._cells.shape == self._reference.shape:
            self._changed = abs(self._cells - self._reference) > _CHANGE
        else:
            self._changed = np.ones(self._cells.shape, bool)
        zone, (height, width) = self._zone, self._changed.shape
        rows = slice(int(zone.top * height), int(zone.bottom * height) + 1)
        columns = slice(int(zone.left * width), int(zone.right * width) + 1)
        return bool(self._changed[rows, columns].any())

    def settle(self) -> list[float]:
        """Returns where the picture has changed, in or out of the zone, as shares of its width."""
        self._reference = self._cells
        columns = np.flatnonzero(self._changed.any(axis=0))
        shares: list[float] = ((columns + 0.5) / self._changed.shape[1]).tolist()
        return shares
