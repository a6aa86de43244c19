"""Reaching a face that was never enrolled from one that was. Datta and Murthy, section 6."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Vector, Vectors
from faceward.methods.mst import spanning_tree
from faceward.methods.synthesis import distances_to


def point_at(x: Vector, radius: float, angles: ArrayLike) -> Vector:
    """Eq. 6: the point at `radius` from x, in the direction of n − 1 angles θ₁ … θₙ₋₁."""
    theta = np.asarray(angles, dtype=np.float64)
    sines = np.cumprod(np.append(1.0, np.sin(theta)))
    direction = sines * np.append(np.cos(theta), 1.0)
    return np.asarray(x + radius * direction[::-1], dtype=np.float32)  # cos θ₁ is the last row


def radius_and_angles(x: Vector, y: Vector) -> tuple[float, NDArray[np.float64]]:
    """The inverse of Eq. 6, in two dimensions or more. The last angle is in [0, 2π]."""
    offset = (y.astype(np.float64) - x)[::-1]
    tails = np.sqrt(np.cumsum(offset[::-1] ** 2))[::-1]  # tails[k] = |offset[k:]|
    # Only the last sine can be negative: every other one is the length of what remains.
    sines = np.append(tails[1:-1], offset[-1])
    return float(tails[0]), np.arctan2(sines, offset[:-1]) % (2 * np.pi)


class Case(Enum):
    """The paper's four cases: is the probe the person, and does it lie in their set?"""

    SAME_INSIDE = 1
    SAME_OUTSIDE = 2
    OTHER_INSIDE = 3
    OTHER_OUTSIDE = 4


@dataclass(frozen=True, slots=True)
class Approach:
    """The path from a person's nearest photo x to a probe y.

    Holding the angles of Eq. 6 and varying r walks this straight line. A place t on it is the
    point at r = tγ, which is (1 − t)x + ty.
    """

    row: int  # x
    distance: float  # γ
    radius: float  # ξ

    @property
    def inside(self) -> bool:
        return self.distance <= self.radius

    @property
    def closest(self) -> float:
        """The t of the set's closest point to the probe: the probe itself, or on x's boundary.

        The balls of Eq. 3 share one radius, so the nearest centre's ball is the nearest ball.
        """
        return 1.0 if self.inside else self.radius / self.distance

    @property
    def closest_on_unit_sphere(self) -> float:
        """The same where every point is scaled to length 1, which bends the path into an arc."""
        if self.inside:
            return 1.0
        reach, whole = (2 * math.asin(min(1, chord / 2)) for chord in (self.radius, self.distance))
        return math.sin(reach) / (math.sin(reach) + math.sin(whole - reach))

    def case(self, *, same_person: bool) -> Case:
        if same_person:
            return Case.SAME_INSIDE if self.inside else Case.SAME_OUTSIDE
        return Case.OTHER_INSIDE if self.inside else Case.OTHER_OUTSIDE


def approach(vectors: Vectors, probe: Vector) -> Approach:
    distances = distances_to(vectors, probe)
    row = int(distances.argmin())
    return Approach(row, float(distances[row]), spanning_tree(vectors).radius)


def path_places(steps: int) -> list[float]:
    """The t of `steps` equally spaced faces strictly between x and y. Fig. 8 shows eight."""
    return [step / (steps + 1) for step in range(1, steps + 1)]
