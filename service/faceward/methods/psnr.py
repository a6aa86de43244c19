"""Peak signal-to-noise ratio, and the grades of Datta and Murthy, sections 5.2.1 and 5.4."""

import math
from enum import Enum, auto

import numpy as np

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason

_PEAK = 255
_VALUES_AT_A_TIME = 2**20  # keeps the memory for a 50-megapixel pair small


class Grade(Enum):
    IDENTICAL = auto()
    CLOSE = auto()
    ACCEPTABLE = auto()
    POOR = auto()
    DISTORTED = auto()


def psnr(a: Pixels, b: Pixels) -> float:
    """10·log₁₀(255² / mean squared error) in dB; infinite if the pictures are identical.

    Beside a colour picture, a grey one counts as three equal channels.
    """
    if a.shape[:2] != b.shape[:2]:
        raise FacewardError(
            Reason.PICTURE_SIZES_DIFFER,
            f"PSNR needs pictures of one size, and these are {a.shape[1]}×{a.shape[0]} "
            f"and {b.shape[1]}×{b.shape[0]} pixels.",
        )
    a, b = np.broadcast_arrays(np.atleast_3d(a), np.atleast_3d(b))
    rows = max(1, _VALUES_AT_A_TIME // a[0].size)
    squared_error = 0.0
    for top in range(0, len(a), rows):
        error = np.subtract(a[top : top + rows], b[top : top + rows], dtype=np.float64).ravel()
        squared_error += float(error @ error)
    return 10 * math.log10(_PEAK**2 * a.size / squared_error) if squared_error else math.inf


def grade(psnr_db: float) -> Grade:
    if psnr_db == math.inf:
        return Grade.IDENTICAL
    if psnr_db > 30:
        return Grade.CLOSE
    if psnr_db > 20:
        return Grade.ACCEPTABLE
    return Grade.POOR if psnr_db >= 10 else Grade.DISTORTED
