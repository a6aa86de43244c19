"""The people whom calibration looks at: those whose IDs have the lowest hashes."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from zlib import crc32

import numpy as np

SAMPLE_PEOPLE = 512
_NO_CUTOFF = 2**32


class Sample:
    """Depends on who is enrolled and on nothing else. A write costs the same at any size."""

    def __init__(self, size: int = SAMPLE_PEOPLE) -> None:
        self._size = size
        # Everyone whose hash is at most the cutoff, in order. Those beyond the first `size` wait
        # to replace people who leave, so that a deletion seldom has to look at everyone.
        self._queue: list[tuple[int, str]] = []
        self._cutoff = _NO_CUTOFF

    @property
    def members(self) -> list[str]:
        return [person_id for _, person_id in self._queue[: self._size]]

    def stand_in(self, person_id: str) -> str | None:
        """An enrolled person, always the same one for this ID. None if there is nobody."""
        if not self._queue:
            return None
        return self._queue[crc32(person_id.encode()) % len(self._queue)][1]

    def add(self, person_ids: Iterable[str]) -> bool:
        """Notes people who are new or changed, and tells whether the sample is affected."""
        affected = False
        ranks = np.fromiter(map(crc32, map(str.encode, ids := list(person_ids))), np.int64)
        for row in np.flatnonzero(ranks <= self._cutoff).tolist():
            key = (int(ranks[row]), ids[row])
            if key[0] > self._cutoff:  # which may have fallen meanwhile
                continue
            place = bisect_left(self._queue, key)
            affected |= place < self._size
            if self._queue[place : place + 1] != [key]:
                self._queue.insert(place, key)
            if len(self._queue) > 4 * self._size:
                self._cutoff = self._queue[3 * self._size][0]
                del self._queue[bisect_left(self._queue, (self._cutoff + 1, "")) :]
        return affected

    def remove(self, person_ids: Iterable[str], remaining: Collection[str]) -> bool:
        """Notes people who have left, and tells whether the sample is affected."""
        affected = False
        for person_id in person_ids:
            key = (crc32(person_id.encode()), person_id)
            place = bisect_left(self._queue, key)
            if self._queue[place : place + 1] == [key]:
                affected |= place < self._size
                del self._queue[place]
        if len(self._queue) < min(self._size, len(remaining)):
            self._cutoff = _NO_CUTOFF
            self.add(remaining)
        return affected
