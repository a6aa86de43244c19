"""Filters and probes in a fitted space.

A one-person SDF filter answers nearly as well to any face. Both filter and probe are therefore
whitened by the gallery's scatter, which holds the filter's output on other people near 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.methods.eigen import principal_axes
from faceward.methods.sdf import sdf_filter
from faceward.scoring.templates import RIDGE, unit

AXES = 200

FLOOR = 0.01
"""The variance that every direction is granted, as a share of the gallery's whole variance."""

SHORTEST = 0.9
"""Blur shortens a probe and lifts its cosine. None counts below this share of a usual photo."""

PHOTO_SHARE = 0.3
"""Of an output, the closest single photo's part. One filter of many answers weakly to each."""


class Photos(NamedTuple):
    """Some people's photos in one basis, person after person."""

    vectors: Vectors
    lengths: Vector
    counts: Sequence[int]


@dataclass(frozen=True, eq=False)
class Scatter:
    """How the photos that a basis was fitted on spread around their mean."""

    mean: Vector
    axes: Vectors
    spreads: Vector  # the standard deviation along each axis, in units of the floor's
    shortest: NDArray[np.float32]  # a scalar

    @classmethod
    def of(cls, photos: Photos) -> Self:
        mean = photos.vectors.mean(axis=0)
        variances, axes = principal_axes(photos.vectors - mean, AXES)
        spreads = np.sqrt(1 + variances / (FLOOR * variances.sum()))
        scatter = cls(mean, axes, spreads, np.array(1e-6, np.float32))
        usual = np.median(scatter.whiten_probes(photos.vectors, photos.lengths)[1])
        return replace(scatter, shortest=np.array(SHORTEST * usual, np.float32))

    def make_filter(self, vectors: Vectors) -> Vector:
        """Eq. 3 on the whitened photos, carried back so that it applies to a centred probe.

        It keeps to the axes. Off them nobody has been seen, so nobody is known to differ.
        """
        return unit(sdf_filter(self._whiten_photos(vectors), RIDGE) / self.spreads @ self.axes)

    def whiten_filters(self, filters: Vectors) -> Vectors:
        return unit(filters @ self.axes.T * self.spreads)

    def whitened_filters_of(self, photos: Photos) -> Vectors:
        people = np.split(photos.vectors, np.cumsum(photos.counts)[:-1])
        return self.whiten_filters(np.array([self.make_filter(vectors) for vectors in people]))

    def whiten_probes(self, vectors: Vectors, lengths: Vector) -> tuple[Vectors, Vector]:
        """Each probe along the axes over its whole whitened length, and that length.

        What the space or the axes leave out still counts towards it, so a picture that is unlike
        the gallery's scores low whatever its shadow on them.
        """
        centred = vectors - self.mean
        along = centred @ self.axes.T
        cut = lengths**2 - np.vecdot(vectors, vectors)
        beyond = np.maximum(cut + np.vecdot(centred, centred) - np.vecdot(along, along), 0)
        white = np.divide(along, self.spreads)
        whole = np.maximum(np.sqrt(np.vecdot(white, white) + beyond), self.shortest)
        return white / whole[:, None], whole

    def outputs(
        self, probes: Vectors, filters: Vectors, vectors: Vectors, counts: Sequence[int]
    ) -> Vectors:
        """For each whitened probe (rows), the output of each person's whitened filter (columns).

        `vectors` are the people's photos, so many of each.
        """
        starts = np.cumsum(counts) - counts
        closest = np.maximum.reduceat(probes @ self._whiten_photos(vectors).T, starts, axis=1)
        return np.asarray((1 - PHOTO_SHARE) * probes @ filters.T + PHOTO_SHARE * closest)

    def _whiten_photos(self, vectors: Vectors) -> Vectors:
        return unit(np.divide((vectors - self.mean) @ self.axes.T, self.spreads))
