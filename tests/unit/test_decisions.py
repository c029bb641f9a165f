from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.base.model.builds import Artifact, Training
from trimtab.base.model.evaluation import (
    CheckName,
    LinkerEffect,
    OutputCheck,
    ProfileVerdict,
    SuiteSummary,
    Thresholds,
    VerdictCheck,
)
from trimtab.base.model.profile import Profile
from trimtab.base.model.suite import Outcome
from trimtab.base.model.timing import Change, Comparison
from trimtab.measure.tests.coverage import unrun_tests
from trimtab.workflows.evaluate import checks
from trimtab.workflows.evaluate.decide import decide, defer_outdone, evidence_for, recommend
from trimtab.workflows.evaluate.size_credit import SizeChange, size_change
from trimtab.workflows.evaluate.thresholds import Evidence, apply_thresholds, is_decisive, lost_its_work

DEFAULTS = Thresholds()
NAMES = get_args(CheckName)


def timed(ratio, margin=0.005, **more):
    low, high = ratio - margin, ratio + margin
    outcome = (
        "faster" if high < 1 else "slower" if low > 1 else "equivalent" if margin < 0.01 else "inconclusive"
    )
    figures = {"ratio": ratio, "low": low, "high": high, "rounds": 40, "detectable": 1.3 * margin}
    more = {"layouts": 16, "seconds": ratio, "reference_seconds": 1.0} | more
    return Comparison(name="b", benchmark="b", metric="cpu", outcome=outcome, **figures, **more)


def evidence(size, times, thresholds=DEFAULTS):
    return Evidence("release", SizeChange(size, size), times, thresholds)


def profile(name, size, time=None, *, loaded=None, checks=(), **more):
    """It passes every check but those given."""
    found = {each: VerdictCheck(each, "passed", "") for each in NAMES} | {each.name: each for each in checks}
    artifacts = [Artifact("app", "app", size, loaded_bytes=loaded)]
    comparisons = [timed(time)] if time else []
    return ProfileVerdict(
        name=name,
        status="built",
        artifacts=artifacts,
        comparisons=comparisons,
        checks=[*found.values()],
        **more,
    )


def judged(*verdicts, thresholds=DEFAULTS):
    named = {each.name: each for each in (profile("release", 1000), *verdicts)}
    for each in verdicts:
        each.decision, each.why = decide(Profile(each.name), each, evidence_for(each, named, thresholds))
    return named


@pytest.mark.parametrize(
    ("rival", "decision"),
    [
        (profile("lean", 600, 0.9), "defer"),
        (profile("lean", 600, 1.1), "defer"),
        (profile("lean", 600, 1.198), "offer"),  # not shown to be faster
        (profile("lean", 750, 0.9), "offer"),
        (profile("lean", 600), "offer"),
        (profile("lean", 600, 0.9, settings=["NO_LOGGING"]), "offer"),
        (profile("lean", 600, 0.9, checks=[VerdictCheck("tests", "failed", "")]), "offer"),
        (profile("lean", 600, 0.9, checks=[VerdictCheck("costs", "unmet", "")]), "offer"),
    ],
)
def test_size_is_not_offered_for_speed_where_another_profile_has_more_of_both(rival, decision):
    named = judged(profile("size", 700, 1.2), rival)
    defer_outdone(named, DEFAULTS, {})
    assert named["size"].decision == decision
    assert ("lean is both smaller and faster" in named["size"].why) == (decision == "defer")


@pytest.mark.parametrize(
    ("size", "times", "decision", "said"),
    [
        (0.55, [timed(0.81)], "ship", "45% smaller and takes 19% less time"),
        (0.80, [timed(1.0)], "ship", "20% smaller and shows no change in time"),
        (1.05, [timed(0.90)], "ship", "5.0% larger"),
        (1.30, [timed(0.87)], "offer", "30% larger and takes 13% less time"),
        (0.60, [timed(1.12)], "offer", "40% smaller and takes 12% more time"),
        (1.00, [timed(0.6), timed(1.1)], "offer", "one benchmark takes 10% more"),
        (0.80, [timed(1.0, 0.08)], "offer", "slowdown of 8.0% is not ruled out"),
        (0.80, [], "offer", "add a [[benchmark]]"),
        (0.60, [timed(2.0)], "document", "too slow for most"),
        (1.00, [timed(0.96)], "document", "too small"),
        (0.94, [timed(1.2)], "defer", "does not pay"),
        (1.50, [timed(0.96)], "defer", "does not pay"),
        (1.00, [timed(0.93, 0.1)], "defer", "could have seen one of 13%"),
        (0.80, [timed(1.0, 0.02)], "ship", "anything from 2.0% less to 2.0% more time"),
        (1.00, [timed(1.2)], "defer", "20% more time: no gain"),
    ],
)
def test_size_and_speed_both_count(size, times, decision, said):
    found, why = apply_thresholds(evidence(size, times))
    assert found == decision
    assert said in why


