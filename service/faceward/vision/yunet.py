"""The YuNet face detector (Wu, Peng and Yu, 2023), for one size of picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from faceward.arrays import Pixels
from faceward.inference.runtime import Network, Node, convolve, ops, picture_input
from faceward.inference.weights import Step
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
        """Whether the two are sightings of one face."""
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
    """Takes `count` RGB pictures at a time. The width and height are multiples of 32."""

    def __init__(
        self, steps: Sequence[Step], count: int, size: tuple[int, int], copies: int
    ) -> None:
        self.size = width, height = size
        parameter, x = picture_input(count, height, width)
        self._network = Network(parameter, _graph(steps, x), copies)
        cells = [
            (complex(x, y), stride)
            for stride in STRIDES
            for y in range(0, height, stride)
            for x in range(0, width, stride)
        ]
        self._anchors, self._strides = map(np.array, zip(*cells, strict=True))

    def __call__(self, pictures: Pixels) -> list[list[Detection]]:
        """The faces of each picture, the surest first."""
        return [self._faces(cells) for cells in self._network(pictures)]

    def _faces(self, cells: NDArray[np.float32]) -> list[Detection]:
        """A cell is two logits, then (x, y) pairs for the centre, log size and five landmarks."""
        scores = np.sqrt(expit(cells[:, 0]) * expit(cells[:, 1]))
        firing = np.flatnonzero(scores > FAINTEST_SCORE)
        scores, strides = scores[firing], self._strides[firing, None]
        points = cells[firing, 2:].astype(np.float64).view(np.complex128) * strides
        sizes = np.exp(cells[firing, 4:6]) * strides
        points += self._anchors[firing, None]
        faces = []
        while scores.any():
            best = scores.argmax()
            # Several cells see each face. Their mean is steadier than the best one alone.
            same = (abs(points[:, 0] - points[best, 0]) <= sizes[best, 0] / 2) & (scores > 0)
            votes = same * scores**8
            votes /= votes.sum()
            mean, (width, height) = votes @ points, (votes @ sizes).tolist()
            faces.append(Detection(complex(mean[0]), width, height, mean[2:], float(scores[best])))
            scores[same] = 0
        return faces


def _graph(steps: Sequence[Step], x: Node) -> Node:
    """The file's network, with RGB for BGR and with each level's four heads merged into one.

    Apart, the heads' one-channel convolutions take nearly half of the time.
    """
    first, *rest = (step.constants for step in steps if step.kind == "Conv")
    units = iter(zip(rest[::2], rest[1::2], strict=True))  # pointwise, then depthwise

    def through(x: Node, count: int) -> Node:
        for _ in range(count):
            for kernels, bias in next(units):
                x = convolve(x, kernels, bias)
            x = ops.relu(x)
        return x

    x = through(ops.relu(convolve(x, first[0][:, ::-1], first[1], stride=2)), 1)
    backbone = []
    for count in (4, 2, 2, 2):
        x = through(ops.max_pool(x, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0), count)
        backbone.append(x)
    levels = [through(x, 1)]
    for finer in (backbone[2], backbone[1]):
        doubled = ops.interpolate(
            levels[0],
            np.array([2, 2], np.float32),
            "nearest",
            "scales",
            axes=[2, 3],
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )
        levels.insert(0, through(ops.add(finer, doubled), 1))

    heads = list(units)
    cells = []
    for level, x in enumerate(levels):
        kind, box, objectness, landmarks = heads[level :: len(levels)]
        for parts in zip(kind, objectness, box, landmarks, strict=True):
            kernels, bias = map(np.concatenate, zip(*parts, strict=True))
            x = convolve(x, kernels, bias)
        cells.append(ops.reshape(ops.transpose(x, [0, 2, 3, 1]), [0, -1, 16], special_zero=True))
    return ops.concat(cells, axis=1)
