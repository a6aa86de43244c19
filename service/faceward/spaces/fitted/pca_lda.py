"""Fisherfaces: PCA, then the axes along which people differ most from their own variation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Pixels, Vector, Vectors
from faceward.methods.eigen import principal_axes
from faceward.spaces.base import Fitter, Options, Projection
from faceward.spaces.fitted.crop_shape import ShapedBasis, centred_rows
from faceward.spaces.fitted.space import FittedSpace

DEFAULT_DIMENSION = 200
PRINCIPAL_AXES = 300

FLOOR = 0.003
"""Added to the within-person variance in every direction, as a share of the whole variance.

A few photos a person leave that scatter singular, and one photo each leaves it zero.
"""


@dataclass(frozen=True, eq=False)
class PcaLda(ShapedBasis):
    mean: Vector
    axes: Vectors  # principal, in pixels
    whitening: Vectors  # makes the within-person scatter round; 1 where nobody varies
    discriminants: Vectors  # orthonormal, in the whitened space
    decoder: Vectors  # least squares, from a point back to the principal axes

    @property
    def dimension(self) -> int:
        return len(self.discriminants)

    def project(self, crops: Sequence[Pixels]) -> Projection:
        centred = self.frame.rows(crops) - self.mean
        principal = centred @ self.axes.T
        white = principal @ self.whitening
        beyond = np.maximum(np.vecdot(centred, centred) - np.vecdot(principal, principal), 0)
        return Projection(white @ self.discriminants.T, np.sqrt(np.vecdot(white, white) + beyond))

    def reconstruct(self, vector: Vector) -> Pixels:
        return self.frame.picture(self.mean + vector @ self.decoder @ self.axes)


def fit(people: Sequence[Sequence[Pixels]], options: Options) -> PcaLda:
    frame, mean, centred = centred_rows(people)
    variances, axes = principal_axes(centred, PRINCIPAL_AXES)
    principal = centred @ axes.T
    counts = np.array([len(person) for person in people])
    centres = np.array([rows.mean(axis=0) for rows in np.split(principal, counts.cumsum()[:-1])])
    within = principal - np.repeat(centres, counts, axis=0)
    values, vectors = np.linalg.eigh(within.T @ within / (len(within) * FLOOR * variances.sum()))
    whitening = (vectors / np.sqrt(1 + values)).astype(np.float32)
    between = (centres * np.sqrt(counts, dtype=np.float32)[:, None]) @ whitening
    _, discriminants = principal_axes(between, options.dimension or DEFAULT_DIMENSION)
    decoder = np.linalg.pinv(principal @ whitening @ discriminants.T) @ principal
    return PcaLda(frame, mean, axes, whitening, discriminants, decoder)


SPACE = FittedSpace("pca-lda", Fitter(fit, PcaLda.load))
