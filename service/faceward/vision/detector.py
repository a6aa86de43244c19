"""Finds faces with as few pixels as will do, then looks closely at one of them."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from faceward.inference.runtime import READY_COPIES
from faceward.inference.weights import read_steps
from faceward.vision.align import CROP_SIDE, Similarity, fit, rgb, scaling, warp
from faceward.vision.yunet import Detection, YuNet

GLANCES = ((128, 128), (160, 128))
SEARCHES = ((320, 256), (512, 288), (512, 512))
"""The (width, height) of each network, by cost. A picture goes to the first that holds it."""

CLEAR_SIDE = 18
"""A face this large in a glance ends the search: one that could rival it is in view as well."""

SURE_SCORE = 0.6
UPRIGHT_SCORE = 0.9
"""YuNet also fires on a face that is tilted or upside down, below this and with wrong landmarks."""

WINDOW_SIDE = 96
_WINDOW = scaling(CROP_SIDE / WINDOW_SIDE)
_WINDOW_MIDDLE = (WINDOW_SIDE - 1) * (0.5 + 0.5j)
_FACE_SIDE = 78  # in a window: the square root of a face's area
_SETTLED_DEGREES = (5, 2, 2, 2)  # of roll, after each look; most faces need only the first
_MIRRORED_ORDER = [1, 0, 2, 4, 3]
_HIDDEN_SCORE = 0.5  # Three more looks are three more chances to take clutter for a face.
_LIFT_SHADOWS = [min(255, 6 * level) for level in range(256)]


class Detector:
    def __init__(self, path: Path) -> None:
        steps = read_steps(path)
        self._glances = [YuNet(steps, 1, size, READY_COPIES) for size in GLANCES]
        self._searches = [YuNet(steps, 1, size, copies=1) for size in SEARCHES]
        self._window = YuNet(steps, 2, (WINDOW_SIDE, WINDOW_SIDE), READY_COPIES)

    def find(self, image: Image.Image) -> list[Detection]:
        """All faces, faint ones too, with rough landmarks."""
        small, factor = _shrink(image, GLANCES[-1])
        faces = _scan(small, factor, self._glances)
        clear = (CLEAR_SIDE * factor) ** 2
        if factor > 1 and not any(f.score >= SURE_SCORE and f.area >= clear for f in faces):
            faces = _merge(_scan(*_shrink(image, SEARCHES[-1]), self._searches), faces)
        if not any(_in_front(face, image) for face in faces):
            # These may be bystanders, behind somebody whose face is hard to see.
            for hidden in self._look_harder(small, factor):
                faces = _merge(faces, [face for face in hidden if face.score >= _HIDDEN_SCORE])
        return faces

    def _look_harder(self, small: Image.Image, factor: int) -> Iterator[list[Detection]]:
        """Faces against the light, then faces tilted far to either side."""
        yield _scan(small.point(_LIFT_SHADOWS * len(small.getbands())), factor, self._glances)
        square = self._glances[0]
        side = square.size[0]
        for roll in (-math.pi / 3, math.pi / 3):
            step = cmath.rect(max(small.size) / side, roll)
            frame = Similarity(complex(*small.size) / 2 - step * complex(side, side) / 2, step)
            [faces] = square(warp(small, frame, side)[None])
            yield [face.placed(frame.then(scaling(factor))) for face in faces]

    def refine(self, image: Image.Image, face: Detection) -> Detection:
        """The face with the landmarks and the score of a close, upright look at it."""
        frame = _WINDOW.then(fit(face.landmarks))
        seen = self._look(image, face, frame)
        if seen.score < UPRIGHT_SCORE:
            looks = [(seen, frame), *((self._look(image, face, f), f) for f in _all_rolls(face))]
            seen, frame = max(looks, key=lambda look: look[0].score)
        # A look finds only a part of the roll that is left, so a large one takes several.
        for settled in _SETTLED_DEGREES:
            better = _WINDOW.then(fit(seen.landmarks))
            if abs(cmath.phase(better.step / frame.step)) < math.radians(settled):
                break
            seen, frame = self._look(image, seen, better), better
        return seen

    def _look(self, image: Image.Image, face: Detection, frame: Similarity) -> Detection:
        """Takes the mean of what the window and its mirror image show."""
        window = warp(image, frame, WINDOW_SIDE)
        plain, mirrored = self._window(np.stack([window, window[:, ::-1]]))
        views = plain[:1] + [_unmirror(each) for each in mirrored[:1]]
        # Off the middle, it is a neighbour's face.
        views = [view for view in views if abs(view.centre - _WINDOW_MIDDLE) < WINDOW_SIDE / 4]
        if not views:
            return replace(face, score=0.0)
        landmarks = frame.origin + frame.step * np.mean([view.landmarks for view in views], axis=0)
        return replace(face, landmarks=landmarks, score=sum(view.score for view in views) / 2)


def _shrink(image: Image.Image, size: tuple[int, int]) -> tuple[Image.Image, int]:
    """A copy that fits the size, and the whole factor by which it is smaller."""
    factor = math.ceil(max(image.width / size[0], image.height / size[1]))
    return image.reduce(factor), factor


def _scan(small: Image.Image, factor: int, networks: Sequence[YuNet]) -> list[Detection]:
    width, height = small.size
    network = next(each for each in networks if width <= each.size[0] and height <= each.size[1])
    canvas = np.zeros((1, *network.size[::-1], 3), np.uint8)
    # In the middle, which gives a face that fills the picture a margin.
    left, top = (network.size[0] - width) // 2, (network.size[1] - height) // 2
    canvas[0, top : top + height, left : left + width] = rgb(small)
    frame = Similarity(-complex(left, top), 1).then(scaling(factor))
    return [face.placed(frame) for face in network(canvas)[0]]


def _merge(faces: list[Detection], more: list[Detection]) -> list[Detection]:
    return faces + [face for face in more if not any(map(face.overlaps, faces))]


def _in_front(face: Detection, image: Image.Image) -> bool:
    central = abs(face.centre - complex(*image.size) / 2) < face.width
    return face.score >= SURE_SCORE and central and face.height > min(image.size) / 5


def _all_rolls(face: Detection) -> list[Similarity]:
    """Windows on the face's box, an eighth of a turn apart."""
    steps = (cmath.rect(math.sqrt(face.area) / _FACE_SIDE, k * math.pi / 4) for k in range(8))
    return [Similarity(face.centre - step * _WINDOW_MIDDLE, step) for step in steps]


def _unmirror(face: Detection) -> Detection:
    edge = WINDOW_SIDE - 1
    landmarks = edge - face.landmarks[_MIRRORED_ORDER].conj()
    return replace(face, centre=edge - face.centre.conjugate(), landmarks=landmarks)
