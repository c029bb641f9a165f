"""Weighs a build's size and time against a reference's. docs/decisions.md has the rules as a table."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trimtab.base.model.evaluation import Decision, Thresholds
from trimtab.base.model.timing import Comparison

_SAME_SIZE = 0.0005


@dataclass(frozen=True)
class Evidence:
    reference: str
    size_ratio: float
    comparisons: Sequence[Comparison]
    thresholds: Thresholds
    trust_small_gains: bool = False
    emulated: bool = False  # it ran, but its times were left out

    @property
    def small_gains(self) -> list[Comparison]:
        """Gains that link order alone could explain, and that have not been tried across layouts."""
        return [each for each in self.comparisons if self._is_small_gain(each) and not each.confirmation]

    @property
    def time_ratio(self) -> float:
        """The geometric mean over the benchmarks, counting only the changes that were shown."""
        return statistics.geometric_mean([self._shown_ratio(each) for each in self.comparisons] or [1.0])

    @property
    def slowdown(self) -> float:
        return max((each.ratio - 1 for each in self.comparisons if each.outcome == "slower"), default=0.0)

    @property
    def possible_slowdown(self) -> float:
        return max((each.high - 1 for each in self.comparisons), default=0.0)

    @property
    def hangs_on_small_gains(self) -> bool:
        return apply_thresholds(self)[0] != apply_thresholds(replace(self, trust_small_gains=True))[0]

    def _is_small_gain(self, comparison: Comparison) -> bool:
        return comparison.outcome == "faster" and 1 - comparison.ratio < self.thresholds.confirm_under

    def _shown_ratio(self, comparison: Comparison) -> float:
        if confirmation := comparison.confirmation:
            return confirmation.ratio if confirmation.confirmed and confirmation.ratio else 1.0
        if self._is_small_gain(comparison) and not self.trust_small_gains:
            return 1.0
        return comparison.ratio if comparison.outcome in ("faster", "slower") else 1.0

    def describe(self) -> str:
        change = self.size_ratio - 1
        size = (
            f"{percent(change)} {'larger' if change > 0 else 'smaller'}"
            if abs(change) >= _SAME_SIZE
            else "the same size"
        )
        return f"Against {self.reference} it is {size} and {self._describe_time()}"

    def _describe_time(self) -> str:
        if not self.comparisons:
            return (
                "was timed only in an emulator (no evidence of speed)" if self.emulated else "was not timed"
            )
        if (change := self.time_ratio - 1) != 0:
            mean = f" over {len(self.comparisons)} benchmarks" if len(self.comparisons) > 1 else ""
            return f"takes {percent(change)} {'more' if change > 0 else 'less'} time{mean}"
        if doubtful := next((each for each in self.comparisons if each.outcome == "faster"), None):
            return f"took {percent(1 - doubtful.ratio)} less time, which link order alone could explain"
        return "shows no change in time"


def apply_thresholds(evidence: Evidence) -> tuple[Decision, str]:
    """The decision that size and time alone support, and the reason in a sentence."""
    limits, facts = evidence.thresholds, evidence.describe()
    saved, gained = 1 - evidence.size_ratio, 1 - evidence.time_ratio
    faster = gained > 0 and gained >= limits.speed_gain
    smaller = saved > 0 and saved >= limits.size_gain
    too_large = -saved > limits.max_growth
    too_slow = evidence.slowdown > limits.max_slowdown

    if faster and too_large:
        return (
            "offer",
            f"{facts}: faster, but it grows by more than the {percent(limits.max_growth)} allowed.",
        )
    if faster and too_slow:
        return "offer", f"{facts}, but one benchmark takes {percent(evidence.slowdown)} more."
    if smaller and too_slow and saved >= limits.offer_size_gain:
        if evidence.slowdown <= limits.offer_slowdown:
            return "offer", f"{facts}: worth it where size matters more than speed."
        return "document", f"{facts}: too slow for most, but of use where only size matters."
    if (faster or smaller) and not too_slow:
        if not evidence.comparisons:
            step = "time it on the real platform" if evidence.emulated else "add a [[benchmark]]"
            return "offer", f"{facts}; {step} to show that it is no slower."
        if evidence.possible_slowdown > limits.max_slowdown:
            return (
                "offer",
                f"{facts}, but a slowdown of {percent(evidence.possible_slowdown)} is not ruled out.",
            )
        return "ship", f"{facts}."
    best = max(saved, gained)
    if best > 0 and best >= limits.min_gain:
        if too_slow or too_large:
            return "defer", f"{facts}: the gain does not pay for the cost."
        return "document", f"{facts}: a real gain, but too small to change a release for."
    if any(each.outcome == "faster" for each in evidence.comparisons):
        return "defer", f"{facts}: too little to act on."
    if not evidence.comparisons:
        return "defer", f"{facts}: no gain in size, and any in speed is unknown."
    if evidence.slowdown:
        return "defer", f"{facts}: no gain."
    detectable = max(each.detectable for each in evidence.comparisons)
    return (
        "defer",
        f"{facts}: no gain, though the run could have seen one of {percent(detectable)}.",
    )


def percent(fraction: float) -> str:
    size = abs(fraction) * 100
    return f"{size:.0f}%" if size >= 9.95 else f"{size:.1f}%"
