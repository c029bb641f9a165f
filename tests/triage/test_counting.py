import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from trimtab.base.model.triage import Counts, Tally
from trimtab.base.stats.fisher import chance_of_so_many
from trimtab.workflows.triage.minimise import smallest_cure
from trimtab.workflows.triage.verdicts import useful_run, verdict_of


@given(st.lists(st.integers(0, 40), min_size=4, max_size=4))
def test_fishers_test_agrees_with_scipy(cells):
    a, b, c, d = cells
    wanted = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
    assert chance_of_so_many(a, a + b, c, c + d) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("alone", "baseline", "verdict", "next_run"),
    [
        ((5, 5), (0, 5), "caused", None),
        ((5, 5), (5, 5), "preexisting", None),
        ((2, 5), (3, 5), "flaky", None),
        ((1, 5), (0, 5), "caused", "baseline"),
        ((1, 5), (0, 15), "caused", "profile"),
        ((5, 5), (2, 5), "flaky", "profile"),
        ((12, 12), (4, 12), "caused", None),  # flaky on the baseline, but far worse under the profile
        ((3, 5), (5, 5), "flaky", None),
        ((0, 30), (0, 0), "flaky", None),
    ],
)
def test_verdicts(alone, baseline, verdict, next_run):
    counts = Counts(Tally(*alone), Tally(*baseline))
    assert (verdict_of(counts), useful_run(counts)) == (verdict, next_run)


@given(st.data())
def test_the_search_finds_just_the_culprits_in_few_trials(data):
    count = data.draw(st.integers(1, 1000))
    culprits = data.draw(st.frozensets(st.integers(0, count - 1), min_size=1, max_size=3))
    trials = set()

    def cures(left_out):
        trials.add(left_out)
        return culprits <= left_out

    assert smallest_cure(range(count), cures) == culprits
    assert len(trials) <= len(culprits) * (math.ceil(math.log2(count)) + 2)


def test_one_late_file_beats_two_early_ones():
    assert smallest_cure("abcdefg", lambda out: {"a", "b"} <= out or "f" in out) == {"f"}
