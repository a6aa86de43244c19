"""A measured rate, with its confidence interval."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from scipy.special import betaincinv


@dataclass(frozen=True, slots=True)
class Share:
    """`count` of `tries`, with a 95% interval. Without tries there is no rate."""

    count: int
    tries: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None


def share(count: int, tries: Sequence[Hashable]) -> Share:
    """Clopper and Pearson's interval, over the different photos: a repeat tells nothing new."""
    if not tries:
        return Share(0, 0)
    rate, n = count / len(tries), len(set(tries))
    x = rate * n
    low = float(betaincinv(x, n - x + 1, 0.025)) if count else 0.0
    high = float(betaincinv(x + 1, n - x, 0.975)) if rate < 1 else 1.0
    return Share(count, len(tries), rate, low, high)
