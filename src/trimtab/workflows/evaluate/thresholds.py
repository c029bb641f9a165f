"""Weighs a build's size and time against a reference's. docs/decisions.md has the rules as a table."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.base.model.evaluation import Decision, Thresholds, percent
from trimtab.base.model.timing import Change, Comparison
from trimtab.base.stats.sequential import is_settled
from trimtab.workflows.evaluate.size_credit import SizeChange

_NEXT_TO_NOTHING = 0.05  # of the reference's time
_FAR_LESS = 0.25
_EMPTY_PROCESS, _EMPTY_ITERATION = 1.5e-3, 1e-9  # seconds
_LEAST_CLOCK_RISE = 0.01  # of the time that is judged
_LEAST_MEMORY_RISE = 1 << 20  # a small program's peak moves with the pages that the kernel maps ahead


@dataclass(frozen=True)
class Evidence:
    reference: str
    size: SizeChange
    comparisons: Sequence[Comparison]
    thresholds: Thresholds
    emulated: bool = False  # it ran, but its times were left out

    @property
    def is_smaller(self) -> bool:
        return self.size.credited < 1 and 1 - self.size.credited >= self.thresholds.size_gain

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

    def _shown_ratio(self, comparison: Comparison) -> float:
        may_be_luck = comparison.layouts == 1 and 1 - comparison.ratio < self.thresholds.confirm_under
        is_shown = comparison.outcome == "slower" or (comparison.outcome == "faster" and not may_be_luck)
        return comparison.ratio if is_shown else 1.0

    def describe(self) -> str:
        where = " in one layout" if any(each.layouts == 1 for each in self.comparisons) else ""
        return f"Against {self.reference} it is {self.size.describe()} and {self._describe_time(where)}"

    def _describe_time(self, where: str) -> str:
        if not self.comparisons:
            return (
                "was timed only in an emulator (no evidence of speed)" if self.emulated else "was not timed"
            )
        if (change := self.time_ratio - 1) != 0:
            mean = f" over {len(self.comparisons)} benchmarks" if len(self.comparisons) > 1 else ""
            return f"takes {percent(change)} {'more' if change > 0 else 'less'} time{mean}{where}"
        if doubtful := next((each for each in self.comparisons if each.outcome == "faster"), None):
            return f"took {percent(1 - doubtful.ratio)} less time{where}, which layout alone could explain"
        if all(each.outcome == "equivalent" for each in self.comparisons):
            return f"shows no change in time{where}"
        least = 1 - min(each.low for each in self.comparisons)
        return (
            f"takes anything from {percent(least)} less to {percent(self.possible_slowdown)} more time{where}"
        )


def lost_its_work(comparison: Comparison) -> bool:
    """No compiler makes the same work twenty times as fast, or as quick as none."""
    empty = _EMPTY_PROCESS if comparison.name == comparison.benchmark else _EMPTY_ITERATION
    return comparison.ratio < (_FAR_LESS if comparison.seconds < empty else _NEXT_TO_NOTHING)


def with_lost_work_set_aside(
    comparisons: Sequence[Comparison], against_baseline: Sequence[Comparison]
) -> list[Comparison]:
    lost = {each.name for each in against_baseline if lost_its_work(each)}
    return [replace(each, set_aside=each.name in lost) for each in comparisons]


def rises(comparison: Comparison, limits: Thresholds) -> Iterator[tuple[str, str, Change]]:
    """What seems to rise past its limit, shown or not, and that limit's key."""
    clock, memory = comparison.other_clock, comparison.memory
    if clock and clock.ratio > 1 + limits.max_other_clock:
        # Where the judged time is past that limit too, only what the other clock adds to it is hidden.
        is_past = comparison.ratio > 1 + limits.max_other_clock
        seen = max(comparison.high, comparison.ratio * (1 + limits.max_other_clock * is_past))
        is_hidden = comparison.outcome != "slower" or clock.ratio > seen
        if is_hidden and clock.after - clock.before > _LEAST_CLOCK_RISE * comparison.reference_seconds:
            yield "CPU time" if comparison.metric == "wall" else "wall time", "max_other_clock", clock
    if memory and memory.ratio > 1 + limits.max_memory and memory.after - memory.before > _LEAST_MEMORY_RISE:
        yield "peak memory", "max_memory", memory


def is_decisive(comparison: Comparison, limits: Thresholds) -> bool:
    """Whether more rounds could no longer change a decision."""
    if lost_its_work(comparison):
        return True
    if any(change.low <= 1 for _, _, change in rises(comparison, limits)):
        return False
    matters_not = comparison.low > 1 - limits.min_gain and comparison.high < 1 + limits.max_slowdown
    return matters_not or is_settled(comparison, (1 - limits.speed_gain, 1 + limits.max_slowdown))


def apply_thresholds(evidence: Evidence) -> tuple[Decision, str]:
    """The decision that size and time alone support, and the reason in a sentence."""
    limits, facts = evidence.thresholds, evidence.describe()
    saved, gained = 1 - evidence.size.credited, 1 - evidence.time_ratio
    faster, smaller = gained > 0 and gained >= limits.speed_gain, evidence.is_smaller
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
        f"{facts}: no gain was shown, and the run could have seen one of {percent(detectable)}.",
    )
