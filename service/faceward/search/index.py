"""Exact Euclidean nearest-neighbour search. docs/search.md explains it."""

import math
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Vector, Vectors
from faceward.search import codes
from faceward.search.scan import scan

Slots = NDArray[np.int64]

SMALLEST_SEGMENT, LARGEST_SEGMENT = 2**8, 2**18
PROBES_AT_ONCE = 512


class _Segment:
    """A run of slots that never moves. The system gives it memory only as it fills."""

    def __init__(self, start: int, size: int, centre: Vector) -> None:
        self.start, self.stop = start, start + size
        self.centre = centre
        self.rows = np.zeros((size, len(centre)), np.float32)
        self.blocks = codes.empty_blocks(size, len(centre))
        self.loaded = np.zeros(size, np.bool_)


class Index:
    """Finite float32 rows in numbered slots, which count up from 0 and are reused after removal.

    Readers may run in parallel. The caller keeps a writer apart from all other calls.
    """

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._bits = codes.bits_for(dimension)
        self._segments: list[_Segment] = []
        self._used = 0  # slots ever given out
        self._free: list[int] = []

    def __len__(self) -> int:
        return self._used - len(self._free)

    def add(self, vectors: Vectors) -> Slots:
        """Stores a copy of each row, and returns their slots."""
        vectors = self._checked(vectors)
        kept = max(0, len(self._free) - len(vectors))
        used = self._used + len(vectors) - len(self._free[kept:])
        slots = np.concatenate([np.array(self._free[kept:], np.int64), np.arange(self._used, used)])
        slots.sort()
        done = 0
        for segment in self._growing_to(used):
            end = done + int(slots[done:].searchsorted(segment.stop))
            if end > done:
                places = slots[done:end] - segment.start
                segment.rows[places] = vectors[done:end]
                codes.encode_rows(segment.rows, places, segment.centre, self._bits, segment.blocks)
                segment.loaded[places] = True
            done = end
        del self._free[kept:]
        self._used = used
        return slots

    def remove(self, slots: ArrayLike) -> None:
        """Wipes the rows and their codes. Raises KeyError, and changes nothing, if one is empty."""
        slots = np.unique(np.asarray(slots, np.int64))
        for segment, _, places in self._locate(slots):
            segment.loaded[places] = False
            segment.rows[places] = 0
            codes.erase(segment.blocks, places)
        self._free += slots.tolist()

    def rows(self, slots: ArrayLike) -> Vectors:
        """A copy of the rows. Raises KeyError if a slot is empty."""
        slots = np.asarray(slots, np.int64)
        rows = np.empty((len(slots), self.dimension), np.float32)
        for segment, chosen, places in self._locate(slots):
            rows[chosen] = segment.rows[places]
        return rows

    def nearest(
        self, probe: Vector, *, exclude: ArrayLike = (), within: float = math.inf
    ) -> tuple[int, float] | None:
        """The nearest row's slot (the lowest of a tie) and distance, if at most `within`."""
        slots, distances = self._search(self._checked(probe[None]), exclude, within)
        return None if slots[0] < 0 else (int(slots[0]), float(distances[0]))

    def nearest_many(
        self, probes: Vectors, *, within: float = math.inf
    ) -> tuple[Slots, NDArray[np.float64]]:
        """`nearest` for each probe, with slot -1 and an infinite distance in place of None."""
        slots, distances = self._search(self._checked(probes), (), within)
        distances[slots < 0] = math.inf
        return slots, distances

    def _search(
        self, probes: Vectors, exclude: ArrayLike, within: float
    ) -> tuple[Slots, NDArray[np.float64]]:
        excluded = np.array(exclude, np.int64)
        excluded.sort()
        slots, distances = np.empty(len(probes), np.int64), np.empty(len(probes))
        slots[:], distances[:] = -1, min(within, sys.float_info.max)
        for first in range(0, len(probes), PROBES_AT_ONCE):
            part = slice(first, first + PROBES_AT_ONCE)
            batch, best = probes[part], (slots[part], distances[part])
            for segment in self._segments:
                blocks = segment.blocks[: math.ceil((self._used - segment.start) / codes.LANES)]
                words = blocks.shape[1] - codes.HEADER
                weights, terms = codes.encode_probes(batch, segment.centre, self._bits, words)
                stored = blocks, self._bits, segment.rows, segment.loaded, segment.start
                scan(*stored, batch, weights, terms, excluded, *best)
        return slots, distances

    def _checked(self, vectors: Vectors) -> Vectors:
        """The kernels check no bounds, and would compile again for another kind of array."""
        if vectors.ndim != 2 or vectors.shape[1] != self.dimension:
            raise ValueError(f"Expected rows of {self.dimension} numbers, not {vectors.shape}.")
        return np.require(vectors, np.float32, ("C", "A", "W"))

    def _growing_to(self, slots: int) -> Iterator[_Segment]:
        """Every segment, making each new one only once the caller has filled those before it."""
        yield from self._segments
        while (start := self._segments[-1].stop if self._segments else 0) < slots:
            # Codes are finest around the centre of the rows; any centre gives the same answers.
            centre = np.zeros(self.dimension, np.float32)
            if self._segments:
                centre[:] = self._segments[-1].rows[:SMALLEST_SEGMENT].mean(0, np.float64)
            size = min(max(3 * start, SMALLEST_SEGMENT), LARGEST_SEGMENT)
            self._segments.append(_Segment(start, size, centre))
            yield self._segments[-1]

    def _locate(self, slots: Slots) -> list[tuple[_Segment, Slots, Slots]]:
        """For each segment concerned: which of the slots it holds, and at what places."""
        found, loaded = [], 0
        for segment in self._segments:
            (chosen,) = ((slots >= segment.start) & (slots < segment.stop)).nonzero()
            if len(chosen):
                places = slots[chosen] - segment.start
                found.append((segment, chosen, places))
                loaded += int(np.count_nonzero(segment.loaded[places]))
        if loaded < len(slots):
            raise KeyError("A slot holds no row.")
        return found


def warm_up() -> None:
    """Compiles the kernels, or loads them from the cache, so that no later call is slow."""
    index, row = Index(1), np.ones((1, 1), np.float32)
    index.add(row)
    index.nearest_many(row)
