from types import SimpleNamespace

import pytest
from support import BENCHMARK, TRAIN

from trimtab.base.config.load import load_config
from trimtab.base.model.builds import ProfileBuild, Stage
from trimtab.base.model.progress import Progress
from trimtab.report.progress import TerminalProgress
from trimtab.workflows.evaluate import forecast
from trimtab.workflows.evaluate.plan import plan_of


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr("time.monotonic", lambda: now.seconds)
    return now


@pytest.mark.no_compiler
def test_bolt_plans_the_build_that_it_starts_from(project):
    project.config(TRAIN + '[tests]\nrunner = "none"\n')
    config = load_config(project.root)
    assert plan_of(config, config.select(["bolt"])).tasks == {
        "release": ("build",),
        "pgo": ("instrument", "train", "build"),
        "bolt": ("build", "rewrite"),
    }


@pytest.mark.no_compiler
def test_the_time_left_follows_the_baseline_and_then_the_finished_profiles(project, clock):
    project.config(BENCHMARK)
    config, told = load_config(project.root), []
    opened = SimpleNamespace(config=config, progress=SimpleNamespace(expect=told.append))
    left = forecast.Forecast(
        opened, plan_of(config, config.select(["lto", "size", "pgo"])), {"held-out": 0.5}
    )
    left.start(ProfileBuild(name="release", status="built", stages=[Stage("build", 90, False, "")]), 10)
    with left.profile("lto"):
        clock.seconds += 200
    with left.profile("size"):
        clock.seconds += 200
    left.timed("held-out")
    timing = 20 * 3 * 0.5  # pgo has no training, and so is neither built nor timed
    assert told == [200 + timing, 200 + timing, timing, 0]


def test_each_step_shows_the_time_left(clock, capsys):
    progress = TerminalProgress()
    for name in progress.counting_down(["a", "b", "c", "d"]):
        with progress.step(name):
            clock.seconds += 120
    assert capsys.readouterr().err.splitlines() == [
        "120.0 s  a",
        "120.0 s  b  [about 4 min left]",
        "120.0 s  c  [about 2 min left]",
        "120.0 s  d",
    ]


@pytest.mark.no_compiler
def test_a_profile_that_fails_at_once_says_nothing_of_the_others_and_is_not_timed(project, clock):
    project.config(TRAIN + BENCHMARK)
    config, told = load_config(project.root), []
    opened = SimpleNamespace(config=config, progress=SimpleNamespace(expect=told.append))
    left = forecast.Forecast(opened, plan_of(config, config.select(["bolt", "lto"])), {"held-out": 0.5})
    left.start(ProfileBuild(name="release", status="built", stages=[Stage("build", 90, False, "")]), 10)
    with left.profile("pgo"):
        clock.seconds += 1
        left.failed("pgo", is_built=False)
    assert told[-1] == 100 + 20 * 2 * 0.5  # bolt starts from pgo, so only lto is left


def test_a_part_that_fails_does_not_count_towards_the_mean(clock):
    progress, told, taken = Progress(), [], []
    progress.expect = told.append
    for seconds in progress.counting_down([1, 100, 1, 100], lambda: taken[-1] == 1):
        clock.seconds += seconds
        taken.append(seconds)
    assert told == [200, 100, 0]
