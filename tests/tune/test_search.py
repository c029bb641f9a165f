"""The search, on made-up projects whose best build is known."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.evaluation import Thresholds
from trimtab.base.model.progress import Progress
from trimtab.toolchain.knob import COSTS
from trimtab.workflows.tune import space
from trimtab.workflows.tune.measurer import TimeRatio, TrialSize
from trimtab.workflows.tune.rules import Objective
from trimtab.workflows.tune.search import Search
from trimtab.workflows.tune.trials import Allowance, Trials
from trimtab.workflows.tune.worth import Appraisal

SIZE = frozenset({"lto": "full", "opt": "s", "sections": True, "gc_sections": True, "icf": "safe"}.items())
PGO = frozenset({"lto": "full", "pgo": True}.items())
STARTS = {"size": [SIZE, SIZE | PGO, PGO], "speed": [PGO, frozenset([("lto", "full")])]}


class MadeUp:
    """Each setting multiplies the size, and the time, by its own factor."""

    def __init__(self, sizes, times=None, breaks=(), lacks=(), noise=0.0, padding=None):
        self.sizes, self.times, self.breaks, self.lacks = sizes, times or {}, set(breaks), set(lacks)
        self.is_timed, self.noise, self.padding = times is not None, noise, padding or {}
        self.compiled, self.chance, self.now = {frozenset()}, random.Random(1), 0
        self.tested, self.timed, self.earlier = [], [], set()
        self.workers, self.ahead = 0, set()

    def traits(self, combination):
        return frozenset(["clang", "elf", "program", "trains", "own-O3"])

    def name(self, combination):
        return space.describe_change(frozenset(), combination) or "release"

    def is_possible(self, combination):
        names = dict(combination)
        return all(name.split("_")[0] in names for name in names if name.startswith(("pgo_", "bolt_")))

    def objects(self, combination):
        linking = space.SAME_CODE - {"sections"} | {"allocator", "bolt", "bolt_old_text", "bolt_split"}
        return frozenset(each for each in combination if each[0] not in linking)

    def needs_compiling(self, combination):
        return self.objects(combination) not in self.compiled

    def is_cached(self, combination):
        return combination in self.earlier

    def weigh(self, combination):
        if combination & self.lacks:
            raise ToolMissingError("It is not installed.")
        compiled, self.now = self.needs_compiling(combination), self.now + 1
        self.compiled.add(self.objects(combination))
        loaded = round(100_000 * math.prod(self.sizes.get(each, 1) for each in combination))
        content = sorted(
            map(str, combination & (self.sizes.keys() | self.times.keys() | self.padding.keys()))
        )
        file = loaded + 8000 + sum(self.padding.get(each, 0) for each in combination)
        return TrialSize(file, loaded, str(content), compiled, dict(combination).get("linker"))

    def look_ahead(self, combinations):
        combinations = list(combinations)
        self.ahead = {*combinations[1 : self.workers + 1], *self.ahead.intersection(combinations[:1])}

    def weigh_on_worker(self, combination):
        if combination not in self.ahead or not self.needs_compiling(combination) or combination & self.lacks:
            return None
        before, weight = set(self.compiled), self.weigh(combination)
        self.compiled = before
        return weight

    def time(self, pairs):
        def ratio(ours, theirs):
            ours, theirs = (math.prod(self.times.get(each, 1) for each in side) for side in (ours, theirs))
            found, half = ours / theirs * math.exp(self.chance.gauss(0, self.noise)), 1.002 + 3.5 * self.noise
            return TimeRatio(found, found / half, found * half, found * half**0.5, found / half)

        self.timed += [ours for ours, _ in pairs]
        return {pair: ratio(*pair) for pair in pairs}

    def test(self, combination, parent):
        self.tested.append(combination)
        if combination & self.breaks:
            raise BuildError("It breaks a test.")


def search(project, goal="size", allow=(), builds=20, seconds=None, choices=(), **limits):
    trials = Trials(project, Allowance(builds, seconds, lambda: project.now), Progress())
    found = Search(Objective(goal, Thresholds(**limits), allow), trials)
    found.run(STARTS[goal], [], choices)
    return found


SMALL = {("opt", "s"): 0.8, ("opt", "z"): 0.7, ("gc_sections", True): 0.9, ("relr", True): 0.95}


def test_the_recipe_holds_only_what_pays_and_no_cost_that_was_not_allowed():
    assert dict(search(MadeUp(SMALL)).best) == {"opt": "z", "gc_sections": True}
    assert dict(search(MadeUp(SMALL), allow=["libc"]).best) == {"opt": "z", "gc_sections": True, "relr": True}


def test_relinks_come_first_and_a_build_that_is_no_smaller_is_neither_timed_nor_tested():
    project = MadeUp(SMALL | {("inlining", "less"): 1.1}, {})
    found = search(project, allow=["libc"])
    assert [each.compiled for each in found.trials.records.values()][:4] == [None, True, False, False]
    assert any(("inlining", "less") in each for each in found.trials.records)
    assert not any(("inlining", "less") in each for each in [*project.timed, *project.tested])


def test_workers_spare_this_machine_builds_and_change_no_result():
    alone, helped = MadeUp(SMALL, {}), MadeUp(SMALL, {})
    helped.workers = 2
    ours, theirs = search(helped), search(alone)
    assert (ours.best, ours.trials.builds) == (theirs.best, theirs.trials.builds)
    assert len(helped.compiled) < len(alone.compiled)
    assert {helped.objects(each) for each in (*helped.timed, *helped.tested)} <= helped.compiled


def test_padding_alone_is_no_saving():
    found = search(MadeUp(SMALL, padding={("linker", "mold"): -8000}))
    assert "linker" not in dict(found.best)


def test_the_smallest_build_within_the_slowdown():
    times = {("opt", "s"): 1.08, ("opt", "z"): 1.3, ("pgo", True): 0.93}
    found = search(MadeUp(SMALL | {("pgo", True): 1.05}, times))
    assert dict(found.best) == {"opt": "s", "pgo": True, "gc_sections": True}
    assert dict(search(MadeUp(SMALL | {("pgo", True): 1.05}, times), max_slowdown=1).best)["opt"] == "z"


def test_a_fast_start_that_is_too_large_is_shrunk_until_it_fits():
    sizes = {("pgo", True): 1.25, ("gc_sections", True): 0.95, ("pgo_cold", "minsize"): 0.9}
    found = search(MadeUp(sizes, {("pgo", True): 0.8}), "speed")
    assert dict(found.best) == {"pgo": True, "gc_sections": True, "pgo_cold": "minsize"}


def test_the_knob_at_fault_in_a_broken_start_is_named_and_left_out():
    found = search(MadeUp(SMALL | {("lto", "full"): 0.5}, breaks=[("lto", "full")]))
    assert dict(found.best) == {"opt": "z", "gc_sections": True}
    assert ["lto"] in [each.at_fault for each in found.trials.records.values() if each.outcome == "broken"]


def test_link_knobs_are_tested_together_and_singly_only_to_find_a_fault():
    sizes = SMALL | {("merge_strings", True): 0.99, ("as_needed", True): 0.99}
    search(project := MadeUp(sizes), allow=["libc"], builds=1)
    assert len(project.tested) == 2
    found = search(MadeUp(sizes, breaks=[("merge_strings", True)]), allow=["libc"], builds=1)
    assert {"relr", "as_needed", "merge_strings"} - dict(found.best).keys() == {"merge_strings"}
    assert [each.at_fault for each in found.trials.records.values() if each.at_fault] == [["merge_strings"]]


def test_noise_alone_adds_no_knob():
    found = search(MadeUp(dict.fromkeys(SETTINGS, 1.001), {("pgo", True): 0.8}, noise=0.01), "speed")
    assert dict(found.best) == {"pgo": True}


def test_a_missing_allocator_is_skipped_and_the_other_is_tried():
    times = {("pgo", True): 0.9, ("allocator", "jemalloc"): 0.9}
    found = search(MadeUp({}, times, lacks=[("allocator", "mimalloc")]), "speed", ["allocator"])
    assert dict(found.best) == {"pgo": True, "allocator": "jemalloc"}
    assert [each.compiled for each in found.trials.records.values() if each.outcome == "skipped"] == [None]


def test_the_users_choices_are_kept_only_where_they_pay():
    found = search(MadeUp(SMALL | {("choice.lean", True): 0.5}), choices=["choice.lean", "choice.idle"])
    assert space.choices_of(found.best) == ["choice.lean"]


def test_out_of_time_it_goes_only_through_what_an_earlier_search_left():
    first = search(MadeUp(SMALL), seconds=10)
    assert first.trials.untried
    again = MadeUp(SMALL)
    again.earlier = set(first.trials.records)
    assert search(again, seconds=0).best == first.best != frozenset()


def test_each_knob_has_its_worth_and_each_withheld_cost_what_it_would_add():
    found = search(MadeUp(SMALL, {("opt", "z"): 1.02}))
    appraisal = Appraisal(found, found.best)
    recipe, withheld = appraisal.recipe(), {each.cost: each for each in appraisal.withheld()}
    appraisal.time()
    assert [(each.knob, each.bytes, round(each.ratio, 3)) for each in recipe] == [
        ("opt", 63_000 - 90_000, 1.02),
        ("gc_sections", 63_000 - 70_000, 1.0),
    ]
    assert (withheld["libc"].knobs, withheld["libc"].bytes) == ({"relr": True}, -3150)


SETTINGS = sorted(
    {
        each
        for goal in ("size", "speed")
        for move in space.moves_for(goal)
        for each in move.knobs.items()
        if each[1] is not None
    },
    key=str,
)
FACTORS = st.dictionaries(st.sampled_from(SETTINGS), st.floats(0.7, 1.3), max_size=12)


@pytest.mark.parametrize("goal", ["size", "speed"])
@given(
    FACTORS,
    FACTORS,
    st.sets(st.sampled_from(SETTINGS), max_size=3),
    st.sets(st.sampled_from(sorted(COSTS))),
    st.integers(0, 12),
)
def test_it_keeps_to_its_budget_and_its_limits_and_keeps_nothing_broken(
    goal, sizes, times, breaks, allow, builds
):
    times = {key: value for key, value in times.items() if key[0] not in space.SAME_CODE}
    project = MadeUp(sizes, times, breaks)
    found = search(project, goal, allow, builds)
    assert not any(space.costs_of(dict(each)) - allow for each in found.trials.records)
    appraisal = Appraisal(found, found.best)
    appraisal.recipe(), appraisal.withheld()
    assert len(project.compiled) - 1 == found.trials.builds <= builds
    assert not found.best & breaks
    assert any(space.has_same_code(found.best, each) for each in [frozenset(), *project.tested])
    assert math.prod(times.get(each, 1) for each in found.best) <= 1.03
    assert math.prod(sizes.get(each, 1) for each in found.best) <= 1.1001


def test_a_knob_stays_if_the_file_would_grow_without_it():
    """LTO brings lld along, which writes less padding than the project's linker."""
    lto = ("lto", "full")
    assert lto in search(MadeUp(SMALL | {lto: 1.001}, padding={lto: -5000})).best
    assert lto not in search(MadeUp(SMALL | {lto: 1.001}, padding={lto: -100})).best
