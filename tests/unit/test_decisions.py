import pytest

from trimtab.base.model.builds import Artifact
from trimtab.base.model.evaluation import OutputCheck, ProfileVerdict, SuiteSummary, Thresholds
from trimtab.base.model.profile import Profile
from trimtab.base.model.timing import Comparison, Confirmation
from trimtab.workflows.evaluate.decide import decide, evidence_for, recommend
from trimtab.workflows.evaluate.thresholds import Evidence, apply_thresholds

DEFAULTS = Thresholds()


def timed(ratio, margin=0.005, **more):
    low, high = ratio - margin, ratio + margin
    outcome = "faster" if high < 1 else "slower" if low > 1 else "inconclusive"
    figures = {"ratio": ratio, "low": low, "high": high, "rounds": 40, "detectable": 1.3 * margin}
    return Comparison(name="b", benchmark="b", metric="cpu", outcome=outcome, **figures, **more)


def profile(name, size, time=None, **more):
    comparisons = [timed(time)] if time else []
    artifacts = [Artifact("app", "app", size)]
    return ProfileVerdict(name=name, status="built", artifacts=artifacts, comparisons=comparisons, **more)


def judged(*verdicts, thresholds=DEFAULTS, caveats=()):
    named = {each.name: each for each in (profile("release", 1000), *verdicts)}
    for each in verdicts:
        evidence = evidence_for(each, named, thresholds)
        each.decision, each.why = decide(Profile(each.name), each, evidence, caveats)
    return named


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
        (1.00, [timed(1.2)], "defer", "20% more time: no gain"),
    ],
)
def test_size_and_speed_both_count(size, times, decision, said):
    found, why = apply_thresholds(Evidence("release", size, times, DEFAULTS))
    assert found == decision
    assert said in why


def test_the_users_thresholds_move_the_decision():
    assert apply_thresholds(Evidence("release", 1.3, [timed(0.87)], Thresholds(max_growth=0.5)))[0] == "ship"
    assert (
        apply_thresholds(Evidence("release", 1.0, [timed(0.87)], Thresholds(speed_gain=0.2)))[0] == "document"
    )


def test_a_small_gain_decides_nothing_until_layouts_confirm_it():
    def evidence(confirmation=None, size=1.0):
        return Evidence("release", size, [timed(0.975, confirmation=confirmation)], DEFAULTS)

    assert apply_thresholds(evidence())[0] == "defer"
    assert evidence().hangs_on_small_gains
    assert not evidence(size=0.5).hangs_on_small_gains
    assert apply_thresholds(evidence(Confirmation(False, 8, 0.975, 0.95, 1.01)))[0] == "defer"
    assert apply_thresholds(evidence(Confirmation(True, 8, 0.975, 0.96, 0.99)))[0] == "document"


@pytest.mark.parametrize(
    "fault",
    [
        {"tests": SuiteSummary(3, 2, broken=("t",))},
        {"outputs": [OutputCheck("b", "changed", "line 1")]},
        {"outputs": [OutputCheck("b", "failed", "died")]},
    ],
)
def test_a_wrong_build_is_rejected_however_fast(fault):
    verdicts = judged(profile("lto", 100, 0.1, **fault))
    assert verdicts["lto"].decision == "reject"
    assert recommend(verdicts, DEFAULTS)[0] == "release"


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
    lto = judged(profile("lto", 500, 0.5), caveats=["app loses RELRO."])["lto"]
    assert (lto.decision, lto.why[-16:]) == ("offer", "app loses RELRO.")
