"""How logic tells the command layer what it is doing, without printing."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeVar

from trimtab.base.model.triage import Triage
from trimtab.base.model.tuning import Tuning, TuningPlan

Task = Literal["instrument", "train", "build", "rewrite", "test"]
T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    project: str
    tasks: dict[str, tuple[Task, ...]]  # by profile. One that has none will be skipped, for want of training
    benchmarks: tuple[str, ...]
    max_rounds: int


@dataclass
class ProgressStep:
    outcome: str = ""  # a few words to show once it is done, such as "cached"


class Progress:
    """Ignores every event. The terminal's subclass shows them."""

    def plan(self, plan: Plan) -> None:
        """What an evaluation is about to do."""

    def tuning(self, plan: TuningPlan) -> None:
        """What a search is about to do."""

    def stopped(self, tuning: Tuning) -> None:
        """What an interrupted search had found."""

    def triage_stopped(self, triage: Triage) -> None:
        """What an interrupted triage had found."""

    @contextmanager
    def step(self, title: str) -> Iterator[ProgressStep]:
        yield ProgressStep()

    def update(self, detail: str) -> None:
        """How far the current step has come."""

    def warn(self, message: str) -> None:
        """Something that the user should know now. It is in the result too."""

    def expect(self, seconds: float) -> None:
        """About how long the whole run has left."""

    def counting_down(
        self, items: Sequence[T], has_failed: Callable[[], bool] = lambda: False
    ) -> Iterator[T]:
        """For a run of like parts: each is expected to take the mean of those so far.

        `has_failed` is asked after each part, since one that fails ends early.
        """
        seconds: list[float] = []
        for done, item in enumerate(items, 1):
            started = time.monotonic()
            yield item
            seconds += [] if has_failed() else [time.monotonic() - started]
            if seconds:
                self.expect(sum(seconds) / len(seconds) * (len(items) - done))


class Prefixed(Progress):
    """Says which of many builds each event belongs to."""

    def __init__(self, outer: Progress, prefix: str) -> None:
        self._outer, self._prefix = outer, prefix

    @contextmanager
    def step(self, title: str) -> Iterator[ProgressStep]:
        with self._outer.step(f"{self._prefix}, {title}") as step:
            yield step

    def update(self, detail: str) -> None:
        self._outer.update(detail)

    def warn(self, message: str) -> None:
        self._outer.warn(f"{self._prefix}: {message}")


class Within(Progress):
    """Shows steps as the details of one that is running, and leaves warnings to the result."""

    def __init__(self, outer: Progress) -> None:
        self._outer = outer

    @contextmanager
    def step(self, title: str) -> Iterator[ProgressStep]:
        self._outer.update(title.rpartition(": ")[2])
        yield ProgressStep()
