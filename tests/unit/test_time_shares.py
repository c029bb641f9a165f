import shutil
from collections import Counter
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest, ttest_1samp

from trimtab.base.model.graph import BuildGraph, Target
from trimtab.base.model.workload import Benchmark, Workload
from trimtab.report.shares import row
from trimtab.toolchain.sampler import Sampled, SampledRun
from trimtab.workflows.evaluate.scoped_code import ScopedCode
from trimtab.workflows.evaluate.shares import is_enough, share_of

TICK = 0.004


def share_of_runs(runs, *, kernel=0.0, metric="cpu"):
    """Each run is its scoped ticks, its other ticks, its CPU time and its wall time."""
    counts = [+Counter({("scoped", "app"): run[0], ("unscoped", "libc.so.6"): run[1]}) for run in runs]
    sampled = Sampled([SampledRun(wall, cpu, {}) for _, _, cpu, wall in runs], kernel, TICK)
    return share_of(Benchmark("b", Workload(("app",), Path()), metric), sampled, counts)


def share(scoped, other, *, user, kernel=0.0, wall=0.0, metric="cpu"):
    """Of runs that are all alike."""
    run = [each / 8 for each in (scoped, other, user + kernel, wall)]
    return share_of_runs([run] * 8, kernel=kernel, metric=metric)


@pytest.mark.parametrize("scoped", [0, 1, 300, 1000])
def test_the_interval_of_like_runs_is_wilsons(scoped):
    found = share(scoped, 1000 - scoped, user=1000 * TICK)
    expected = binomtest(scoped, 1000).proportion_ci(method="wilson")
    assert (found.share, found.low, found.high) == pytest.approx((scoped / 1000, *expected), abs=1e-4)


def test_runs_that_differ_give_students_interval():
    scoped = [100, 190, 120, 170, 140]
    found = share_of_runs([(each, 1000 - each, 4, 4) for each in scoped])
    expected = ttest_1samp([each / 1000 for each in scoped], 0).confidence_interval()
    assert (found.share, found.low, found.high, found.runs) == pytest.approx((0.144, *expected, 5))


@pytest.mark.parametrize("metric", ["wall", "cpu"])
def test_the_interval_holds_the_true_share_when_waiting_or_kernel_time_varies(metric):
    random, held = Random(1), 0
    for _ in range(400):
        extra = [random.gauss(4, 1) for _ in range(5)]
        kernel = extra if metric == "cpu" else [0] * 5
        runs = [(250, 0, 1 + part, 1 + each) for part, each in zip(kernel, extra, strict=True)]
        found = share_of_runs(runs, kernel=sum(kernel), metric=metric)
        held += found.low <= 0.2 <= found.high
    assert held >= 0.92 * 400


def test_runs_that_have_nothing_in_common_give_no_figure():
    assert "from run to run" in share_of_runs([(1000, 0, 4, 4), (0, 1000, 4, 4)] * 3).problem


@pytest.mark.parametrize(("seconds", "runs"), [(60, 5), (0.5, 8), (0.01, 20)])
def test_even_a_long_benchmark_is_sampled_in_several_runs(seconds, runs):
    run = SampledRun(seconds, seconds, {})
    assert next(count for count in range(99) if is_enough([run] * count, most_runs=20)) == runs


def test_waiting_counts_only_against_wall_time_and_threads_never_make_it_negative():
    assert share(500, 0, user=2, kernel=2, wall=8).share == 0.5
    assert share(500, 0, user=2, kernel=2, wall=8, metric="wall").share == 0.25
    assert share(500, 0, user=2, kernel=2, wall=1, metric="wall").share == 0.5


def test_time_that_the_sampler_missed_widens_the_interval_and_is_named():
    assert row(share(500, 250, user=4)) == ["b (cpu)", "50% (47% to 78%)", "libc.so.6 25%, not sampled 25%"]


def test_a_few_ticks_give_no_figure():
    assert row(share(1, 1, user=2 * TICK))[1:] == [
        "not measured",
        "It is too short to sample. Give it more work.",
    ]


def test_runs_that_end_before_the_sampler_starts_are_too_short():
    assert "too short" in share_of_runs([(0, 0, 0.002, 0.002)] * 100).problem


def test_a_little_is_not_shown_as_none():
    assert row(share(1, 999, user=4))[1:] == ["<1% (0% to 1%)", "libc.so.6 >99%"]


def test_a_graph_of_bare_linked_files_counts_each_whole(tmp_path):
    app = Path(shutil.copy("/bin/true", tmp_path / "app"))
    target = Target("app", "executable", app, frozenset(), (), ("main.o", "libown.a"))
    graph = BuildGraph({"app": target}, (), frozenset(), tmp_path, tmp_path)
    tree = SimpleNamespace(graph=graph, scope=graph.scope(["app"]), as_linked=lambda path: path)
    files = [str(app), "/bin/false", "", "/gone/lib.so (deleted)"]
    [places] = ScopedCode(tree, debug_info=True).places([{file: Counter({9000: 2}) for file in files}])
    assert places == {
        ("scoped", "app"): 2,
        ("unscoped", "false"): 2,
        ("unscoped", None): 2,
        ("unknown", "lib.so (deleted)"): 2,
    }
