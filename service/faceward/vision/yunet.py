"""The YuNet face detector (Wu, Peng and Yu, 2023), for one size of picture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.inference import runtime, x86
from faceward.inference.layers import Convolution, Layer, MaxPool, Picture, Sum
from faceward.inference.weights import Step
from faceward.process.jit import kernel
from faceward.vision.align import Points, Similarity

STRIDES = (8, 16, 32)
FAINTEST_SCORE = 0.3
"""Low, so that a blurred or turned face in front still counts against a clear one behind it."""


@dataclass(frozen=True, slots=True)
class Detection:
    centre: complex
    width: float
    height: float
    landmarks: Points  # in the order of `align.LANDMARKS`
    score: float

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlaps(self, other: "Detection") -> bool:
        """Whether the two are detections of one face."""
        return abs(self.centre - other.centre) < min(self.width, other.width) / 2

    def placed(self, frame: Similarity) -> "Detection":
        """This face of a crop, in the picture that the frame lays the crop on."""
        scale = abs(frame.step)
        return Detection(
            frame.origin + frame.step * self.centre,
            self.width * scale,
            self.height * scale,
            frame.origin + frame.step * self.landmarks,
            self.score,
        )


class YuNet:
    """The width and height are multiples of 32."""

    def __init__(self, steps: Sequence[Step], size: tuple[int, int], copies: int) -> None:
        self.size = width, height = size
        self._network: Callable[[Pixels], NDArray[np.float32]] = (
            x86.Program(_levels(steps), size, cpu)
            if (cpu := x86.chosen())
            else runtime.from_layers(_levels(steps), size, copies)
        )
        cells = [
            (complex(x, y), stride)
            for stride in STRIDES
            for y in range(0, height, stride)
            for x in range(0, width, stride)
        ]
        self._anchors, self._strides = map(np.array, zip(*cells, strict=True))

    def __call__(self, picture: Pixels) -> list[Detection]:
        """The faces of an RGB picture, the surest first."""
        [cells] = self._network(picture[None])
        points, scores = _decode(cells, self._anchors, self._strides)
        faces = []
        for index, score in enumerate(scores.tolist()):
            centre, size = points[index, :2].tolist()
            faces.append(Detection(centre, size.real, size.imag, points[index, 2:], score))
        return faces


@kernel
def _decode(
    cells: NDArray[np.float32], anchors: Points, strides: NDArray[np.int64]
) -> tuple[Points, NDArray[np.float64]]:
    """Each face's row of centre, size and landmarks, and its score.

    A cell is two logits, then (x, y) pairs for the centre, the log size and five landmarks.
    """
    points, scores, firing = np.empty((len(cells), 7), np.complex128), np.empty(len(cells)), 0
    for index, cell in enumerate(cells):
        score = 1 / math.sqrt((1 + math.exp(-cell[0])) * (1 + math.exp(-cell[1])))
        if score > FAINTEST_SCORE:
            for k in range(7):
                offset = complex(cell[2 + 2 * k], cell[3 + 2 * k])
                points[firing, k] = anchors[index] + offset * strides[index]
            points[firing, 1] = complex(math.exp(cell[4]), math.exp(cell[5])) * strides[index]
            scores[firing] = score
            firing += 1

    faces, face_scores, count = np.zeros((firing, 7), np.complex128), np.empty(firing), 0
    while firing:
        best = scores[:firing].argmax()
        if scores[best] == 0:
            break
        face_scores[count], votes = scores[best], 0.0
        # Several cells see each face. Their mean is steadier than the best one alone.
        for index in range(firing):
            if abs(points[index, 0] - points[best, 0]) <= points[best, 1].real / 2 or index == best:
                vote, scores[index] = scores[index] ** 8, 0
                votes += vote
                for k in range(7):
                    faces[count, k] += vote * points[index, k]
        for k in range(7):
            faces[count, k] *= 1 / votes
        count += 1
    return faces[:count], face_scores[:count]


def _levels(steps: Sequence[Step]) -> list[Layer]:
    """The file's network, with RGB for BGR and with each level's four heads merged into one.

    Apart, the heads' one-channel convolutions take nearly half of the time.
    """
    first, *rest = (step.constants for step in steps if step.kind == "Conv")
    units = iter(zip(rest[::2], rest[1::2], strict=True))  # pointwise, then depthwise

    def through(x: Layer, count: int) -> Layer:
        for _ in range(count):
            for (kernels, bias), slope in zip(next(units), (1, 0), strict=True):
                x = Convolution(x, kernels, bias, slope)
        return x

    x = through(Convolution(Picture(), first[0][:, ::-1], first[1], slope=0, stride=2), 1)
    backbone = []
    for count in (4, 2, 2, 2):
        x = through(MaxPool(x), count)
        backbone.append(x)
    levels = [through(x, 1)]
    for finer in (backbone[2], backbone[1]):
        levels.insert(0, through(Sum(finer, levels[0]), 1))

    heads = list(units)
    for level in range(len(levels)):
        kind, box, objectness, landmarks = heads[level :: len(levels)]
        for parts in zip(kind, objectness, box, landmarks, strict=True):
            kernels, bias = map(np.concatenate, zip(*parts, strict=True))
            levels[level] = Convolution(levels[level], kernels, bias)
    return levels
