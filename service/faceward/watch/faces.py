"""Finds a frame's faces in a small copy of it, and looks closely at one only when asked."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from faceward.arrays import Pixels, Vector
from faceward.inference.store import YUNET, ModelStore
from faceward.inference.weights import read_steps
from faceward.spaces.neural.sface import SFace
from faceward.vision import quality
from faceward.vision.align import CROP_SIDE, Similarity, fit, scaling, warp
from faceward.vision.yunet import Detection, YuNet
from faceward.watch.frame import Frame

SURE_SCORE = 0.6
_CLEAR_SCORE = 0.85
_CLEAR_DEGREES = 45  # of yaw
_SCANNED_WIDTH = 12  # of the smallest face wanted, in the small copy
_LEAST_SCAN_SIDE = 128
_WINDOW_SIDE = 96
_WINDOW_FACES = 1.7  # the window's side in sizes of the face
_THUMBNAIL_SIDE = 12


class FaceFinder:
    def __init__(self, models: ModelStore, min_face: int) -> None:
        self._steps = read_steps(models.path(YUNET))
        self._min_face = min_face
        self._scanners: dict[tuple[int, int], YuNet] = {}
        self._window = YuNet(self._steps, 1, (_WINDOW_SIDE, _WINDOW_SIDE), copies=1)
        self._embedder = SFace(models)

    def find(self, frame: Frame) -> list["Face"]:
        """All faces, faint ones too."""
        factor = max(1, min(self._min_face / _SCANNED_WIDTH, min(frame.size) / _LEAST_SCAN_SIDE))
        width, height = (round(side / factor) for side in frame.size)
        size = -(-width // 32) * 32, -(-height // 32) * 32
        if size not in self._scanners:
            self._scanners[size] = YuNet(self._steps, 1, size, copies=1)
        canvas = np.zeros((1, size[1], size[0], 3), np.uint8)
        canvas[0, :height, :width] = frame.shrunk(width, height)
        [found] = self._scanners[size](canvas)
        boxes = [each.placed(scaling(factor)) for each in found]
        return [
            Face(self, frame, box, [b for b in boxes if b is not box], _thumbnail(canvas[0], each))
            for box, each in zip(boxes, found, strict=True)
        ]

    def look_closely(self, frame: Frame, box: Detection) -> "CloseUp | None":
        """None if there is no face after all."""
        side = _WINDOW_FACES * math.sqrt(box.area)
        rectangle = frame.around(box.centre, side, side)
        image, corner = frame.cut(rectangle), complex(*rectangle[:2])
        step = side / _WINDOW_SIDE
        middle = (_WINDOW_SIDE - 1) * (0.5 + 0.5j)
        window = Similarity(box.centre - corner - step * middle, step)
        [found] = self._window(warp(image, window, _WINDOW_SIDE)[None])
        # Off the middle, it is a neighbour's face.
        face = next((f for f in found if abs(f.centre - middle) < _WINDOW_SIDE / 4), None)
        if face is None or face.score < SURE_SCORE:
            return None
        face = face.placed(window)
        crop = warp(image, fit(face.landmarks), CROP_SIDE)
        return CloseUp(face.placed(Similarity(corner, 1)), crop)

    def embed(self, crop: Pixels) -> Vector:
        vector: Vector = self._embedder.project([crop]).vectors[0]
        return vector


@dataclass(frozen=True, slots=True)
class CloseUp:
    box: Detection  # exact, in the frame's pixels
    crop: Pixels


@dataclass(eq=False)
class Face:
    """One face in one frame. What is costly to know of it is worked out on first use."""

    finder: FaceFinder
    frame: Frame
    box: Detection  # rough, in the frame's pixels
    others: list[Detection]  # the frame's other faces
    thumbnail: Vector  # the dot product of two is their correlation

    @cached_property
    def close_up(self) -> CloseUp | None:
        return self.finder.look_closely(self.frame, self.box)

    @cached_property
    def embedding(self) -> Vector | None:
        """It only tells people in view from each other, and never leaves the process."""
        return self.finder.embed(self.close_up.crop) if self.close_up else None

    @property
    def is_crowded(self) -> bool:
        """Whether another person's head or shoulder may hide a part of it."""
        return any(
            other.score >= SURE_SCORE
            and abs(other.centre - self.box.centre) < 1.5 * other.width + self.box.width / 2
            for other in self.others
        )

    @property
    def is_whole(self) -> bool:
        """Whether it has come past the picture's edge."""
        box = self.close_up.box if self.close_up else self.box
        (width, height), x, y = self.frame.size, box.centre.real, box.centre.imag
        return min(x, width - x) > 0.55 * box.width and min(y, height - y) > 0.4 * box.height

    @cached_property
    def is_clear(self) -> bool:
        """Whether it is whole, faces the camera, and would pass the server's checks of quality."""
        if self.close_up is None or self.close_up.box.score < _CLEAR_SCORE or not self.is_whole:
            return False
        _, refusal = quality.judge(self._measures, enrolling=False)
        return refusal is None and abs(self._measures["yaw"]) < _CLEAR_DEGREES

    @cached_property
    def quality(self) -> float:
        """From 0 to 1, to choose between frames of one face."""
        if self.close_up is None:
            return 0
        box, measures = self.close_up.box, self._measures
        size = min(1, box.width / CROP_SIDE)
        frontal = math.cos(math.radians(measures["yaw"])) * math.cos(
            math.radians(measures["pitch"])
        )
        doubts = (not self.is_clear) + self.is_crowded
        return box.score * size * frontal * 0.7**doubts

    @cached_property
    def _measures(self) -> dict[str, float]:
        assert self.close_up
        return quality.light(self.close_up.crop) | quality.pose(self.close_up.box)


def _thumbnail(scan: Pixels, face: Detection) -> Vector:
    half = complex(face.width, face.height) / 2
    start, end = face.centre - half, face.centre + half
    left, top = max(0, round(start.real)), max(0, round(start.imag))
    green = scan[top : round(end.imag) + 1, left : round(end.real) + 1, 1]
    if not green.size:
        return np.zeros(_THUMBNAIL_SIDE**2, np.float32)
    small = Image.fromarray(green).resize((_THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)
    values = np.asarray(small, np.float32).ravel()
    values = values - values.mean()
    return np.asarray(values / (np.linalg.norm(values) or 1), np.float32)
