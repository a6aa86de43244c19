"""Exact Euclidean nearest-neighbour search."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Vector, Vectors


def warm_up() -> None:
    """Runs every kind of search once, so that no caller's first is slow."""
    index = Index(1)
    index.add(np.zeros((1, 1), np.float32))
    index.nearest_many(np.zeros((1, 1), np.float32))


class Index:
    """Rows in numbered slots. Readers may run in parallel; the caller keeps writers apart."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._rows = np.empty((0, dimension), np.float32)
        self._live = np.empty(0, bool)

    def __len__(self) -> int:
        return int(self._live.sum())

    def add(self, vectors: Vectors) -> NDArray[np.int64]:
        missing = len(vectors) - (len(self._live) - len(self))
        if missing > 0:
            self._rows = np.pad(self._rows, ((0, missing + len(self)), (0, 0)))
            self._live = np.pad(self._live, (0, missing + len(self)))
        slots = np.flatnonzero(~self._live)[: len(vectors)]
        self._rows[slots], self._live[slots] = vectors, True
        return slots

    def remove(self, slots: ArrayLike) -> None:
        slots = np.asarray(slots, np.int64)
        self._rows[slots], self._live[slots] = 0, False

    def rows(self, slots: ArrayLike) -> Vectors:
        return self._rows[np.asarray(slots, np.int64)]

    def nearest(
        self, probe: Vector, *, exclude: ArrayLike = (), within: float = math.inf
    ) -> tuple[int, float] | None:
        allowed = self._live.copy()
        allowed[np.asarray(exclude, np.int64)] = False
        slots = np.flatnonzero(allowed)
        if not len(slots):
            return None
        distances = np.linalg.norm(self._rows[slots] - probe.astype(np.float64), axis=1)
        best = distances.argmin()
        return (int(slots[best]), float(distances[best])) if distances[best] <= within else None

    def nearest_many(
        self, probes: Vectors, *, within: float = math.inf
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        found = [self.nearest(probe, within=within) or (-1, math.inf) for probe in probes]
        return np.array([s for s, _ in found], np.int64), np.array([d for _, d in found])
