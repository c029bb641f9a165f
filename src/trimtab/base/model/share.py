"""How much of a benchmark's time a profile's flags can reach."""

from typing import Literal

from msgspec import Struct

from trimtab.base.model.workload import Metric

PartKind = Literal["scoped", "unscoped", "kernel", "waiting", "unknown"]


class TimePart(Struct, frozen=True):
    kind: PartKind
    file: str | None  # the name of the program or library, for code that has one
    share: float


class TimeShare(Struct, frozen=True):
    """The share of the baseline's time that is spent in scoped code, with its 95% interval."""

    benchmark: str
    metric: Metric
    share: float | None = None
    low: float | None = None
    high: float | None = None  # as if all the unknown time were in scope
    parts: tuple[TimePart, ...] = ()  # largest first; they add up to 1
    samples: int = 0
    runs: int = 0
    problem: str | None = None  # why it could not be measured
