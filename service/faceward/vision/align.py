"""Similarity transforms, with points as complex numbers: x + iy, y downwards."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Points: TypeAlias = NDArray[np.complex128]

CROP_SIDE = 112
LANDMARKS: Points = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
"""Where SFace expects the eyes, the nose tip and the mouth's corners in its crop."""


@dataclass(frozen=True, slots=True)
class Frame:
    """Lays a crop on a picture: the crop's point z is the picture's `origin + step * z`."""

    origin: complex
    step: complex


def fit(landmarks: Points) -> Frame:
    """The frame that brings a face's landmarks nearest to `LANDMARKS`, by least squares."""
    found, wanted = landmarks - landmarks.mean(), LANDMARKS - LANDMARKS.mean()
    step = complex(np.vdot(found, found) / np.vdot(found, wanted))
    return Frame(complex(landmarks.mean() - step * LANDMARKS.mean()), step)


def warp(image: Image.Image, frame: Frame, side: int) -> Image.Image:
    # Pillow counts from a pixel's corner, and frames from its centre.
    corner = frame.origin + (1 - frame.step) * (0.5 + 0.5j)
    step = frame.step
    matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
    return image.transform((side, side), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
