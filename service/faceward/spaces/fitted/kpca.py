"""Kernel PCA with a Gaussian kernel, exp(−γ|x − y|²)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels, Vector, Vectors
from faceward.methods.eigen import leading_eigenvectors
from faceward.spaces.base import Fitter, Options, Projection
from faceward.spaces.fitted.crop_shape import ShapedBasis, centred_rows
from faceward.spaces.fitted.space import FittedSpace

DEFAULT_DIMENSION = 200
WIDTH = 8.0
"""1/γ, in mean squared distances between two of the collection's crops."""

PRE_IMAGE_STEPS = 10


@dataclass(frozen=True, eq=False)
class KernelPca(ShapedBasis):
    mean: Vector
    scale: NDArray[np.float32]  # the scalar √γ
    anchors: Vectors  # the crops it was fitted on, centred and scaled
    kernel_means: Vector  # of each anchor with all of them
    weights: Vectors  # an axis is this sum of the anchors' centred images in feature space

    @property
    def dimension(self) -> int:
        return len(self.weights)

    def project(self, crops: Sequence[Pixels]) -> Projection:
        kernel = _kernel((self.frame.rows(crops) - self.mean) * self.scale, self.anchors)
        squared_lengths = 1 - 2 * kernel.mean(axis=1) + self.kernel_means.mean()
        vectors = _centre(kernel, self.kernel_means) @ self.weights.T
        return Projection(vectors, np.sqrt(np.maximum(squared_lengths, 0)))

    def reconstruct(self, vector: Vector) -> Pixels:
        """The pre-image: the picture whose image in feature space is nearest to the point.

        The gradient of that distance is zero where the picture is the mean of the anchors, each
        weighted by its share of the point times its kernel with the picture.
        """
        shares = vector @ self.weights
        shares += (1 - shares.sum()) / len(shares)
        row = shares @ self.anchors
        for _ in range(PRE_IMAGE_STEPS):
            pull = shares * _kernel(row[None], self.anchors)[0]
            if pull.sum() < 1e-3:  # far from every face, where the iteration has nothing to hold
                break
            row = pull @ self.anchors / pull.sum()
        return self.frame.picture(self.mean + np.divide(row, self.scale))


def fit(people: Sequence[Sequence[Pixels]], options: Options) -> KernelPca:
    frame, mean, centred = centred_rows(people)
    squared_distance = 2 * float(np.vdot(centred, centred)) / len(centred)
    # The floor keeps a gallery of identical crops from magnifying its own rounding.
    scale = np.array((WIDTH * max(squared_distance, 1)) ** -0.5, np.float32)
    anchors = centred * scale
    kernel = _kernel(anchors, anchors)
    kernel_means = kernel.mean(axis=0)
    values, vectors = leading_eigenvectors(
        _centre(kernel, kernel_means), options.dimension or DEFAULT_DIMENSION
    )
    weights = np.divide(vectors, np.sqrt(values)[:, None])
    return KernelPca(frame, mean, scale, anchors, kernel_means, weights)


def _kernel(rows: Vectors, anchors: Vectors) -> Vectors:
    squares = np.add.outer(np.vecdot(rows, rows), np.vecdot(anchors, anchors))
    return np.asarray(np.exp(2 * (rows @ anchors.T) - squares), np.float32)


def _centre(kernel: Vectors, means: Vector) -> Vectors:
    """The kernel of the same points, with the anchors' mean moved to feature space's origin."""
    return np.asarray(kernel - kernel.mean(axis=1, keepdims=True) - means + means.mean())


SPACE = FittedSpace("kpca", Fitter(fit, KernelPca.load))
