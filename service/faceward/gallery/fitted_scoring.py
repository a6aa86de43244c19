"""Filters and their outputs in a fitted space.

A one-person SDF filter answers nearly as well to any face. Both filter and probe are therefore
whitened by the gallery's scatter, which holds the filter's output on other people near 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faceward.arrays import Vector, Vectors
from faceward.methods.eigen import principal_axes
from faceward.methods.sdf import sdf_filter

AXES = 200
FLOOR = 0.003
"""The variance that every direction is granted, as a share of the gallery's whole variance."""

RIDGE = 0.5
TINY = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Scatter:
    """How the gallery's photos spread around their mean."""

    mean: Vector
    axes: Vectors
    spreads: Vector  # the standard deviation along each axis, in units of the floor's

    @classmethod
    def of(cls, vectors: Vectors) -> Self:
        mean = vectors.mean(axis=0)
        variances, axes = principal_axes(vectors - mean, AXES)
        return cls(mean, axes, np.sqrt(1 + variances / (FLOOR * variances.sum())))

    def make_filter(self, vectors: Vectors) -> Vector:
        """Eq. 3 on the whitened photos, carried back so that it applies to a centred probe."""
        white = _unit(self._stretch(vectors - self.mean, -1))
        return _unit(self._stretch(sdf_filter(white, RIDGE), -1))

    def outputs(self, vectors: Vectors, lengths: Vector, filters: Vectors) -> Vectors:
        """The cosine between each whitened probe (rows) and each whitened filter (columns).

        What the space cut from a probe still counts towards its length, so a picture that is
        unlike the gallery's scores low whatever its shadow in the space.
        """
        centred = vectors - self.mean
        cut = np.maximum(lengths**2 - np.sum(vectors**2, axis=1), 0)
        probes = np.sqrt(np.sum(self._stretch(centred, -1) ** 2, axis=1) + cut)
        scale = np.outer(probes, np.linalg.norm(self._stretch(filters, 1), axis=1))
        return np.clip(centred @ filters.T / (scale + TINY), -1, 1)

    def _stretch(self, rows: Vectors, power: int) -> Vectors:
        return rows + (rows @ self.axes.T * (self.spreads**power - 1)) @ self.axes


def _unit(rows: Vectors) -> Vectors:
    unit: Vectors = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + TINY)
    return unit
