"""What a gallery needs of a nearest-neighbour index."""

import math
from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Vector, Vectors

Slots: TypeAlias = NDArray[np.int64]
Hit: TypeAlias = tuple[int, float]
"""A row's slot, and its Euclidean distance. Of equally near rows, the lowest slot counts."""


class Index(Protocol):
    """Finite float32 rows in numbered slots, which count up from 0 and are reused after removal.

    Readers may run in parallel, and the caller keeps a writer apart from them. Only `nearest_many`
    may run beside a writer: its answers about rows that changed meanwhile may then be wrong.
    """

    def __len__(self) -> int: ...

    def add(self, vectors: Vectors, group_sizes: Sequence[int] | None = None) -> Slots:
        """Stores a copy of each row, and returns their slots.

        The rows form runs of these sizes, or else each is alone. A group is removed as a whole.
        """

    def remove(self, slots: ArrayLike) -> None:
        """Wipes the rows. Raises KeyError, and changes nothing, if a slot is empty."""

    def rows(self, slots: ArrayLike) -> Vectors:
        """A copy of the rows. Raises KeyError if a slot is empty."""

    def nearest(
        self, probe: Vector, *, exclude: ArrayLike = (), within: float = math.inf
    ) -> Hit | None:
        """The nearest row that is not excluded, if its distance is at most `within`."""

    def nearest_two(self, probe: Vector, ratio: float, at_least: float) -> list[Hit]:
        """The nearest row, and then the nearest of another group if it is close enough.

        That is within `ratio` (1 or more) times the first one's distance, or within `at_least`.
        """

    def nearest_many(
        self, probes: Vectors, *, within: float = math.inf
    ) -> tuple[Slots, NDArray[np.float64]]:
        """`nearest` for each probe, with slot -1 and an infinite distance in place of None."""
