"""Similarity transforms. A point is the complex number x + iy, with pixel centres at integers."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.vision.sampling import Picture, rgbx, sample, shrink

Points: TypeAlias = NDArray[np.complex128]

CROP_SIDE = 112
LANDMARKS: Points = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299]) + 1j * np.array(
    [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]
)
"""Where SFace expects the eyes, the nose tip and the mouth's corners, each pair left to right."""

_MIDDLE = complex(LANDMARKS.mean())
_CENTRED: list[complex] = (LANDMARKS - _MIDDLE).tolist()
_HALF_PIXEL = 0.5 + 0.5j


@dataclass(frozen=True, slots=True)
class Similarity:
    """Lays a crop on a picture: the crop's point z is the picture's `origin + step * z`."""

    origin: complex
    step: complex

    def then(self, outer: "Similarity") -> "Similarity":
        """Lays the crop on the picture of which this frame's picture is itself a crop."""
        return Similarity(outer.origin + outer.step * self.origin, outer.step * self.step)


def scaling(factor: float) -> Similarity:
    """Lays a picture on its copy that is `factor` times as large."""
    return Similarity((factor - 1) * _HALF_PIXEL, factor)


def fit(landmarks: Points) -> Similarity:
    """The frame of the crop in which a face's landmarks lie nearest to `LANDMARKS`."""
    points: list[complex] = landmarks.tolist()  # For five numbers, Python is faster than NumPy.
    middle = sum(points) / len(points)
    spread = agreement = 0j
    for point, expected in zip(points, _CENTRED, strict=True):
        spread += abs(point - middle) ** 2
        agreement += (point - middle).conjugate() * expected
    step = spread / agreement if agreement else 1 + 0j
    return Similarity(middle - step * _MIDDLE, step)


def warp(image: Picture, frame: Similarity, side: int) -> Pixels:
    """The square RGB crop that the frame covers; black beyond the picture."""
    pixels = rgbx(image)
    height, width, _ = pixels.shape
    if (factor := int(abs(frame.step))) > 1:
        # Bilinear sampling alone would skip pixels, and turn fine detail into noise.
        corners = [frame.origin + frame.step * side * corner for corner in (0, 1, 1j, 1 + 1j)]
        xs, ys = [int(z.real) for z in corners], [int(z.imag) for z in corners]
        margin = 2 * factor
        left, right = max(0, min(xs) - margin), min(width, max(xs) + margin)
        top, bottom = max(0, min(ys) - margin), min(height, max(ys) + margin)
        if left >= right or top >= bottom:
            return np.zeros((side, side, 3), np.uint8)
        pixels = shrink(pixels, factor, (left, top, right, bottom))
        frame = frame.then(Similarity(-complex(left, top), 1)).then(scaling(1 / factor))
    return sample(pixels, complex(frame.origin), complex(frame.step), frame.step * 1j, side)
