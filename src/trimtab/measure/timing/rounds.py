"""Runs candidates in rounds, each once a round in random order, and keeps their times."""

import random
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.workload import Metric, ResultFormat, Workload
from trimtab.base.process.server import ServerError
from trimtab.base.process.stopwatch import MISSES_CHILDREN, AroundLoad, Sample, Stopwatch
from trimtab.measure.timing.google_benchmark import read_times
from trimtab.measure.timing.outputs import OutputChecker
from trimtab.measure.timing.printed import read_printed

WHOLE = ""  # the one series of a program that reports no times of its own

_MOST_PADDING = 4096


@dataclass
class Candidate:
    name: str
    workload: Workload
    build: Path | None = None
    renew: Callable[[int], None] | None = None  # puts fresh copies of its programs in place, given the layout
    around_load: AroundLoad = nullcontext  # where it has a server
    needs_cpu: bool = False
    has_layouts: bool = False
    one_layout: str | None = None  # why it has none
    layouts: list[int] = field(default_factory=list)  # of each round
    samples: list[Sample] = field(default_factory=list)
    wall: dict[str, list[float]] = field(default_factory=dict)  # by series
    cpu: dict[str, list[float]] = field(default_factory=dict)
    warm_up: Sample | None = None
    warm_up_seconds: float = 0.0  # with those that start and stop a server
    statuses: set[int] = field(default_factory=set)
    failure: InputError | None = None
    timed_out: bool = False

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def times(self, series: str, metric: Metric) -> list[float]:
        return (self.wall if metric == "wall" else self.cpu)[series]


class Rounds:
    """A candidate that fails is given its `failure`, and runs no more."""

    def __init__(
        self,
        stopwatch: Stopwatch,
        format: ResultFormat | None,
        checker: OutputChecker | None = None,
        allowing_status: str = "list it in 'exit_codes'.",
    ) -> None:
        self.series: list[str] = []  # known after the first warm-up
        self.stopwatch = stopwatch
        self._format = format
        self._checker = checker
        self._allowing_status = allowing_status
        self._chance = random.Random()

    def warm_up(self, candidate: Candidate, *, must_pass: bool) -> None:
        """One run that isn't counted, unless it has had it."""
        if not candidate.warm_up_seconds and not candidate.failure and (ran := self._run(candidate)):
            candidate.warm_up, candidate.warm_up_seconds = ran[0], ran[0].finished.seconds + ran[0].untimed
        if must_pass:
            candidate.raise_failure()

    def run_round(self, candidates: Iterable[Candidate], layout: int = 0) -> None:
        order = [candidate for candidate in candidates if not candidate.failure]
        self._chance.shuffle(order)
        # Two copies of one file can differ by 2%, since their pages fall differently in the caches.
        for candidate in order:
            if candidate.renew:
                candidate.renew(layout)
        self._chance.shuffle(order)
        for candidate in order:
            if ran := self._run(candidate):
                candidate.samples.append(ran[0])
                candidate.layouts.append(layout)
                for series, (wall, cpu) in ran[1].items():
                    candidate.wall.setdefault(series, []).append(wall)
                    candidate.cpu.setdefault(series, []).append(cpu)
            elif candidate.failure and candidate.has_layouts and layout:
                moved = f"{candidate.failure.message} That was with its code linked at other addresses."
                candidate.failure = InputError(moved, candidate.failure.hint)

    def _run(self, candidate: Candidate) -> tuple[Sample, dict[str, tuple[float, float]]] | None:
        workload = candidate.workload
        written = [workload.cwd / name for name in workload.outputs]
        # The length of a build's path would otherwise shift its stack by the same amount in every run.
        padding = {"TRIMTAB_PAD": "x" * self._chance.randrange(_MOST_PADDING)}
        try:
            before = [_stamp(path) for path in written]
            sample = self.stopwatch.time(workload, padding, around_load=candidate.around_load)
            if not (finished := sample.finished).exited_with(workload.exit_codes):
                candidate.timed_out = bool(finished.timeout)
                hint = "Raise its timeout." if finished.timeout else "Run it by hand to see why."
                if finished.status >= 0 and not finished.timeout:
                    hint += " If that status is normal, " + self._allowing_status
                raise InputError(f"`{workload.command}` {finished.ending.rstrip('.')}.", hint)
            if sample.misses_children and candidate.needs_cpu and not self._format:
                raise InputError(MISSES_CHILDREN, 'Or use metric = "wall".')
            for path, stamp in zip(written, before, strict=True):
                if _stamp(path) == stamp:  # an earlier run's file must not pass for this one's
                    raise InputError(f"`{workload.command}` did not write {path}.", "Check 'outputs'.")
            times = (
                self._reported_times(workload)
                if self._format
                else {WHOLE: (sample.finished.seconds, sample.cpu)}
            )
        except InputError as error:
            candidate.failure = error
            candidate.timed_out |= isinstance(error, ServerError) and error.timed_out
            return None
        candidate.statuses.add(finished.status)
        self.series = self.series or list(times)
        if self._checker and candidate.build:
            printed = [] if self._format else [self.stopwatch.stdout]
            self._checker.record(candidate.name, [*printed, *written], candidate.build, finished.status)
        return sample, {series: times[series] for series in self.series}

    def _reported_times(self, workload: Workload) -> dict[str, tuple[float, float]]:
        try:
            times = read_times(read_printed(self.stopwatch.stdout), takes_zero=bool(self.series))
        except InputError as error:
            raise InputError(f"`{workload.command}`: {error.message}", error.hint) from None
        if missing := [series for series in self.series if series not in times]:
            raise InputError(
                f"`{workload.command}` did not report {missing[0]}.", "Each run must report the same."
            )
        return times


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_ctime_ns) if path.exists() else None
