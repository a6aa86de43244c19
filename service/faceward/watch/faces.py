"""Finds a frame's faces in a small copy of it, and looks closely at one only when asked."""

import math
import threading
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from PIL import Image

from faceward.arrays import Pixels, Vector
from faceward.inference.store import YUNET, ModelStore
from faceward.inference.weights import read_steps
from faceward.process import hardware
from faceward.spaces.neural.sface import SFace
from faceward.vision import quality
from faceward.vision.align import CROP_SIDE, Similarity, fit, scaling, warp
from faceward.vision.detector import SURE_SCORE
from faceward.vision.yunet import Detection, YuNet
from faceward.watch.frame import CameraFrame

_CLEAR_SCORE = 0.85
_CLEAR_DEGREES = 45  # of yaw
_SCANNED_WIDTH = 12  # of the smallest face wanted, in the small copy
_LEAST_SCAN_SIDE = 128
_STRIP_MARGIN = 12
_WINDOW_SIDE = 96
_WINDOW_FACES = 1.7  # the window's side in sizes of the face
_THUMBNAIL_SIDE = 12
_MOST_GAIN = 8


class FaceFinder:
    """Any number of doors can use it at once."""

    def __init__(self, models: ModelStore) -> None:
        self._steps = read_steps(models.path(YUNET))
        self._compiling = threading.Lock()
        # Each scan at the same time takes a copy of its network, and only a core can run one.
        self._scanning = threading.Semaphore(hardware.cores())
        self._scanners: dict[tuple[int, int], list[YuNet]] = {}
        self._window = YuNet(self._steps, (_WINDOW_SIDE, _WINDOW_SIDE), copies=1)
        self._embedder = SFace(models)
        # Compiles every kernel now, so that the first person does not wait for that.
        crop = warp(np.zeros((CROP_SIDE, CROP_SIDE, 4), np.uint8), scaling(2), CROP_SIDE)
        self._window(crop[:_WINDOW_SIDE, :_WINDOW_SIDE])
        quality.light(crop)

    def find(
        self, frame: CameraFrame, min_face: int, left: float = 0, right: float = 1
    ) -> list["FoundFace"]:
        """All faces, faint ones too, in a strip that reaches at least from `left` to `right`.

        Those are shares of the frame's width.
        """
        factor = _shrinking(frame, min_face)
        width, height = (round(side / factor) for side in frame.size)
        needed = min(width, (right - left) * width + 2 * _STRIP_MARGIN)
        scanner = next(each for each in self._scanners_for(width, height) if each.size[0] >= needed)
        span = min(width, scanner.size[0])
        start = min(max(round(((left + right) * width - span) / 2), 0), width - span)
        canvas = np.zeros((*scanner.size[::-1], 3), np.uint8)
        canvas[:height, :span] = frame.shrunk(width, height)[:, start : start + span]
        found = self._scan(scanner, canvas)
        boxes = [each.placed(Similarity(start, 1).then(scaling(factor))) for each in found]
        return [
            FoundFace(
                self, frame, box, [b for b in boxes if b is not box], _thumbnail(canvas, each)
            )
            for box, each in zip(boxes, found, strict=True)
        ]

    def find_smaller(self, frame: CameraFrame, min_face: int) -> list[Detection]:
        """Faces down to about half of `min_face`, which `find` misses, at four times its cost.

        It scans overlapping quarters, so that it needs no network of another size.
        """
        coarse = _shrinking(frame, min_face)
        scanner = self._scanners_for(*(round(side / coarse) for side in frame.size))[-1]
        columns, rows = scanner.size
        reach = np.subtract((2 * columns, 2 * rows), 2 * _STRIP_MARGIN)
        factor = max(1.0, float(np.divide(frame.size, reach).max()))
        width, height = (round(side / factor) for side in frame.size)
        picture, faces = frame.shrunk(width, height), list[Detection]()
        for left, top in product({0, max(0, width - columns)}, {0, max(0, height - rows)}):
            quarter = picture[top : top + rows, left : left + columns]
            canvas = np.zeros((rows, columns, 3), np.uint8)
            canvas[: quarter.shape[0], : quarter.shape[1]] = quarter
            placement = Similarity(complex(left, top), 1).then(scaling(factor))
            faces += [face.placed(placement) for face in self._scan(scanner, canvas)]
        faces.sort(key=lambda face: -face.score)
        return [face for n, face in enumerate(faces) if not any(map(face.overlaps, faces[:n]))]

    def _scan(self, scanner: YuNet, canvas: Pixels) -> list[Detection]:
        with self._scanning:
            return scanner(_brightened(canvas))

    def _scanners_for(self, width: int, height: int) -> list[YuNet]:
        """For strips of a third, two thirds and all of the width. YuNet takes multiples of 32."""
        if (width, height) not in self._scanners:
            rows = 32 * math.ceil(height / 32)
            columns = sorted({32 * math.ceil(width * thirds / 96) for thirds in (1, 2, 3)})
            with self._compiling:
                if (width, height) not in self._scanners:
                    made = [YuNet(self._steps, (each, rows), 1) for each in columns]
                    self._scanners[width, height] = made
        return self._scanners[width, height]

    def look_closely(self, frame: CameraFrame, box: Detection) -> "CloseUp | None":
        """None if there is no face after all."""
        step = _WINDOW_FACES * math.sqrt(box.area) / _WINDOW_SIDE
        middle = (_WINDOW_SIDE - 1) * (0.5 + 0.5j)
        window = Similarity(box.centre - step * middle, step)
        found = self._window(_brightened(warp(frame.pixels, window, _WINDOW_SIDE)))
        # Off the middle, it is a neighbour's face.
        face = next((f for f in found if abs(f.centre - middle) < _WINDOW_SIDE / 4), None)
        if face is None or face.score < SURE_SCORE:
            return None
        face = face.placed(window)
        return CloseUp(face, warp(frame.pixels, fit(face.landmarks), CROP_SIDE))

    def embed(self, crop: Pixels) -> Vector:
        vector: Vector = self._embedder.project([crop]).vectors[0]
        return vector


@dataclass(frozen=True, slots=True)
class CloseUp:
    box: Detection  # exact, in the frame's pixels
    crop: Pixels


@dataclass(eq=False)
class FoundFace:
    """One face in one frame. What is costly to know of it is worked out on first use."""

    finder: FaceFinder
    frame: CameraFrame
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


def _shrinking(frame: CameraFrame, min_face: int) -> float:
    return max(1, min(min_face / _SCANNED_WIDTH, min(frame.size) / _LEAST_SCAN_SIDE))


def _brightened(pictures: Pixels) -> Pixels:
    """YuNet sees no face in the dark, where the server may still, or can say what is wrong."""
    gain = min(_MOST_GAIN, 255 // max(1, int(pictures.max())))
    return pictures * np.uint8(gain) if gain > 1 else pictures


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
