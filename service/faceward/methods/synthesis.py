"""New face points between known ones. Datta and Murthy, section 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.methods.mst import spanning_tree


def blend(x: Vector, y: Vector, lambdas: Sequence[float]) -> Vectors:
    """Eq. 4: a row λx + (1 − λ)y for each λ."""
    weights = np.array(lambdas, dtype=np.float32)[:, None]
    return weights * x + (1 - weights) * y


def algorithm_1(vectors: Vectors, lambdas: Sequence[float]) -> Vectors:
    """Eq. 4 along the tree: for each edge of `spanning_tree` in turn, a row for each λ."""
    if len(vectors) < 2 or not len(lambdas):
        return vectors[:0].copy()
    edges = spanning_tree(vectors).edges
    return np.concatenate([blend(vectors[x], vectors[y], lambdas) for x, y in edges])


class Rejection(StrEnum):
    """Why Algorithm 2 makes no face for a pair of people."""

    NO_INTERSECTION = "NO_INTERSECTION"  # step 3: a ≥ ξᵢ + ξⱼ
    NEARER_THE_DONOR = "NEARER_THE_DONOR"  # the balls meet, but only on the donor's half


@dataclass(frozen=True, slots=True)
class Crossing:
    """Where a recipient's set comes closest to a donor's: the segment from z₁ to z₂.

    A place t on it is the point (1 − t)z₁ + tz₂, so t = 0 is the recipient's photo.
    """

    recipient_row: int  # z₁
    donor_row: int  # z₂
    distance: float  # a
    recipient_radius: float  # ξᵢ
    donor_radius: float  # ξⱼ

    @property
    def intersects(self) -> bool:
        return self.distance < self.recipient_radius + self.donor_radius

    @property
    def overlap(self) -> tuple[float, float]:
        """The t of A and of B in Eq. 5, held to the segment, which a radius above a would leave."""
        if self.distance == 0:
            return 0.0, 1.0
        return (
            max(0.0, 1 - self.donor_radius / self.distance),
            min(1.0, self.recipient_radius / self.distance),
        )

    @property
    def recipient_side(self) -> tuple[float, float]:
        """The part of the overlap that is nearer to the recipient, t < ½."""
        start, end = self.overlap
        return start, min(end, 0.5)

    @property
    def rejection(self) -> Rejection | None:
        if not self.intersects:
            return Rejection.NO_INTERSECTION
        # At a = 0 the two photos are one, and no point is nearer to the recipient.
        if self.distance == 0 or self.overlap[0] >= 0.5:
            return Rejection.NEARER_THE_DONOR
        return None


def algorithm_2(recipient: Vectors, donor: Vectors) -> Crossing:
    """Steps 1 to 3 for two people's real photos. `blend` at λ = 1 − t then gives a face point."""
    distances = np.array([distances_to(donor, z) for z in recipient])
    row, donor_row = np.unravel_index(distances.argmin(), distances.shape)
    return Crossing(
        recipient_row=int(row),
        donor_row=int(donor_row),
        distance=float(distances[row, donor_row]),
        recipient_radius=spanning_tree(recipient).radius,
        donor_radius=spanning_tree(donor).radius,
    )


def distances_to(vectors: Vectors, point: Vector) -> NDArray[np.float64]:
    """Each row's Euclidean distance from the point."""
    offsets = vectors.astype(np.float64) - point
    return np.asarray(np.linalg.norm(offsets, axis=1))
