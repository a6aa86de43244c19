"""The values that a scoring rule takes and gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from faceward.arrays import Vector, Vectors

DEFAULT_STRANGER_RATE = 1e-3


@dataclass(frozen=True, slots=True)
class Probe:
    """A face to decide on."""

    vector: Vector
    length: float = 1.0  # before it was cut to the space's dimensions or scaled to 1


@dataclass(frozen=True, slots=True)
class Template:
    """One person in one space. The radius and the filter come from real photos only."""

    vectors: Vectors  # a row a real photo
    filter: Vector
    radius: float
    lambdas: tuple[float, ...] = ()  # Algorithm 1's stored points are derived from these
    learnt: tuple[int, ...] = ()  # the rows of `vectors` that were learnt from visits

    @property
    def enrolled(self) -> Vectors:
        """The rows that were not learnt."""
        return np.delete(self.vectors, self.learnt, axis=0) if self.learnt else self.vectors


@dataclass(frozen=True, slots=True)
class Guards:
    """Two Euclidean distances between photos. The defaults refuse only a copy of a photo."""

    same_within: float = 1e-3  # this near, two photos show one person
    other_beyond: float = math.inf  # this far, they show two
    # By what to multiply the distance between two photos: over 1 if a shared flaw shortens it.
    stretch: Callable[[Vector, Vector], float] = field(default=lambda *_: 1.0, compare=False)
