"""Finds faces with as few pixels as will do, then looks closely at one of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from faceward.vision.align import CROP_SIDE, Frame, fit, rgb, scaling, warp
from faceward.vision.runtime import READY_COPIES
from faceward.vision.weights import read_steps
from faceward.vision.yunet import Face, YuNet

GLANCES = ((128, 128), (160, 128))
SEARCHES = ((320, 256), (512, 288), (512, 512))
"""The (width, height) of each network, by cost. A picture goes to the first that holds it."""

CLEAR_SIDE = 18
"""A face this large in a glance ends the search: one that could rival it is in view as well."""

SURE_SCORE = 0.6

WINDOW_SIDE = 96
_WINDOW = scaling(CROP_SIDE / WINDOW_SIDE)
_MIRRORED_ORDER = [1, 0, 2, 4, 3]


class Detector:
    def __init__(self, path: Path) -> None:
        steps = read_steps(path)
        self._glances = [YuNet(steps, 1, size, READY_COPIES) for size in GLANCES]
        self._searches = [YuNet(steps, 1, size, copies=1) for size in SEARCHES]
        self._window = YuNet(steps, 2, (WINDOW_SIDE, WINDOW_SIDE), READY_COPIES)

    def find(self, image: Image.Image) -> list[Face]:
        """All faces, faint ones too."""
        faces, factor = _scan(image, self._glances)
        clear = (CLEAR_SIDE * factor) ** 2
        if factor == 1 or any(face.score >= SURE_SCORE and face.area >= clear for face in faces):
            return faces
        # A large blurred face may show in the glance alone, so the two lists are merged.
        found, _ = _scan(image, self._searches)
        return found + [face for face in faces if not any(map(face.overlaps, found))]

    def refine(self, image: Image.Image, face: Face) -> Face:
        """Finds the landmarks again on the upright crop and its mirror image, and takes the mean."""
        frame = _WINDOW.then(fit(face.landmarks))
        window = warp(image, frame, WINDOW_SIDE)
        plain, mirrored = self._window(np.stack([window, window[:, ::-1]]))
        middle = WINDOW_SIDE * (0.5 + 0.5j)
        views = plain[:1] + [_unmirror(each) for each in mirrored[:1]]
        views = [view for view in views if abs(view.centre - middle) < WINDOW_SIDE / 4]
        if not views:
            return face
        landmarks = sum(view.landmarks for view in views) / len(views)
        score = max(face.score, *(view.score for view in views))
        return replace(face, landmarks=frame.origin + frame.step * landmarks, score=score)


def _scan(image: Image.Image, networks: Sequence[YuNet]) -> tuple[list[Face], int]:
    """The faces in a copy that is smaller by a whole factor, and that factor."""
    factor = math.ceil(max(np.divide(image.size, networks[-1].size)))
    small = rgb(image.reduce(factor))
    height, width, _ = small.shape
    network = next(each for each in networks if width <= each.size[0] and height <= each.size[1])
    canvas = np.zeros((1, *network.size[::-1], 3), np.uint8)
    # In the middle, which gives a face that fills the picture a margin.
    left, top = (network.size[0] - width) // 2, (network.size[1] - height) // 2
    canvas[0, top : top + height, left : left + width] = small
    frame = Frame(-complex(left, top), 1).then(scaling(factor))
    return [face.placed(frame) for face in network(canvas)[0]], factor


def _unmirror(face: Face) -> Face:
    edge = WINDOW_SIDE - 1
    landmarks = edge - face.landmarks[_MIRRORED_ORDER].conj()
    return replace(face, centre=edge - face.centre.conjugate(), landmarks=landmarks)
