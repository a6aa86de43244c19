"""Finds, from two embeddings alone, a flaw that their photos share.

Blur, a mask or a wide-angle lens moves everyone's embedding the same way, so two people who share
the flaw look alike. Working on embeddings covers the photos that are already stored.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.scoring.templates import unit

_MOST_SHARED = 3.0  # a factor of 20, at which a copy of a photo still matches it
_CLEAN_PRIOR = 0.4  # the clean mean counts for so many people, or a lone one would show no flaw
_CHANCE_OFFSET = 0.1  # how far one face in ten falls short of its group's mean, in any direction
_HOPELESS_SEVERITY = (1.2, 2.4)  # from a poor camera's photos to those that show nobody


@dataclass(frozen=True, eq=False)
class FlawDetector:
    """Measures how far an embedding lies along each of some directions, beyond clean faces."""

    clean_mean: Vector
    directions: Vectors  # not of unit length: a longer one counts for more
    offsets: Vector  # one for each direction; how far along it clean faces go

    def strengths(self, vectors: Vectors, centre: Vector) -> NDArray[np.float32]:
        """For each vector, a row with a value of 0 or more for each direction."""
        along = np.matvec(self.directions, unit(vectors - centre))
        return np.asarray(np.maximum(along - self.offsets, 0))

    def severity(self, vectors: Vectors) -> Vector:
        """How flawed each photo is: near 0 if it is clean, and above 1 if it is badly spoilt."""
        strengths = self.strengths(vectors, self.clean_mean)
        return np.asarray(np.vecdot(strengths, strengths))

    def centre_for(self, filters: Vectors) -> Vector:
        """What counts as clean in a gallery of these people.

        A mild flaw that all of them have is the site's camera. The cohort takes it out, and to
        count it again would shut out the rightful people. One that only some have still counts.
        """
        if not len(filters):
            return self.clean_mean
        offsets = filters - self.clean_mean
        shift = offsets.sum(axis=0) / (len(filters) + _CLEAN_PRIOR)
        length = float(np.linalg.norm(shift)) + 1e-6
        common = float(np.quantile(offsets @ shift, 0.1)) / length + _CHANCE_OFFSET
        mild = float(np.interp(np.median(self.severity(filters)), _HOPELESS_SEVERITY, (1, 0)))
        return np.asarray(self.clean_mean + shift * mild * min(max(common / length, 0.0), 1.0))

    def gap_factor(self, pair: Vectors, centre: Vector) -> float:
        """By what to multiply 1 − the cosine of two vectors. It is 1 unless they share a flaw."""
        first, second = self.strengths(pair, centre)
        return math.exp(min(float(first @ second), _MOST_SHARED))


@dataclass(frozen=True, slots=True)
class LikenessModel:
    """Predicts the cosine between a photo's embedding and that of the same photo without flaws.

    Most networks give a poor photo a shorter embedding, and grain does not hide that.
    """

    usual_length: float  # of a clean photo's embedding, before it is scaled to 1
    intercept: float
    per_length: float
    per_severity: float

    @staticmethod
    def terms(relative_lengths: Vector, severities: Vector) -> NDArray[np.float32]:
        ones = np.ones_like(severities)
        return np.stack([ones, np.minimum(relative_lengths, 1), np.sqrt(severities)], axis=-1)

    def predict(self, lengths: Vector, severities: Vector) -> Vector:
        weights = np.array([self.intercept, self.per_length, self.per_severity], np.float32)
        return self.terms(lengths / self.usual_length, severities) @ weights
