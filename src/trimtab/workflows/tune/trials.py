"""The record of a search's trials, and the budget that they are paid from."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from trimtab.base.errors import BuildError, DiskFullError, ToolMissingError, TrimtabError
from trimtab.base.model.progress import Progress
from trimtab.base.model.tuning import TrialOutcome, TuningTrial
from trimtab.workflows.tune.measurer import Measurer, TimeRatio, TrialSize
from trimtab.workflows.tune.space import (
    AS_IT_IS,
    Combination,
    changed,
    choices_of,
    describe_change,
    differences,
    knobs_of,
)

_VERDICT_IN_TRIALS = 6


@dataclass(frozen=True)
class Allowance:
    builds: int
    seconds: float | None = None
    clock: Callable[[], float] = time.monotonic


class Trials:
    def __init__(self, measurer: Measurer, allowance: Allowance, progress: Progress) -> None:
        self.measurer, self.allowance, self._progress = measurer, allowance, progress
        self._started = allowance.clock()
        self.weights: dict[Combination, TrialSize] = {AS_IT_IS: measurer.weigh(AS_IT_IS)}
        self.records = {AS_IT_IS: self._new_record(AS_IT_IS, AS_IT_IS)}
        self._elsewhere: set[Combination] = set()  # only a worker has built these
        self.expected = 0  # trials in all
        self.untried: dict[str, None] = {}
        baseline, weight = self.records[AS_IT_IS], self.weights[AS_IT_IS]
        baseline.outcome, baseline.why, baseline.bytes = "kept", "The project's own build.", weight.file
        baseline.loaded_bytes, baseline.ratio = weight.loaded, 1.0 if measurer.is_timed else None

    @property
    def builds(self) -> int:
        return sum(each.compiled is True for each in self.records.values())

    @property
    def relinks(self) -> int:
        return sum(each.compiled is False for each in self.records.values())

    @property
    def seconds(self) -> float:
        return self.allowance.clock() - self._started

    def has_time(self, share: float = 1.0) -> bool:
        return self.allowance.seconds is None or self.seconds < share * self.allowance.seconds

    def can_afford(self, combination: Combination, reserved_builds: int = 0, share: float = 1.0) -> bool:
        """`share` is the part of the time that may be gone. What an earlier search left takes none."""
        if combination in self.records:
            return True
        if (
            self.measurer.needs_compiling(combination)
            and self.builds + reserved_builds >= self.allowance.builds
        ):
            return False
        return self.has_time(share) or self.measurer.is_cached(combination)

    @contextmanager
    def trying(self, combination: Combination, parent: Combination) -> Iterator[TuningTrial]:
        """What breaks meanwhile is put down to the change from `parent`, and the search goes on."""
        trial = self.records.get(combination) or self._new_record(combination, parent)
        before = (trial.outcome, trial.why) if combination in self.records else None
        with self._progress.step(f"{trial.name}: {describe_change(parent, combination)}") as step:
            self.records[combination] = trial
            try:
                yield trial
            except DiskFullError:
                raise
            except TrimtabError as error:
                outcome: TrialOutcome = "skipped" if isinstance(error, ToolMissingError) else "broken"
                trial.outcome, trial.why, trial.at_fault = (
                    outcome,
                    str(error),
                    differences(parent, combination),
                )
                trial.log = str(error.log) if error.log else None
                trial.compiled = None if outcome == "skipped" else trial.compiled
            self._progress.expect(self._seconds_left())
            found = f"{trial.outcome}. {trial.why}" if trial.why else trial.outcome
            step.outcome = "as before" if before == (trial.outcome, trial.why) else found

    def weigh(self, combination: Combination) -> TrialSize:
        if combination not in self.weights or combination in self._elsewhere:
            self._elsewhere.discard(combination)
            self.weights.pop(combination, None)
            trial = self.records[combination]
            trial.compiled = self.measurer.needs_compiling(combination)  # it counts even if it fails
            weight = self.weights[combination] = self.measurer.weigh(combination)
            trial.compiled, trial.bytes, trial.loaded_bytes = weight.compiled, weight.file, weight.loaded
        return self.weights[combination]

    def weigh_on_worker(self, combination: Combination) -> bool:
        if weight := self.measurer.weigh_on_worker(combination):
            self.weights[combination], trial = weight, self.records[combination]
            trial.compiled, trial.bytes, trial.loaded_bytes = True, weight.file, weight.loaded
            trial.on_worker = True
            self._elsewhere.add(combination)
        return bool(weight)

    def time(self, combination: Combination, *references: Combination) -> list[TimeRatio]:
        """Against the baseline, and then against each of `references`."""
        pairs = [(combination, each) for each in (AS_IT_IS, *references)]
        found, times = self.measurer.time([*dict.fromkeys(pairs)]), []
        for pair in pairs:
            if isinstance(each := found[pair], str):
                raise BuildError(each)
            times.append(each)
        self.records[combination].ratio = times[0].ratio
        return times

    def works(self, combination: Combination) -> bool:
        """As far as is known."""
        return combination in self.weights and self.records[combination].outcome != "broken"

    def pair_for(self, name: str, combination: Combination) -> tuple[Combination, Combination] | None:
        """Two trials without and with one of its settings, and otherwise as near to it as there are."""
        setting, plain = (name, dict(combination)[name]), {"sections": None} if name != "sections" else {}
        built_here = (each for each in self.weights if each not in self._elsewhere)
        working = {changed(each, plain): each for each in filter(self.works, built_here)}
        pairs = [
            (working[without], each)
            for shortened, each in working.items()
            if setting in each and (without := changed(shortened, {name: None})) in working
        ]
        return min(pairs, key=lambda pair: len(pair[1] ^ combination), default=None)

    def _seconds_left(self) -> float:
        """Each trial to come is taken to cost the mean so far, and the verdict as much as a few more."""
        each, limit = self.seconds / (len(self.records) - 1), self.allowance.seconds or math.inf
        trials = each * max(0, self.expected - len(self.records))
        return min(trials, max(0.0, limit - self.seconds)) + _VERDICT_IN_TRIALS * each

    def _new_record(self, combination: Combination, parent: Combination) -> TuningTrial:
        return TuningTrial(
            name=self.measurer.name(combination),
            knobs=knobs_of(combination),
            choices=choices_of(combination),
            parent=self.measurer.name(parent),
            change=describe_change(parent, combination),
            outcome="measured",
        )
