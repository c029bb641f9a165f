"""What the search needs of a project. `builds.py` has the real thing."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from trimtab.workflows.tune.space import Combination

TrialPair = tuple[Combination, Combination]  # the one that is timed, and its reference


class TrialSize(Struct, frozen=True):
    file: int  # for firmware, its flash
    loaded: int
    content: str  # the same only for the same code and data
    compiled: bool
    linker: str | None = None  # None for the project's own


class TimeRatio(Struct, frozen=True):
    """Geometric means over the benchmarks, with bounds of 99% or more."""

    ratio: float
    low: float
    high: float
    worst: float  # the highest ratio that any one benchmark is likely to have
    worst_low: float  # the highest that one is shown to have
    rises: tuple[tuple[str, str], ...] = ()  # the key of each limit on another cost that it is over, and how

    @property
    def likely_high(self) -> float:
        return likely(self.ratio, self.high)

    def inverse(self) -> "TimeRatio":
        return TimeRatio(1 / self.ratio, 1 / self.high, 1 / self.low, 1 / self.low, 1 / self.high)


def likely(ratio: float, bound: float) -> float:
    """Half-way to the bound, which about one estimate in twenty misses. The search needs no more proof."""
    return math.sqrt(ratio * bound)


class Measurer(Protocol):
    """`weigh` and `test` raise TrimtabError for a combination that is broken, or that lacks a tool."""

    is_timed: bool

    def traits(self, combination: Combination) -> frozenset[str]: ...

    def name(self, combination: Combination) -> str: ...

    def is_possible(self, combination: Combination) -> bool:
        """Whether this kind of compiler has flags for it."""

    def needs_compiling(self, combination: Combination) -> bool: ...

    def is_cached(self, combination: Combination) -> bool:
        """Whether an earlier search tried it."""

    def weigh(self, combination: Combination) -> TrialSize: ...

    def look_ahead(self, combinations: Iterable[Combination]) -> None:
        """The first is tried now, and the others next unless it is kept."""

    def weigh_on_worker(self, combination: Combination) -> TrialSize | None:
        """Close to what `weigh` would give, if a worker has built it."""

    def time(self, pairs: Sequence[TrialPair]) -> dict[TrialPair, TimeRatio | str]:
        """A pair that gave no times gets the reason."""

    def test(self, combination: Combination, parent: Combination) -> None: ...
