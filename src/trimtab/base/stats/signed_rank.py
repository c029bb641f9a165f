"""The Hodges–Lehmann median, with its exact Wilcoxon signed-rank interval."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

_EXACT_UP_TO = 200


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def hodges_lehmann(values: Sequence[float], alpha: float) -> Interval:
    """The centre of `values`, and an interval that misses the true one with a chance of at most `alpha`."""
    averages = sorted((a + b) / 2 for index, a in enumerate(values) for b in values[index:])
    estimate = statistics.median(averages)
    cut = _critical_rank(len(values), alpha)
    if cut < 0:
        return Interval(estimate, -math.inf, math.inf)
    return Interval(estimate, averages[cut], averages[-1 - cut])


@cache
def _critical_rank(count: int, alpha: float) -> int:
    """The largest k with P(W <= k) <= alpha / 2 when nothing differs, or -1 if there is none."""
    middle = count * (count + 1) / 4
    if count > _EXACT_UP_TO:
        deviation = math.sqrt(count * (count + 1) * (2 * count + 1) / 24)
        return math.floor(middle + statistics.NormalDist().inv_cdf(alpha / 2) * deviation - 0.5)
    # ways[k]: how many of the 2**count sign patterns have positive ranks that sum to k.
    ways = [1] + [0] * int(middle)
    for rank in range(1, count + 1):
        ways[rank:] = [without + with_rank for without, with_rank in zip(ways[rank:], ways, strict=False)]
    patterns = 0
    for total, number in enumerate(ways):
        patterns += number
        if patterns / 2**count > alpha / 2:
            return total - 1
    return len(ways) - 1
