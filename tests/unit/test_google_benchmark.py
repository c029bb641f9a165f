import json

import pytest

from trimtab.base.errors import InputError
from trimtab.measure.timing.google_benchmark import read_times


def report(*entries):
    return json.dumps({"context": {}, "benchmarks": entries}, indent=2)


def entry(time, name="BM_a", **more):
    return {
        "name": name,
        "run_type": "iteration",
        "real_time": time,
        "cpu_time": time / 2,
        "time_unit": "ms",
        **more,
    }


def test_repetitions_give_their_median_and_aggregates_are_left_out():
    mean = entry(4, "BM_a_mean", run_name="BM_a", run_type="aggregate", aggregate_name="mean")
    text = report(entry(1), entry(9), entry(2), mean, entry(5, "BM_b", time_unit="us"))
    assert read_times(f"loading {{model}}\n{{not json\n{text}\ndone\n") == {
        "BM_a": pytest.approx((2e-3, 1e-3)),
        "BM_b": pytest.approx((5e-6, 2.5e-6)),
    }


def test_a_report_of_aggregates_alone_gives_its_medians():
    aggregates = [
        entry(time, f"BM_a_{kind}", run_name="BM_a", run_type="aggregate", aggregate_name=kind)
        for kind, time in (("mean", 4), ("median", 2), ("stddev", 0))
    ]
    assert read_times(report(*aggregates)) == {"BM_a": pytest.approx((2e-3, 1e-3))}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("BM_a 12 ns", "--benchmark_format=json"),
        (report(), "no benchmarks"),
        (report(entry(1, error_occurred=True, error_message="no GPU")), "no GPU"),
        (report(entry(0)), "optimised away"),
        (report({"name": "BM_a"}), "no usable time"),
        (report(7), "no usable time"),
    ],
)
def test_an_unusable_report_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        read_times(text)
