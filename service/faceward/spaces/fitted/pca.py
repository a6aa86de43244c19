"""Eigenfaces: the principal axes of the collection's own crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Pixels, Vector, Vectors
from faceward.methods.eigen import principal_axes
from faceward.spaces.base import Fitter, Options, Projection
from faceward.spaces.fitted.crop_shape import ShapedBasis, centred_rows
from faceward.spaces.fitted.space import FittedSpace

DEFAULT_DIMENSION = 200


@dataclass(frozen=True, eq=False)
class Pca(ShapedBasis):
    mean: Vector
    axes: Vectors

    @property
    def dimension(self) -> int:
        return len(self.axes)

    def project(self, crops: Sequence[Pixels]) -> Projection:
        centred = self.frame.rows(crops) - self.mean
        return Projection(centred @ self.axes.T, np.linalg.norm(centred, axis=1))

    def reconstruct(self, vector: Vector) -> Pixels:
        return self.frame.picture(self.mean + vector @ self.axes)


def fit(people: Sequence[Sequence[Pixels]], options: Options) -> Pca:
    frame, mean, centred = centred_rows(people)
    _, axes = principal_axes(centred, options.dimension or DEFAULT_DIMENSION)
    return Pca(frame, mean, axes)


SPACE = FittedSpace("pca", Fitter(fit, Pca.load))
