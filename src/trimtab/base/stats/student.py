"""The mean, with Student's t interval."""

import math
import statistics
from collections.abc import Sequence
from functools import cache

from trimtab.base.stats.signed_rank import Interval


def mean_interval(values: Sequence[float], alpha: float) -> Interval:
    """The mean of `values`, and an interval that misses the true one with a chance of `alpha`."""
    mean, count = statistics.fmean(values), len(values)
    half = (
        critical_t(count - 1, alpha) * statistics.stdev(values) / math.sqrt(count) if count > 1 else math.inf
    )
    return Interval(mean, mean - half, mean + half)


@cache
def critical_t(freedom: int, alpha: float) -> float:
    """The t that chance exceeds, in either direction, with the probability `alpha`."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _chance_within(angle, freedom) < 1 - alpha else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _chance_within(angle: float, freedom: int) -> float:
    """Of |t| < sqrt(freedom) * tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if is_odd else math.sin(angle) * total
