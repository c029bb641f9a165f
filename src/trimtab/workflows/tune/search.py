"""A greedy search: start from a built-in profile, keep each change that pays, then drop what no longer does.

It only chooses. What it measures on the way flatters its choice, so none of that is the winner's figure.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

from trimtab.base.model.profile import KnobValue
from trimtab.workflows.tune import space
from trimtab.workflows.tune.rules import Objective, Rules
from trimtab.workflows.tune.space import AS_IT_IS, Combination, Move
from trimtab.workflows.tune.trials import Trials

_FORWARD_SHARE = 0.7  # of the budget. The rest is for taking knobs out


class Search:
    def __init__(self, objective: Objective, trials: Trials) -> None:
        self.objective, self.trials = objective, trials
        self.best = AS_IT_IS
        self.built_in: Combination | None = None  # the best that was tried
        self._rules = Rules(objective, trials)
        self._breaking: set[tuple[str, KnobValue]] = set()
        self._unpaid: list[
            tuple[Move, Combination]
        ] = []  # link options, each with the `main_choices` under it

    def run(
        self, built_in: Sequence[Combination], own: Sequence[Combination], choices: Iterable[str]
    ) -> None:
        """`own` are the user's starts, such as the result of an earlier search."""
        goal = self.objective.goal
        self._start(built_in)
        for start in own:
            self._consider(start)
        self._tighten_link()
        self._climb(space.LINK_MOVES[goal])
        self._climb([*(Move({each: True}) for each in choices), *space.COMPILE_MOVES[goal]])
        self._tighten_link()  # other code may have more to fold or merge
        self._climb(space.LAST_MOVES[goal])
        self.trials.measurer.look_ahead([])
        self._prune()

    def after(self, base: Combination, knobs: Mapping[str, KnobValue | None]) -> Combination | None:
        """None if that is no change, or one that this compiler has no flags for."""
        measurer, found = self.trials.measurer, space.changed(base, knobs)
        if found == base or not measurer.is_possible(found):
            return None
        shorter = space.changed(found, {"sections": None})  # where it matters, gc_sections brings it along
        is_free = found in self.trials.records or not measurer.needs_compiling(found)
        return found if is_free or ("gc_sections", True) not in found else shorter

    def _start(self, starts: Sequence[Combination]) -> None:
        trials, is_for_size = self.trials, self.objective.goal == "size"
        for start in starts:
            self._consider(start, is_start=True)
            if not trials.works(start):
                continue
            self.built_in = start if self.best == start else self.built_in or start
            is_fast = (trials.records[start].ratio or 1) < 1 - self.objective.limits.min_gain
            is_over = self._rules.is_smaller(start, AS_IT_IS) if is_for_size else self._rules.too_large(start)
            if is_over and is_fast and not is_for_size:
                self._shrink(start)
            if self.best != AS_IT_IS or not is_over:  # the later starts promise less
                return

    def _shrink(self, base: Combination) -> None:
        """By exact sizes alone, until it fits."""
        for move in (*space.TIGHTER_LINKS, *space.SHRINKING_MOVES):
            if (candidate := self._new_candidate(base, move)) is None:
                continue
            with self.trials.trying(candidate, base) as trial:
                self.trials.weigh(candidate)
                if not self._rules.is_smaller(candidate, base):
                    trial.outcome, trial.why = "dropped", self._rules.no_saving(candidate, base)
                    self._unpaid += [(move, space.main_choices(base))] * (move in space.TIGHTER_LINKS)
                elif too_large := self._rules.too_large(base := candidate):
                    trial.outcome, trial.why = "dropped", f"{too_large} Further changes are tried on it."
                else:
                    self._judge(candidate)
                    return

    def _tighten_link(self) -> None:
        """These change no instruction, so they are judged together, and singly only if that fails."""
        if self.objective.goal == "speed" and self.best == AS_IT_IS:
            return
        steps = [self.best]
        main = space.main_choices(self.best)
        for move in (each for each in space.TIGHTER_LINKS if (each, main) not in self._unpaid):
            if (candidate := self._new_candidate(steps[-1], move)) is not None:
                with self.trials.trying(candidate, steps[-1]) as trial:
                    self.trials.weigh(candidate)
                    objection = self._rules.size_objection(candidate, steps[-1])
                    trial.outcome, trial.why = "dropped" if objection else "kept", objection or ""
                    if objection:
                        self._unpaid.append((move, main))
                    else:
                        steps.append(candidate)
        if len(steps) == 1 or (len(steps) > 2 and self._passes(steps[-1])):
            return
        for place, step in enumerate(steps[1:], 1):
            if not self._passes(step):
                self._breaking |= step - self.best
                for later in map(self.trials.records.__getitem__, steps[place + 1 :]):
                    later.outcome, later.at_fault = "dropped", []
                    later.why = f"It has the change of {self.trials.records[step].name}."
                self._tighten_link()
                return

    def _passes(self, candidate: Combination) -> bool:
        with self.trials.trying(candidate, self.best):
            self._judge(candidate)
        return self.best == candidate

    def _climb(self, moves: Sequence[Move]) -> None:
        for place, move in enumerate(moves):
            if (candidate := self._new_candidate(self.best, move)) is not None:
                later = filter(None, (self._candidate(self.best, each) for each in moves[place + 1 :]))
                affordable = islice(later, max(0, self.trials.allowance.builds - self.trials.builds - 1))
                self.trials.measurer.look_ahead(chain([candidate], affordable))
                self._consider(candidate)
                if self.trials.records[candidate].at_fault and len(move.knobs) == 1:
                    self._breaking |= candidate - self.best

    def _new_candidate(self, base: Combination, move: Move) -> Combination | None:
        found = self._candidate(base, move)
        return found if found is not None and self._is_open(found, base) else None

    def _candidate(self, base: Combination, move: Move) -> Combination | None:
        traits = {*self.trials.measurer.traits(base), f"links-with={self.trials.weights[base].linker}"}
        is_allowed = move.costs <= set(self.objective.allowed) and not self._breaking & move.knobs.items()
        found = self.after(base, move.knobs) if is_allowed and move.fits(base, traits) else None
        return None if found in self.trials.records else found

    def _is_open(self, candidate: Combination, parent: Combination) -> bool:
        """Each knob that no trial has gone without will need a build of its own at the end."""
        if candidate in self.trials.records:
            return False
        names, builds = dict(self.best).keys() - space.SAME_CODE, self.trials.allowance.builds
        unproved = sum(not self.trials.pair_for(name, self.best) for name in names)
        reserved = min(unproved, round(builds * (1 - _FORWARD_SHARE)))
        reserved += min(self.objective.runs_to_leave_out, builds // 2) * space.trains(self.best)
        if not (can := self.trials.can_afford(candidate, reserved, _FORWARD_SHARE)):
            self.trials.untried[space.describe_change(parent, candidate)] = None
        return can

    def _consider(self, candidate: Combination, *, is_start: bool = False) -> None:
        if not self._is_open(candidate, self.best):
            return
        with self.trials.trying(candidate, self.best) as trial:
            if self.trials.weigh_on_worker(candidate) and (
                why := self._rules.size_objection(candidate, self.best)
            ):
                trial.outcome, trial.why = "dropped", why
                return
            self.trials.weigh(candidate)
            if is_start and self.objective.goal == "speed" and self._rules.too_large(candidate):
                self.trials.time(candidate)  # to see if it is worth shrinking
            self._judge(candidate)

    def _judge(self, candidate: Combination) -> None:
        """Tests cost the most, so only what would be kept gets them."""
        rules, trial = self._rules, self.trials.records[candidate]
        objection = rules.size_objection(candidate, self.best) or rules.time_objection(candidate, self.best)
        trial.outcome, trial.why, trial.at_fault = "dropped", objection or "", []
        if not objection:
            self.trials.measurer.test(candidate, self.best)
            trial.outcome, self.best = "kept", candidate

    def _prune(self) -> None:
        trials = self.trials
        for name in sorted(dict(self.best), key=self._pruning_order):
            without = self.after(self.best, {name: None}) if name in dict(self.best) else None
            if not (without and trials.can_afford(without)):
                continue
            if without in trials.records and not trials.works(without):
                continue
            with trials.trying(without, self.best) as trial:
                trials.weigh(without)
                if self._rules.is_as_good(without, self.best):
                    if not space.has_same_code(without, self.best):  # the winner is tested again anyway
                        trials.measurer.test(without, self.best)
                    trial.outcome, trial.why, self.best = "kept", f"It does as well without {name}.", without
                elif trial.outcome == "measured":
                    trial.outcome, trial.why = "dropped", f"Without {name} it does worse, or is over a limit."

    def _pruning_order(self, name: str) -> tuple[bool, bool, bool, str]:
        """Relinks first, and then the knobs whose worth is unknown."""
        is_known = bool(self.trials.pair_for(name, self.best))
        return name == "sections", name not in space.SAME_CODE, is_known, name
