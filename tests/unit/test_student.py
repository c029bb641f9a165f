import math

import pytest

from trimtab.base.stats.student import critical_t, mean_interval


@pytest.mark.parametrize(
    ("freedom", "alpha", "published"),
    [(1, 0.05, 12.706), (2, 0.05, 4.303), (7, 0.05, 2.365), (10, 0.01, 3.169), (23, 0.001, 3.768)],
)
def test_critical_values_are_those_of_the_tables(freedom, alpha, published):
    assert critical_t(freedom, alpha) == pytest.approx(published, abs=1e-3)


def test_an_interval_takes_two_values():
    found = mean_interval([1, 2, 3], 0.05)
    assert (found.estimate, found.high) == (2, pytest.approx(2 + 4.303 / math.sqrt(3), abs=1e-3))
    assert mean_interval([1], 0.05).high == math.inf
