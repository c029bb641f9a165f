"""Runs a factored model beside its original, for the error of its outputs and for its speed."""

import random
import statistics
import time
from collections.abc import Sequence

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import OutputError, TrialSpeed
from trimtab.base.model.timing import MIN_ROUNDS, TimingLimits
from trimtab.base.stats.sequential import is_settled, judge, log_ratios, plan_looks
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.capture.calls import Runner, TracedModel
from trimtab.rank.outputs import output_error
from trimtab.rank.watchdog import Watchdog

_LIMITS = TimingLimits(max_seconds=30.0)


class SideBySide:
    def __init__(
        self, model: TracedModel, factored: Runner, inputs: Sequence[Input], watchdog: Watchdog
    ) -> None:
        self._runners: list[Runner] = [model.run_plain, factored]
        self._signature, self._inputs, self._watchdog = model.signature, inputs, watchdog

    def errors(self, names: Sequence[str]) -> list[OutputError]:
        errors: dict[str, OutputError] = {}
        for each in self._inputs:
            values = each.values(self._signature)
            with self._watchdog.watching(each.label):
                outputs = [run(values) for run in self._runners]
            for name, original, factored in zip(names, *outputs, strict=True):
                errors[name] = output_error(name, original, factored, errors.get(name))
        return [*errors.values()]

    def speed(self, progress: Progress, comparisons: int = 1) -> TrialSpeed:
        """By the method of `trimtab compare`: rounds in random order, judged only at planned looks."""
        affordable = int(_LIMITS.max_seconds / sum(self._round(0)))
        rounds: list[list[float]] = []
        for look in plan_looks(min(_LIMITS.max_rounds, max(MIN_ROUNDS, affordable)), comparisons):
            while len(rounds) < look.rounds:
                progress.update(f"round {len(rounds) + 1}")
                rounds.append(self._round(len(rounds)))
            original, factored = zip(*rounds, strict=True)
            found = judge(log_ratios(factored, original), look.alpha)
            if found and is_settled(found):
                break
        assert found
        before, after = statistics.median(original), statistics.median(factored)
        return TrialSpeed(before, after, found.ratio, found.low, found.high, look.rounds, found.outcome)

    def _round(self, number: int) -> list[float]:
        each = self._inputs[number % len(self._inputs)]
        values, seconds = each.values(self._signature), [0.0, 0.0]
        with self._watchdog.watching(each.label):
            for side in random.sample((0, 1), 2):
                started = time.perf_counter()
                self._runners[side](values)
                seconds[side] = time.perf_counter() - started
        return seconds
