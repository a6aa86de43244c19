"""Two-dimensional PCA: every row of a picture is projected on the same few axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Pixels, Vector, Vectors
from faceward.methods.eigen import principal_axes
from faceward.spaces.base import Fitter, Options, Projection
from faceward.spaces.fitted.crop_shape import ShapedBasis, centred_rows
from faceward.spaces.fitted.space import FittedSpace

DEFAULT_AXES = 10


@dataclass(frozen=True, eq=False)
class Pca2d(ShapedBasis):
    mean: Vector
    axes: Vectors  # each as long as a row of the frame

    @property
    def dimension(self) -> int:
        return self.frame.height * len(self.axes)

    def project(self, crops: Sequence[Pixels]) -> Projection:
        centred = self.frame.rows(crops) - self.mean
        features = centred.reshape(-1, self.frame.width) @ self.axes.T
        return Projection(features.reshape(-1, self.dimension), np.linalg.norm(centred, axis=1))

    def reconstruct(self, vector: Vector) -> Pixels:
        features = vector.reshape(self.frame.height, -1)
        return self.frame.picture(self.mean + (features @ self.axes).ravel())


def fit(people: Sequence[Sequence[Pixels]], options: Options) -> Pca2d:
    frame, mean, centred = centred_rows(people)
    count = max(options.dimension // frame.height, 1) if options.dimension else DEFAULT_AXES
    _, axes = principal_axes(centred.reshape(-1, frame.width), count)
    return Pca2d(frame, mean, axes)


SPACE = FittedSpace("2dpca", Fitter(fit, Pca2d.load))
