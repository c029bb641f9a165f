"""Runs contenders in rounds, each once a round in random order, and keeps their times."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.bench.google_benchmark import read_times
from trimtab.bench.outputs import OutputLedger
from trimtab.bench.printed import read_printed
from trimtab.errors import InputError
from trimtab.model.workload import Metric, ResultFormat, Workload
from trimtab.process.stopwatch import Lap, Stopwatch

WHOLE = ""  # the one series of a program that reports no times of its own

_ROUNDS_A_COPY = 2
_MOST_PADDING = 4096


@dataclass
class Contender:
    name: str
    workload: Workload
    build: Path | None = None
    renew: Callable[[], None] | None = None  # puts fresh copies of its programs in place
    laps: list[Lap] = field(default_factory=list)
    wall: dict[str, list[float]] = field(default_factory=dict)  # by series
    cpu: dict[str, list[float]] = field(default_factory=dict)
    warm_up_seconds: float = 0.0
    failure: InputError | None = None

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def times(self, series: str, metric: Metric) -> list[float]:
        return (self.wall if metric == "wall" else self.cpu)[series]


class Rounds:
    """A contender that fails is given its `failure`, and runs no more."""

    def __init__(
        self, stopwatch: Stopwatch, format: ResultFormat | None, ledger: OutputLedger | None = None
    ) -> None:
        self.series: list[str] = []  # known after the first warm-up
        self._stopwatch = stopwatch
        self._format = format
        self._ledger = ledger
        self._chance = random.Random()

    def warm_up(self, contender: Contender, *, must_pass: bool) -> None:
        """One run that isn't counted, unless it has had it."""
        if not contender.warm_up_seconds and not contender.failure and (ran := self._run(contender)):
            contender.warm_up_seconds = ran[0].finished.seconds
        if must_pass:
            contender.raise_failure()

    def run_round(self, contenders: Iterable[Contender]) -> None:
        order = [contender for contender in contenders if not contender.failure]
        self._chance.shuffle(order)
        # Two copies of one file can differ by 2%, since their pages fall differently in the caches.
        for contender in order:
            if contender.renew and len(contender.laps) % _ROUNDS_A_COPY == 0:
                contender.renew()
        self._chance.shuffle(order)
        for contender in order:
            if ran := self._run(contender):
                contender.laps.append(ran[0])
                for series, (wall, cpu) in ran[1].items():
                    contender.wall.setdefault(series, []).append(wall)
                    contender.cpu.setdefault(series, []).append(cpu)

    def _run(self, contender: Contender) -> tuple[Lap, dict[str, tuple[float, float]]] | None:
        workload = contender.workload
        written = [workload.cwd / name for name in workload.outputs]
        # The length of a build's path would otherwise shift its stack by the same amount in every run.
        padding = {"TRIMTAB_PAD": "x" * self._chance.randrange(_MOST_PADDING)}
        try:
            before = [_stamp(path) for path in written]
            lap = self._stopwatch.time(workload, padding)
            if not lap.finished.ok:
                hint = "Raise its timeout." if lap.finished.timeout else "Run it by hand to see why."
                raise InputError(f"`{workload.command}` {lap.finished.ending.rstrip('.')}.", hint)
            for path, stamp in zip(written, before, strict=True):
                if _stamp(path) == stamp:  # an earlier run's file must not pass for this one's
                    raise InputError(f"`{workload.command}` did not write {path}.", "Check 'outputs'.")
            times = (
                self._reported_times(workload) if self._format else {WHOLE: (lap.finished.seconds, lap.cpu)}
            )
        except InputError as error:
            contender.failure = error
            return None
        self.series = self.series or list(times)
        if self._ledger and contender.build:
            printed = [] if self._format else [self._stopwatch.stdout]
            self._ledger.record(contender.name, [*printed, *written], contender.build)
        return lap, {series: times[series] for series in self.series}

    def _reported_times(self, workload: Workload) -> dict[str, tuple[float, float]]:
        try:
            times = read_times(read_printed(self._stopwatch.stdout))
        except InputError as error:
            raise InputError(f"`{workload.command}`: {error.message}", error.hint) from None
        if missing := [series for series in self.series if series not in times]:
            raise InputError(
                f"`{workload.command}` did not report {missing[0]}.", "Each run must report the same."
            )
        return times


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_ctime_ns) if path.exists() else None
