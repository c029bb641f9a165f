"""Steps in noisy series, and numbers as scripts print them."""

from pathlib import Path

import numpy as np
import pytest
from history.records import made, revision, store_with
from support import trimtab

from trimtab.base.errors import InputError
from trimtab.base.model.history import Setting
from trimtab.base.model.workload import Script, Workload
from trimtab.base.stats.steps import find_shifts
from trimtab.workflows.history.measure.numbers import read_numbers


def noisy(seed, count=200):
    """2% of noise, with a spike at one point in twenty."""
    chance = np.random.default_rng(seed)
    return np.exp(
        chance.normal(0, 0.02, count) + (chance.random(count) < 0.05) * chance.exponential(0.2, count)
    )


def test_a_step_of_5_percent_is_found_and_flat_series_seldom_alarm():
    assert sum(bool(find_shifts(noisy(seed))) for seed in range(200)) <= 10
    stepped = [find_shifts(noisy(seed) * np.where(np.arange(200) < 120, 1, 1.05)) for seed in range(100)]
    assert sum(any(abs(each.at - 120) <= 8 for each in found) for found in stepped) >= 95


def test_a_regression_that_was_mended_is_found_in_a_long_series():
    values = noisy(1, 10_000)
    values[6000:6030] *= 1.2
    assert [(each.at, round(each.after / each.before, 1)) for each in find_shifts(values)] == [
        (6000, 1.2),
        (6030, 0.8),
    ]


@pytest.mark.parametrize(
    "values", [[0, 0, 0, 0, 3, 3, 3], [-9, -9.1, -9, -9.1, 4, 4.1, 4], [1, 1.01, 1, 0.99, 2, 2.02, 2]]
)
def test_a_large_step_is_found_among_few_points_of_any_sign(values):
    assert [each.at for each in find_shifts(np.array(values, float))] == [4]


def test_a_new_machine_is_marked_and_excuses_times_but_not_sizes(tmp_path):
    records = [
        made(
            n,
            {"size/release/a": 100 + (n >= 20), "time/release/b": time * (1 + (n >= 20) + (n >= 40))},
            setting=Setting("GCC", "", f"machine {n >= 20}"),
        )
        for n, time in enumerate(noisy(3, 60))
    ]
    shown = trimtab(
        "history",
        "show",
        "--store",
        store_with(tmp_path / "h.db", records[::-1]),
        "--json",
        "-",
        cwd=tmp_path,
    ).json
    assert [(each["revision"], each["metric"]) for each in shown["changes"]] == [
        (revision(20), "size/release/a"),
        (revision(40), "time/release/b"),
    ]
    assert [(each["revision"], each["cause"]) for each in shown["marks"]] == [(revision(20), "machine")]


def numbers(output, **keys):
    script = Script("m", Workload(("x",), Path()), **{"unit": "", "exact": None, "pattern": None, **keys})
    return {(metric.name, metric.exact): value for metric, value in read_numbers(output, script, "m").items()}


def test_numbers_are_read_as_scripts_print_them():
    assert numbers("loading v2\r\npeak: 1,234,567 bytes\r\n\r\n") == {("m", True): 1234567}
    assert numbers("p99 is -1.5e-3.") == {("m", False): -0.0015}
    assert numbers("7", unit="ms") == {("m", False): 7}
    assert numbers('log {\n{"a": 1,\n "b": 2, "name": "x", "ok": true}\ndone') == {
        ("m/a", True): 1,
        ("m/b", True): 2,
    }
    assert numbers("3 of 4 took 56 ms\nbye", pattern=r"took (\d+)", exact=False) == {("m", False): 56}


@pytest.mark.parametrize("output", ["", "no number", "3 of 4", "1,5", '{"a": NaN}', "1e999"])
def test_output_with_no_one_number_is_refused(output):
    with pytest.raises(InputError):
        numbers(output)
