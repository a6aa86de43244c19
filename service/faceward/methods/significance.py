"""The test of significance of Datta and Murthy, section 7.1."""

import math


def z_statistic(x1: float, n1: float, x2: float, n2: float) -> float:
    """Eq. 7, for x₁ of n₁ right against x₂ of n₂. Negative when the second share is higher."""
    p = (x1 + x2) / (n1 + n2)
    if p in (0, 1):  # all wrong or all right on both sides: no difference, and no variance
        return 0.0
    return (x1 / n1 - x2 / n2) / math.sqrt(p * (1 - p) * (1 / n1 + 1 / n2))
