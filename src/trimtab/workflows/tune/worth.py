"""What each of the winner's knobs is worth, what was withheld, and how much rests on each training run."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from trimtab.base.model.profile import KnobValue
from trimtab.base.model.tuning import Effect, KnobWorth, RunLeftOut, Withheld
from trimtab.toolchain.knob import COSTS, Cost
from trimtab.workflows.tune import space
from trimtab.workflows.tune.builds import LEFT_OUT
from trimtab.workflows.tune.measurer import TrialPair
from trimtab.workflows.tune.search import Search
from trimtab.workflows.tune.space import AS_IT_IS, Combination

E = TypeVar("E", bound=Effect)

_OVER_BUDGET = "The budget left no room to measure it."


class Appraisal:
    """Its times come from new runs, after the winner is known."""

    def __init__(self, search: Search, winner: Combination) -> None:
        self._search, self._trials, self._winner = search, search.trials, winner
        self._untimed: list[tuple[TrialPair, Effect]] = []

    def recipe(self) -> list[KnobWorth]:
        found = []
        for name in (*space.knobs_of(self._winner), *space.choices_of(self._winner)):
            worth = KnobWorth(knob=name, value=dict(self._winner)[name])
            without = self._search.after(self._winner, {name: None})
            if without is not None and self._trials.can_afford(without):
                self._measure(without, f"It shows what {name} is worth.")
            if pair := self._trials.pair_for(name, self._winner):
                self._fill(worth, *pair)
            else:
                worth.problem = "The other knobs need it." if without is None else self._why_not(without)
            found.append(worth)
        return found

    def left_out(self, runs: Sequence[str]) -> list[RunLeftOut]:
        return [
            self._against(AS_IT_IS, self._winner | {(LEFT_OUT, str(number))}, RunLeftOut(run=run))
            for number, run in enumerate(runs, 1)
            if self._search.objective.runs_to_leave_out and space.trains(self._winner)
        ]

    def withheld(self) -> list[Withheld]:
        return [*self._withheld()]

    def time(self) -> None:
        """Adds the times to all that the other methods gave."""
        if not (self._untimed and self._trials.measurer.is_timed and self._trials.has_time()):
            return
        pairs = [(self._untimed[0][0][0], AS_IT_IS), *(pair for pair, _ in self._untimed)]
        times, objective = self._trials.measurer.time([*dict.fromkeys(pairs)]), self._search.objective
        for pair, effect in self._untimed:
            if isinstance(found := times[pair], str):
                effect.problem, effect.bytes, effect.loaded_bytes = found, None, None
                continue
            effect.ratio, effect.low, effect.high = found.ratio, found.low, found.high
            if isinstance(effect, RunLeftOut):
                effect.holds = found.high < (
                    1 if objective.goal == "speed" else 1 + objective.limits.max_slowdown
                )

    def _withheld(self) -> Iterator[Withheld]:
        for cost in (each for each in COSTS if each not in self._search.objective.allowed):
            if (paid := self._paying(cost)) != self._winner:
                knobs = space.knobs_of(paid - self._winner)
                yield self._against(self._winner, paid, Withheld(cost=cost, knobs=knobs), tested=True)

    def _paying(self, cost: Cost) -> Combination:
        """The winner with the first value of each knob that has this cost."""
        paid, taken = self._winner, dict[str, KnobValue | None]()
        for move in space.moves_for(self._search.objective.goal):
            is_open = move.costs == {cost} and taken.keys().isdisjoint(move.knobs)
            fits = is_open and move.fits(paid, self._trials.measurer.traits(paid))
            if fits and (found := self._search.after(paid, move.knobs)) is not None:
                paid, taken = found, taken | dict(move.knobs)
        return paid

    def _against(self, before: Combination, after: Combination, effect: E, *, tested: bool = False) -> E:
        if self._trials.can_afford(after):
            self._measure(after, "It is for the report alone.", tested=tested)
        if self._trials.works(after):
            self._fill(effect, before, after)
        else:
            effect.problem = self._why_not(after)
        return effect

    def _measure(self, combination: Combination, why: str, *, tested: bool = False) -> None:
        if combination not in self._trials.records:
            with self._trials.trying(combination, self._winner) as trial:
                self._trials.weigh(combination)
                if tested:
                    self._trials.measurer.test(combination, self._winner)
                trial.why = why

    def _why_not(self, combination: Combination) -> str:
        trial = self._trials.records.get(combination)
        return f"{trial.name} is {trial.outcome}: {trial.why}" if trial else _OVER_BUDGET

    def _fill(self, effect: Effect, before: Combination, after: Combination) -> None:
        old, new = self._trials.weights[before], self._trials.weights[after]
        effect.bytes, effect.loaded_bytes = new.file - old.file, new.loaded - old.loaded
        effect.trials = tuple(self._trials.records[each].name for each in (before, after))
        self._untimed.append(((after, before), effect))
