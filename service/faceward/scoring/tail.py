"""How often two strangers come within a small gap of each other.

Among points that vary in m ways, the share within a small distance r grows like r to the power m.
So each factor of ten in rarity narrows the gap by the same factor.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SMALLEST_GAP = 1e-6  # float32 cosines resolve no less


@dataclass(frozen=True, slots=True)
class Tail:
    """The share of pairs within a gap g is (g / scale) to the power 1 / slope."""

    scale: float
    slope: float

    def gap(self, share: float) -> float:
        return self.scale * math.pow(share, self.slope)

    def share(self, gap: float) -> float:
        return math.pow(min(max(gap, 0.0) / self.scale, 1.0), 1 / self.slope)


@dataclass(frozen=True, slots=True)
class TailObservation:
    """The closest pairs of a sample: `share` of them lie within `gap`, thinning out at `slope`."""

    gap: float
    share: float
    slope: float

    def extended(self, slope: float) -> Tail:
        """The tail that runs on from here at the given slope."""
        return Tail(self.gap / math.pow(self.share, slope), slope)


def observe_tail(gaps: NDArray[np.float32], people: int) -> TailObservation:
    """Hill's estimator over the gaps between all pairs of ten people or more, made robust.

    The very closest pairs are passed over, since they may be one person enrolled twice. The median
    takes the place of Hill's mean, which the one long step between two clusters would upset.
    """
    passed_over, used = math.isqrt(people) // 2, max(people // 2, 20)
    closest = np.sort(np.partition(gaps, used)[: used + 1])[passed_over:]
    logs = np.log(np.maximum(closest, _SMALLEST_GAP), dtype=np.float64)
    steps = np.diff(logs) * np.arange(passed_over + 1, used + 1)
    slope = max(float(np.median(steps)) / math.log(2), 1e-3)
    return TailObservation(math.exp(logs[0]), (passed_over + 1) / len(gaps), slope)
