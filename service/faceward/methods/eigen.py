"""Principal axes, which the fitted spaces and their scoring rule share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors

NEGLIGIBLE = 1e-5
"""An eigenvalue below this share of the largest is float32's rounding, not a direction."""


def leading_eigenvectors(matrix: NDArray[Any], most: int) -> tuple[Vector, Vectors]:
    """The largest positive eigenvalues of a symmetric matrix, and their eigenvectors as rows.

    A zero matrix gives one zero row with eigenvalue 1, so that every space has a dimension.
    """
    values, vectors = np.linalg.eigh(matrix.astype(np.float64))
    count = min(most, int(np.sum(values > max(NEGLIGIBLE * values[-1], 1e-6))))
    if count == 0:
        return np.ones(1, np.float32), np.zeros((1, len(matrix)), np.float32)
    leading = np.ascontiguousarray(vectors.T[::-1][:count], dtype=np.float32)
    return values[::-1][:count].astype(np.float32), leading


def principal_axes(centred: Vectors, most: int) -> tuple[Vector, Vectors]:
    """The variances along the leading principal axes of centred rows, and those axes as rows."""
    count, dimension = centred.shape
    if count > dimension:
        scatter, axes = leading_eigenvectors(centred.T @ centred, most)
    else:  # Turk and Pentland's way: the Gram matrix is smaller and has the same eigenvalues.
        scatter, weights = leading_eigenvectors(centred @ centred.T, most)
        axes = np.divide(weights, np.sqrt(scatter)[:, None]) @ centred
    return scatter / np.float32(count), axes
