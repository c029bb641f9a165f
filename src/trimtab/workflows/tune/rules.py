"""When one trial is better than another, and when it is over a limit. docs/tune.md has these in words."""

from collections.abc import Collection
from dataclasses import dataclass

from trimtab.base.model.evaluation import Thresholds, percent
from trimtab.base.model.tuning import Goal
from trimtab.workflows.tune.measurer import TimeRatio
from trimtab.workflows.tune.space import AS_IT_IS, Combination, has_same_code
from trimtab.workflows.tune.trials import Trials

_LEAST_SAVING = 0.0025  # of the loaded bytes. Less is not worth other code, or another linker
_LEAST_GAIN = 0.01  # of the time


@dataclass(frozen=True)
class Objective:
    goal: Goal
    limits: Thresholds
    allowed: Collection[str] = ()
    runs_to_leave_out: int = 0  # each takes a build, if the winner is trained


@dataclass(frozen=True)
class Rules:
    """Each method takes combinations that have been weighed. An objection is a sentence."""

    objective: Objective
    trials: Trials

    def size_objection(self, candidate: Combination, best: Combination) -> str | None:
        weights, name = self.trials.weights, self.trials.records[best].name
        if weights[candidate].content == weights[best].content:
            return f"Its code and data are those of {name}."
        if self._goes_by_size(candidate, best) and not self.is_smaller(candidate, best):
            return self.no_saving(candidate, best)
        return self.too_large(candidate)

    def time_objection(self, candidate: Combination, best: Combination) -> str | None:
        if not self.trials.measurer.is_timed:
            return None
        if self._goes_by_size(candidate, best):
            return self._too_costly(candidate, best, *self.trials.time(candidate))
        against_baseline, against_best = self.trials.time(candidate, best)
        if not self._beats(candidate, best, against_best):
            name = self.trials.records[best].name
            return f"Its time against {name}, {against_best.ratio - 1:+.1%}, is no clear gain."
        return self._too_costly(candidate, best, against_baseline)

    def is_as_good(self, without: Combination, best: Combination) -> bool:
        """A knob that was kept for its time must show that gain once more, in new runs."""
        if self.trials.weights[without].content == self.trials.weights[best].content:
            return True
        by_size = self._goes_by_size(without, best)
        if (by_size and self._is_missed(without, best)) or self.too_large(without):
            return False
        if has_same_code(without, best) or not self.trials.measurer.is_timed:
            return True
        against_baseline, *against_best = self.trials.time(without, *([] if by_size else [best]))
        is_worse = any(self._beats(best, without, each.inverse()) for each in against_best)
        return not (is_worse or self._too_costly(without, best, against_baseline))

    def no_saving(self, candidate: Combination, other: Combination) -> str:
        new, old = self.trials.weights[candidate], self.trials.weights[other]
        if "firmware" in self.trials.measurer.traits(other):
            return f"Its flash changes by {new.loaded - old.loaded:+,} bytes, which does not pay."
        change = f"{new.file - old.file:+,} bytes, and its loaded bytes by {new.loaded - old.loaded:+,}"
        return f"Its file changes by {change}, which does not pay."

    def too_large(self, candidate: Combination) -> str | None:
        ours, theirs = self.trials.weights[candidate], self.trials.weights[AS_IT_IS]
        growth = max(ours.file / theirs.file, ours.loaded / theirs.loaded) - 1
        if growth <= (limit := self.objective.limits.max_growth):
            return None
        return f"It grows by {percent(growth)}, over the {percent(limit)} allowed."

    def is_smaller(self, ours: Combination, theirs: Combination, least: float = _LEAST_SAVING) -> bool:
        """Padding is no saving, but it does ship."""
        new, old = self.trials.weights[ours], self.trials.weights[theirs]
        is_free = self.objective.goal == "size" and has_same_code(ours, theirs) and new.linker == old.linker
        if is_free and new.loaded < old.loaded and new.file < old.file:
            return True
        return new.loaded <= old.loaded * (1 - least) and new.file + new.loaded < old.file + old.loaded

    def _is_missed(self, without: Combination, best: Combination) -> bool:
        """Padding earns a knob no place, but to take one out must not add to what ships."""
        new, old = self.trials.weights[without], self.trials.weights[best]
        is_padded = new.file + new.loaded > (old.file + old.loaded) * (1 + _LEAST_SAVING)
        return is_padded or self.is_smaller(best, without)

    def _goes_by_size(self, one: Combination, other: Combination) -> bool:
        return self.objective.goal == "size" or has_same_code(one, other)

    def _too_costly(self, candidate: Combination, best: Combination, time: TimeRatio) -> str | None:
        """The same instructions as the best's get the benefit of the doubt."""
        limit = self.objective.limits.max_slowdown
        if (time.worst_low if has_same_code(candidate, best) else time.worst) - 1 > limit:
            return f"It may take {percent(time.worst - 1)} more time, over the {percent(limit)} allowed."
        excused = {"max_memory"} if "allocator" in dict(candidate) else set()  # that is part of its cost
        return next((text for key, text in time.rises if key not in excused), None)

    def _beats(self, ours: Combination, theirs: Combination, time: TimeRatio) -> bool:
        """For speed: it is faster, or else smaller and as fast."""
        limits = self.objective.limits
        adds_bolt = ("bolt", True) in ours - theirs  # `evaluate` asks that much of BOLT
        if time.likely_high < 1 and time.ratio <= 1 - (limits.speed_gain if adds_bolt else _LEAST_GAIN):
            return True
        is_as_fast = theirs != AS_IT_IS and time.ratio < 1 + _LEAST_GAIN
        return is_as_fast and self.is_smaller(ours, theirs, limits.min_gain)
