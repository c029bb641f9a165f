"""Decides at planned looks whether two series of paired times differ."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trimtab.base.model.timing import MIN_ROUNDS, Comparison, Outcome
from trimtab.base.stats.signed_rank import Interval, hodges_lehmann

TOTAL_ALPHA = 0.045
EQUIVALENCE = 0.01

_EARLY_ALPHA = 0.005
_MOST_EARLY_LOOKS = 3
_POWER = 0.8
_NARROW = 1.05  # high / low
_PLAIN_CHANGE = 1.15


@dataclass(frozen=True)
class Look:
    rounds: int
    alpha: float


@dataclass(frozen=True)
class RatioEstimate:
    ratio: float
    low: float
    high: float
    outcome: Outcome
    detectable: float

    @property
    def shortage(self) -> float:
        """About how many times the samples would show a change of this size, or else equivalence."""
        change = abs(math.log(self.ratio))
        return (math.log1p(self.detectable) / max(change, math.log1p(EQUIVALENCE) - change)) ** 2


def is_settled(found: Comparison | RatioEstimate, boundaries: Sequence[float] = ()) -> bool:
    """A sign alone doesn't stop the rounds: decisions change at `boundaries`, by the size of a change."""
    if any(found.low < boundary < found.high for boundary in boundaries):
        return False
    plain = found.low > _PLAIN_CHANGE or found.high < 1 / _PLAIN_CHANGE
    return found.outcome != "inconclusive" and (plain or found.high / found.low <= _NARROW)


def plan_looks(max_rounds: int, comparisons: int) -> list[Look]:
    """Looks at 20, 40 and 80 rounds and at the last, with the error split between the comparisons."""
    early = [MIN_ROUNDS << index for index in range(_MOST_EARLY_LOOKS) if MIN_ROUNDS << index < max_rounds]
    last = Look(max_rounds, (TOTAL_ALPHA - _EARLY_ALPHA * len(early)) / comparisons)
    return [*(Look(rounds, _EARLY_ALPHA / comparisons) for rounds in early), last]


def log_ratios(candidate: Sequence[float], reference: Sequence[float]) -> list[float]:
    return [math.log(a / b) for a, b in zip(candidate, reference, strict=True)]


def judge(
    ratios: Sequence[float],
    alpha: float,
    estimator: Callable[[Sequence[float], float], Interval] = hodges_lehmann,
) -> RatioEstimate | None:
    """What paired log ratios show, or None if they are too few for any interval at this `alpha`."""
    interval = estimator(ratios, alpha)
    if math.isinf(interval.low):
        return None
    low, high = math.exp(interval.low), math.exp(interval.high)
    outcome: Outcome = "inconclusive"
    if low >= 1 - EQUIVALENCE and high <= 1 + EQUIVALENCE:
        outcome = "equivalent"
    elif high < 1:
        outcome = "faster"
    elif low > 1:
        outcome = "slower"
    quantile = statistics.NormalDist().inv_cdf
    critical = quantile(1 - alpha / 2)
    standard_error = (interval.high - interval.low) / 2 / critical
    detectable = math.expm1(standard_error * (critical + quantile(_POWER)))
    return RatioEstimate(math.exp(interval.estimate), low, high, outcome, detectable)
