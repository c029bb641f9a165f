import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest

from trimtab.base.model.graph import BuildGraph, Target
from trimtab.base.model.workload import Benchmark, Workload
from trimtab.report.shares import row
from trimtab.toolchain.sampler import Sampled
from trimtab.workflows.evaluate.scoped_code import ScopedCode
from trimtab.workflows.evaluate.shares import share_of

TICK = 0.004


def share(scoped, other, *, user, kernel=0.0, wall=0.0, metric="cpu"):
    counts = Counter({("scoped", "app"): scoped, ("unscoped", "libc.so.6"): other})
    benchmark = Benchmark("b", Workload(("app",), Path()), metric)
    return share_of(benchmark, Sampled(1, wall, user, kernel, TICK, {}), +counts)


@pytest.mark.parametrize("scoped", [0, 1, 300, 1000])
def test_the_interval_is_wilsons(scoped):
    found = share(scoped, 1000 - scoped, user=1000 * TICK)
    expected = binomtest(scoped, 1000).proportion_ci(method="wilson")
    assert (found.share, found.low, found.high) == pytest.approx((scoped / 1000, *expected), abs=1e-4)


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
    benchmark = Benchmark("b", Workload(("app",), Path()), "cpu")
    assert "too short" in share_of(benchmark, Sampled(100, 0.2, 0.2, 0.0, TICK, {}), Counter()).problem


def test_a_little_is_not_shown_as_none():
    assert row(share(1, 999, user=4))[1:] == ["<1% (0% to 1%)", "libc.so.6 >99%"]


def test_a_graph_of_bare_linked_files_counts_each_whole(tmp_path):
    app = Path(shutil.copy("/bin/true", tmp_path / "app"))
    target = Target("app", "executable", app, frozenset(), (), ("main.o", "libown.a"))
    graph = BuildGraph({"app": target}, (), frozenset(), tmp_path, tmp_path)
    tree = SimpleNamespace(graph=graph, scope=graph.scope(["app"]), as_linked=lambda path: path)
    files = [str(app), "/bin/false", "", "/gone/lib.so (deleted)"]
    assert ScopedCode(tree, debug_info=True).places({file: Counter({9000: 2}) for file in files}) == {
        ("scoped", "app"): 2,
        ("unscoped", "false"): 2,
        ("unscoped", None): 2,
        ("unknown", "lib.so (deleted)"): 2,
    }
