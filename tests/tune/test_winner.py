"""Only the new runs name the winner, whatever the search believed."""

import pytest

from trimtab.base.model.builds import Artifact
from trimtab.base.model.evaluation import ProfileVerdict, Thresholds, VerdictCheck
from trimtab.base.model.timing import Comparison
from trimtab.workflows.tune.winner import choose_winner


def timed(ratio, half=0.01):
    low, high = ratio - half, ratio + half
    outcome = "faster" if high < 1 else "slower" if low > 1 else "inconclusive"
    figures = {"ratio": ratio, "low": low, "high": high, "rounds": 20, "detectable": half, "layouts": 8}
    return Comparison(name="b", benchmark="b", metric="cpu", outcome=outcome, **figures)


def verdict(name, size, time, decision="ship", timing="passed"):
    return ProfileVerdict(
        name=name,
        status="built",
        artifacts=[Artifact("app", "app", round(size * 1000))],
        checks=[VerdictCheck("time", timing, "")],
        comparisons=[time],
        credited_ratio=size,
        decision=decision,
    )


@pytest.mark.parametrize(
    ("goal", "tuned", "between", "winner"),
    [
        ("speed", verdict("tuned", 0.9, timed(0.8)), timed(0.9), "tuned"),
        ("speed", verdict("tuned", 0.9, timed(0.87)), timed(0.97, 0.04), "built-in"),
        ("speed", verdict("tuned", 0.8, timed(0.9)), timed(1.0), "tuned"),
        ("speed", verdict("tuned", 0.8, timed(0.95)), timed(1.05), "built-in"),
        ("speed", verdict("tuned", 1.2, timed(0.5), "offer"), timed(0.6), "built-in"),
        ("speed", verdict("tuned", 0.9, timed(0.5), "offer", "unmet"), timed(0.6), "built-in"),
        ("size", verdict("tuned", 0.7, timed(1.0)), timed(1.1), "tuned"),
        ("size", verdict("tuned", 0.7, timed(1.04), "offer"), timed(1.15), "built-in"),
        ("size", verdict("tuned", 0.7, timed(0.9), "reject"), timed(1.0), "built-in"),
    ],
)
def test_the_search_must_beat_the_built_in_profile_afresh(goal, tuned, between, winner):
    built_in = verdict("built-in", 0.9, timed(0.9))
    assert choose_winner(goal, [tuned, built_in], [between], Thresholds())[0].name == winner


def test_a_smaller_build_with_no_gain_in_time_does_not_win_a_search_for_speed():
    found, why = choose_winner("speed", [verdict("tuned", 0.5, timed(0.96, 0.05))], [], Thresholds())
    assert (found, "was not shown to save" in why) == (None, True)
