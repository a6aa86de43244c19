"""Exact Euclidean nearest-neighbour search. docs/search.md explains it."""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceward.arrays import Vector, Vectors, aligned_zeros
from faceward.inference import x86
from faceward.process import spare_core
from faceward.search import byte_scan, codes
from faceward.search.protocol import Hit, Slots
from faceward.search.scan import EMPTY, scan

SMALLEST_SEGMENT, LARGEST_SEGMENT = 2**8, 2**18
PROBES_AT_ONCE = 512
TWO_CORES_FROM = 400_000  # rows
TWO_THREADS_FROM = 2_000_000  # pairs of a probe and a row
ON_BYTES_FROM = 4  # probes
_PARTS, _PROBES_IN_A_PART = 8, 28
_NO_SLOTS = np.empty(0, np.int64)


class _Segment:
    """A run of slots that never moves. The system gives it memory only as it fills."""

    def __init__(self, start: int, size: int, centre: Vector) -> None:
        self.start, self.stop = start, start + size
        self.centre = centre
        self.rows: Vectors = aligned_zeros((size, len(centre)), np.float32)
        self.blocks = codes.empty_blocks(size, len(centre))
        self.groups = np.full(size, EMPTY, np.int32)  # a group is named by its first slot


class ExactIndex:
    """The `Index` that scans short codes, and measures the rows that they cannot rule out."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._bits = codes.bits_for(dimension)
        self._segments: list[_Segment] = []
        self._used = 0  # slots ever given out
        self._free: list[int] = []

    def __len__(self) -> int:
        return self._used - len(self._free)

    def add(self, vectors: Vectors, group_sizes: Sequence[int] | None = None) -> Slots:
        vectors = self._checked(vectors)
        kept = max(0, len(self._free) - len(vectors))
        used = self._used + len(vectors) - len(self._free[kept:])
        slots = np.concatenate([np.array(self._free[kept:], np.int64), np.arange(self._used, used)])
        slots.sort()
        groups = slots
        if group_sizes is not None:
            groups = np.repeat(slots[np.cumsum(group_sizes) - group_sizes], group_sizes)
        done = 0
        for segment in self._growing_to(used):
            end = done + int(slots[done:].searchsorted(segment.stop))
            if end > done:
                places = slots[done:end] - segment.start
                segment.rows[places] = vectors[done:end]
                codes.encode_rows(segment.rows, places, segment.centre, self._bits, segment.blocks)
                segment.groups[places] = groups[done:end]
            done = end
        del self._free[kept:]
        self._used = used
        return slots

    def remove(self, slots: ArrayLike) -> None:
        slots = np.unique(np.asarray(slots, np.int64))
        for segment, _, places in self._locate(slots):
            segment.groups[places] = EMPTY
            segment.rows[places] = 0
            codes.erase(segment.blocks, places)
        self._free += slots.tolist()

    def rows(self, slots: ArrayLike) -> Vectors:
        slots = np.asarray(slots, np.int64)
        rows = np.empty((len(slots), self.dimension), np.float32)
        for segment, chosen, places in self._locate(slots):
            rows[chosen] = segment.rows[places]
        return rows

    def nearest(
        self, probe: Vector, *, exclude: ArrayLike = (), within: float = math.inf
    ) -> Hit | None:
        found, distances = self._search(
            self._segments, probe[None], within, np.sort(np.asarray(exclude, np.int64))
        )
        return None if found[0, 0] < 0 else (int(found[0, 0]), float(distances[0, 0]))

    def nearest_two(self, probe: Vector, ratio: float, at_least: float) -> list[Hit]:
        def search(segments: list[_Segment]) -> list[tuple[float, int, int | None]]:
            """Each hit's distance and slot, and for the first its group."""
            found, distances = self._search(
                segments, probe[None], math.inf, _NO_SLOTS, ratio, at_least
            )
            (first, second, group), (near, further) = found[0].tolist(), distances[0].tolist()
            return [hit for hit in ((near, first, group), (further, second, None)) if hit[1] >= 0]

        if self._used < TWO_CORES_FROM:
            hits = search(self._segments)
        else:  # One core cannot draw all that memory can give.
            middle = sum(each.start + each.stop < self._used for each in self._segments)
            later_hits = spare_core.start(lambda: search(self._segments[middle:]))
            hits = sorted(search(self._segments[:middle]) + later_hits())
        if not hits:
            return []
        (distance, slot, group), reach = hits[0], max(ratio * hits[0][0], at_least)
        others = [(s, d) for d, s, its_group in hits[1:] if its_group != group and d <= reach]
        return [(slot, distance), *others[:1]]

    def nearest_many(
        self, probes: Vectors, *, within: float = math.inf
    ) -> tuple[Slots, NDArray[np.float64]]:
        search = partial(self._search, self._segments, within=within, excluded=_NO_SLOTS)
        count = min(len(probes) // _PROBES_IN_A_PART, _PARTS)  # Each part reads every code.
        if count < 2 or len(probes) * self._used < TWO_THREADS_FROM:
            found, distances = search(probes)
        else:
            parts = spare_core.share([partial(search, p) for p in np.array_split(probes, count)])
            found, distances = map(np.concatenate, zip(*parts, strict=True))
        return found[:, 0], np.where(found[:, 0] < 0, math.inf, distances[:, 0])

    def _search(
        self,
        segments: list[_Segment],
        probes: Vectors,
        within: float,
        excluded: Slots,
        ratio: float = 1.0,
        at_least: float = 0.0,
    ) -> tuple[Slots, NDArray[np.float64]]:
        """The arrays that `scan` fills."""
        probes = self._checked(probes)
        found, distances = np.empty((len(probes), 3), np.int64), np.empty((len(probes), 2))
        found[:], distances[:] = -1, min(within, sys.float_info.max)
        for first in range(0, len(probes), PROBES_AT_ONCE):
            part = slice(first, first + PROBES_AT_ONCE)
            batch, best = probes[part], (found[part], distances[part])
            cpu = x86.chosen() if len(batch) >= ON_BYTES_FROM else None
            # This reference keeps the code allocated if another thread replaces it in the cache.
            byte_kernel = byte_scan.candidates(cpu, self._bits) if cpu else None
            address = byte_kernel.address if byte_kernel else 0
            for segment in segments:
                used = max(self._used - segment.start, 0)
                blocks = segment.blocks[: math.ceil(used / codes.LANES)]
                words = blocks.shape[1] - codes.HEADER
                weights, terms = codes.encode_probes(
                    batch, segment.centre, self._bits, words, bool(byte_kernel)
                )
                stored = blocks, self._bits, address, segment.rows, segment.groups, segment.start
                scan(*stored, batch, weights, terms, excluded, float(ratio), float(at_least), *best)
        return found, distances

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
        found, filled = [], 0
        for segment in self._segments:
            (chosen,) = ((slots >= segment.start) & (slots < segment.stop)).nonzero()
            if len(chosen):
                places = slots[chosen] - segment.start
                found.append((segment, chosen, places))
                filled += int(np.count_nonzero(segment.groups[places] != EMPTY))
        if filled < len(slots):
            raise KeyError("A slot holds no row.")
        return found


def warm_up() -> None:
    """Compiles the kernels, or loads them from the cache, so that no later call is slow."""
    for dimension in (codes.MOST_FOR_4_BITS, codes.MOST_FOR_4_BITS + 1):  # Each has a byte kernel.
        index, rows = ExactIndex(dimension), np.ones((ON_BYTES_FROM, dimension), np.float32)
        index.add(rows)
        index.nearest_many(rows)
