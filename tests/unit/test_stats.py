import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wilcoxon

from trimtab.base.stats.sequential import judge, plan_looks
from trimtab.base.stats.signed_rank import hodges_lehmann


@given(st.integers(10, 60), st.sampled_from([0.005, 0.03, 0.05]), st.integers(0, 10**6))
def test_the_interval_ends_where_scipys_exact_test_changes_its_mind(count, alpha, seed):
    chance = random.Random(seed)
    values = [chance.gauss(0.1, 1) for _ in range(count)]
    interval = hodges_lehmann(values, alpha)

    def p(centre):
        return wilcoxon([value - centre for value in values], method="exact").pvalue

    assert p(interval.low - 1e-9) <= alpha < p(interval.low + 1e-9)
    assert p(interval.high + 1e-9) <= alpha < p(interval.high - 1e-9)


def test_the_approximation_for_many_rounds_agrees_with_scipy():
    chance = random.Random(1)
    values = [chance.gauss(0, 1) for _ in range(400)]
    low = hodges_lehmann(values, 0.03).low
    assert wilcoxon([value - low - 1e-9 for value in values]).pvalue == pytest.approx(0.03, rel=0.01)


def test_the_estimate_is_the_median_of_pairwise_means():
    assert hodges_lehmann([1, 2, 9], 0.05).estimate == 3.5


def test_too_few_values_give_no_finding():
    assert judge([0.1] * 5, 0.05) is None


def test_the_default_plan_is_the_documented_one():
    looks = plan_looks(160, 1)
    assert [look.rounds for look in looks] == [20, 40, 80, 160]
    assert [look.alpha for look in looks] == pytest.approx([0.005, 0.005, 0.005, 0.03])


@given(st.integers(20, 1000), st.integers(1, 50))
def test_every_plan_spends_the_same_error(rounds, comparisons):
    looks = plan_looks(rounds, comparisons)
    assert sum(look.alpha for look in looks) * comparisons == pytest.approx(0.045)
    assert looks[-1].rounds == rounds


@pytest.mark.parametrize(
    ("centre", "spread", "outcome"),
    [(-0.1, 0.02, "faster"), (0.1, 0.02, "slower"), (0.003, 0.001, "equivalent"), (0, 0.2, "inconclusive")],
)
def test_outcomes(centre, spread, outcome):
    ratios = [centre + spread * (index / 10 - 1) for index in range(21)]
    finding = judge(ratios, 0.005)
    assert finding.outcome == outcome
    assert finding.ratio == pytest.approx(math.exp(centre))


def test_a_change_of_the_detectable_size_is_found_about_four_times_in_five():
    chance = random.Random(2)
    noise = [[chance.gauss(0, 0.05) for _ in range(40)] for _ in range(300)]
    detectable = sum(judge(trial, 0.03).detectable for trial in noise) / len(noise)
    found = [judge([value + math.log1p(detectable) for value in trial], 0.03).outcome for trial in noise]
    assert 0.72 < found.count("slower") / len(found) < 0.88
