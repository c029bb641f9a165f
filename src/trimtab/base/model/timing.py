"""What timing gives."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, structs

from trimtab.base.model import FORMAT
from trimtab.base.model.workload import Metric

Outcome = Literal["faster", "slower", "equivalent", "inconclusive"]

MIN_ROUNDS = 20
MOST_ROUNDS = 1000  # the estimate takes memory in the square of the rounds


@dataclass(frozen=True)
class TimingLimits:
    max_rounds: int = 160
    max_seconds: float = 900.0  # for one benchmark; it shortens the plan, but never below MIN_ROUNDS


class Confirmation(Struct, frozen=True):
    """A comparison's own figures, where they are across layouts."""

    confirmed: bool  # a change was shown
    layouts: int
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    problem: str | None = None  # only in older reports


class Change(Struct, frozen=True):
    """A ratio with its 99% interval, and the two medians."""

    ratio: float
    low: float
    high: float
    before: float
    after: float


class Comparison(Struct, kw_only=True):
    name: str
    benchmark: str
    metric: Metric
    ratio: float  # the candidate's time over the reference's
    low: float
    high: float
    rounds: int
    outcome: Outcome
    detectable: float  # the smallest change, as a fraction, that this run would find four times in five
    advice: str | None = None  # what would settle an inconclusive one
    confirmation: Confirmation | None = None
    emulated: bool = False  # the ratio is an emulator's, and no evidence of speed
    layouts: int = 1
    one_layout: str | None = None  # why a build could not be linked in others
    seconds: float = 0.0  # the candidate's median
    reference_seconds: float = 0.0
    other_clock: Change | None = None  # wall time under the cpu metric, and the reverse
    memory: Change | None = None  # the peak, in bytes
    set_aside: bool = False  # next to nothing is left of its time, so its work may be gone


def as_emulated(comparison: Comparison) -> Comparison:
    advice = "These are an emulator's times, and no evidence of speed. Time it on the real platform."
    return structs.replace(comparison, emulated=True, outcome="inconclusive", advice=advice)


class Summary(Struct, frozen=True):
    mean: float
    median: float
    p95: float
    samples: list[float]  # seconds, in the order of the rounds


class Measurement(Struct, frozen=True):
    name: str
    metric: Metric
    wall: Summary
    cpu: Summary
    peak_bytes: int

    @property
    def judged(self) -> Summary:
        return self.wall if self.metric == "wall" else self.cpu


class CompareResult(Struct, kw_only=True):
    format: int = FORMAT
    baseline: str
    comparisons: list[Comparison]
    measurements: list[Measurement]
    warnings: list[str] = []