def test_the_users_thresholds_move_the_decision():
    assert apply_thresholds(evidence(1.3, [timed(0.87)], Thresholds(max_growth=0.5)))[0] == "ship"
    assert apply_thresholds(evidence(1.0, [timed(0.87)], Thresholds(speed_gain=0.2)))[0] == "document"


def test_a_small_gain_in_one_layout_decides_nothing():
    assert apply_thresholds(evidence(1.0, [timed(0.975, layouts=1)]))[0] == "defer"
    assert apply_thresholds(evidence(1.0, [timed(0.975)]))[0] == "document"


@pytest.mark.parametrize(
    "check",
    [
        checks.check_tests(SuiteSummary(3, 2, broken=("t",))),
        checks.check_output(profile("lto", 1, outputs=[OutputCheck("b", "changed", "line 1")]), {}),
        checks.check_output(profile("lto", 1, outputs=[OutputCheck("b", "failed", "died")]), {}),
    ],
)
def test_a_wrong_build_is_rejected_however_fast(check):
    verdicts = judged(profile("lto", 100, 0.1, checks=[check]))
    assert verdicts["lto"].decision == "reject"
    assert recommend(verdicts, DEFAULTS)[0] == "release"


_RESULTS = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(["unmet", "failed", None]), max_size=2)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(300, 1200), st.floats(0.3, 1.2), _RESULTS), min_size=1, max_size=3),
    st.booleans(),
)
def test_no_profile_with_a_failed_or_missing_check_ships_or_is_recommended(rows, prefers_size):
    thresholds, profiles = Thresholds(prefer="size" if prefers_size else "speed"), []
    for number, (size, time, results) in enumerate(rows):
        profiles.append(each := profile(f"p{number}", size, time))
        each.checks = [
            VerdictCheck(name, result, "why") for name in NAMES if (result := results.get(name, "passed"))
        ]
    verdicts = judged(*profiles, thresholds=thresholds)
    for each, (size, time, results) in zip(profiles, rows, strict=True):
        if results:
            assert each.decision != "ship"
            assert each.name != recommend(verdicts, thresholds)[0]
        elif size < 1000 and time < 0.9:
            assert each.decision == "ship"
        assert (each.decision == "reject") == ("failed" in results.values())


@pytest.mark.parametrize(
    ("file", "loaded", "linked", "credited"),
    [
        (700, 1000, None, 1.0),
        (1000, 700, None, 1.0),
        (900, 1300, None, 1.3),
        (760, 900, (680, 900), 760 / 680),
    ],
)
def test_the_least_flattering_size_is_credited(file, loaded, linked, credited):
    linker = linked and LinkerEffect("lld", *linked, "")
    change = size_change(profile("lto", file, loaded=loaded), profile("release", 1000), linker)
    assert change.credited == pytest.approx(credited)


def test_a_saving_that_cannot_be_split_from_the_linkers_is_not_shown():
    linker = LinkerEffect("lld", None, None, "It failed.")
    found = evidence_for(profile("lto", 500, 1.0), {"release": profile("release", 1000)}, DEFAULTS, linker)
    assert checks.check_size(found).result == "unmet"


@pytest.mark.parametrize(
    ("outputs", "tested", "result"),
    [
        ([OutputCheck("b", "same", ran=("app",))], False, "passed"),
        ([OutputCheck("b", "unchecked", ran=("app",))], True, "passed"),
        ([OutputCheck("b", "unchecked", ran=("app",))], False, "unmet"),
        ([OutputCheck("b", "unchecked", "it prints nothing", ran=("app",))], True, "unmet"),
        (
            [OutputCheck("a", "same"), OutputCheck("b", "unchecked", "in 1 of 21 runs", differs=True)],
            True,
            "unmet",
        ),
        (
            [OutputCheck("a", "same", ran=("tool",)), OutputCheck("b", "unchecked", ran=("app",))],
            False,
            "unmet",
        ),
    ],
)
def test_something_must_check_what_each_file_computes(outputs, tested, result):
    tests = SuiteSummary(1, 1, ran=("app",), vouches=True) if tested else None
    assert checks.check_output(profile("lto", 1, outputs=outputs, tests=tests), {"app": 1}).result == result


@pytest.mark.parametrize(
    ("costs", "limits", "result"),
    [
        ({"other_clock": Change(1.2, 1.1, 1.3, 1, 1.2)}, DEFAULTS, "unmet"),
        ({"other_clock": Change(1.2, 1.1, 1.3, 1, 1.2)}, Thresholds(max_other_clock=0.5), "passed"),
        ({"other_clock": Change(1.2, 0.9, 1.5, 1, 1.2)}, DEFAULTS, "passed"),
        ({"other_clock": Change(1.2, 1.1, 1.3, 0.001, 0.0012)}, DEFAULTS, "passed"),
        ({"memory": Change(2, 2, 2, 1e7, 2e7)}, DEFAULTS, "unmet"),
        ({"memory": Change(2, 2, 2, 1e7, 2e7)}, Thresholds(max_memory=1.5), "passed"),
        ({"memory": Change(1.2, 1.2, 1.2, 1e6, 1.2e6)}, DEFAULTS, "passed"),
    ],
)
def test_a_hidden_cost_counts_once_it_is_shown_and_past_its_limit(costs, limits, result):
    assert checks.check_costs([evidence(1, [timed(0.8, **costs)])], [], limits).result == result


@pytest.mark.parametrize(
    ("judged", "other", "result"), [(1.13, 1.16, "passed"), (1.13, 1.25, "unmet"), (1.02, 1.06, "unmet")]
)
def test_a_rise_that_only_follows_a_slowdown_is_not_hidden(judged, other, result):
    found = timed(judged, 0.005, other_clock=Change(other, other - 0.01, other + 0.01, 1, other))
    assert checks.check_costs([evidence(1, [found])], [], DEFAULTS).result == result


def test_lost_counts_keep_a_profile_from_shipping():
    training = Training("saved", False, 10, 5, 0, lost=("server",))
    assert checks.check_training(profile("pgo", 1, training=training)).result == "unmet"


def test_work_is_gone_at_a_twentieth_of_the_time_or_at_a_bare_start():
    found = [timed(0.01), timed(0.1, seconds=0.0007), timed(0.1), timed(0.5, seconds=0.0007)]
    assert [*map(lost_its_work, found)] == [True, True, False, False]


def test_timing_stops_once_no_decision_can_change():
    doubtful = {"other_clock": Change(1.2, 0.9, 1.5, 1, 1.2)}
    found = [timed(1.0, 0.015), timed(0.8), timed(0.95), timed(1.0, 0.04), timed(0.8, **doubtful)]
    assert [is_decisive(each, DEFAULTS) for each in found] == [True, True, False, False, False]


def test_a_test_whose_name_holds_an_address_has_not_vanished():
    now = {"A/0x7f00aa10": Outcome("passed"), "B": Outcome("skipped")}
    assert unrun_tests(["A/0x55d0bb20", "A/0x55d0bb40", "B", "C"], now) == ["A/0x55d0bb40", "B", "C"]


def test_bolt_must_beat_pgo():
    bolt = profile("bolt", 800, 0.8, reference="pgo", reference_comparisons=[timed(1.0)])
    verdicts = judged(profile("pgo", 800, 0.8), bolt)
    assert (bolt.decision, bolt.why[:11]) == ("defer", "Against pgo")
    assert recommend(verdicts, DEFAULTS)[0] == "pgo"


def test_bolt_that_beats_pgo_is_recommended_only_if_it_beats_the_baseline_too():
    def best(pgo_time):
        bolt = profile("bolt", 1000, pgo_time * 0.9, reference="pgo", reference_comparisons=[timed(0.9)])
        return recommend(judged(profile("pgo", 1000, pgo_time), bolt), DEFAULTS)[0]

    assert (best(0.8), best(1.3)) == ("bolt", "release")


def test_the_recommendation_follows_the_preference():
    def best(thresholds, pgo_time):
        return recommend(judged(profile("size", 500, 0.9), profile("pgo", 900, pgo_time)), thresholds)[0]

    assert best(DEFAULTS, 0.8) == "pgo"
    assert best(DEFAULTS, 0.89) == "size"
    assert best(Thresholds(prefer="size"), 0.8) == "size"


def test_a_profile_that_was_partly_overridden_is_not_called_no_gain():
    lto = judged(profile("lto", 1000, 1.0, shortfalls=["The project overrides -flto."]))["lto"]
    assert "overrides -flto" in lto.why
    assert "no gain" not in lto.why


def test_lost_hardening_keeps_a_profile_from_shipping():
    lto = judged(profile("lto", 500, 0.5, checks=[VerdictCheck("interface", "unmet", "app loses RELRO.")]))[
        "lto"
    ]
    assert (lto.decision, lto.why[-16:]) == ("offer", "app loses RELRO.")
