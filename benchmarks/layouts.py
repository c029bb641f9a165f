"""Can a layout pass for a gain? Live trials of evaluate's timing, each with new layouts.

Targets: a profile that only moves code gets a gain or a loss in at most 5% of trials; a planted 5% gain is
found in at least 90%; and the interval holds the mean of 40 further layouts in at least 90%.
Exits 1 on a miss.
"""

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from trimtab.base.config.load import load_config
from trimtab.base.model.progress import Progress
from trimtab.base.model.timing import TimingLimits
from trimtab.build.build import build_or_raise
from trimtab.build.layouts import Layouts
from trimtab.build.project import open_project
from trimtab.measure.timing.benchmarks import TimingPlan, Timings, time_benchmark
from trimtab.workflows.evaluate.thresholds import is_decisive

WORKLOADS = {"scan": 12_000_000, "hash": 1_000_000, "interpret": 3_000_000}
MOVES = (32, 48, 64, 1040)
ROUNDS_FOR_40_LAYOUTS = 250


def write_project(folder):
    shutil.copy(Path(__file__).with_name("layout_subjects.c"), folder / "main.c")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(subjects C)\n"
        "set(CMAKE_C_FLAGS_RELEASE -O2)\nadd_executable(app main.c)\n"
    )
    lines = ["[project]", "compiler = 'gcc'", "[profile.planted]", "defines = ['WORK=95', 'SHIFT=48']"]
    for name, steps in WORKLOADS.items():
        lines += [
            "[[benchmark]]",
            f"name = '{name}'",
            f"run = '{{build}}/app {name} {steps}'",
            "metric = 'cpu'",
        ]
    for shift in MOVES:
        lines += [f"[profile.moved-{shift}]", f"defines = ['SHIFT={shift}']"]
    (folder / "trimtab.toml").write_text("\n".join(lines))


def timed(project, builds, benchmark, *, further=False, layouts=True):
    """One comparison, as `evaluate` makes it. `further` runs on until there are 40 layouts."""
    config, timings, pair = project.config, Timings(), tuple(reversed(builds))
    project.config = replace(config, limits=TimingLimits(ROUNDS_FOR_40_LAYOUTS)) if further else config
    with ExitStack() as stack:
        made = {name: stack.enter_context(closing(Layouts(project, each))) for name, each in builds.items()}
        plan = TimingPlan(
            builds,
            [pair],
            made if layouts else {},
            lambda _, found: not further and is_decisive(found, config.thresholds),
        )
        time_benchmark(project, benchmark, plan, timings)
    project.config = config
    [found] = timings.comparisons[pair]
    assert found.layouts == 40 if further else (found.layouts > 1) == layouts, found
    return found


def trials(project, cases, count):
    """For each trial, its workload, its comparison, and whether that holds the further layouts' mean."""
    means, config = {}, project.config
    builds = {name: build_or_raise(project, config.profiles[name]) for name in {"release", *dict(cases)}}
    for profile, benchmark in itertools.islice(itertools.cycle(cases), count):
        pair, case = {name: builds[name] for name in ("release", profile)}, (profile, benchmark.name)
        if case not in means:
            means[case] = timed(project, pair, benchmark, further=True).ratio
            one = timed(project, pair, benchmark, layouts=False)
            print(
                f"{case}: {means[case]:.3f} over 40 layouts; {one.ratio:.3f} in one, {one.outcome}",
                flush=True,
            )
        found = timed(project, pair, benchmark)
        print(f"{case}: {found.low:.3f} to {found.high:.3f} in {found.rounds} rounds", file=sys.stderr)
        yield benchmark.name, found, found.low <= means[case] <= found.high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    count = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as name:
        write_project(Path(name))
        with open_project(load_config(Path(name)), None, Progress()) as project:
            benchmarks = project.config.benchmarks
            moves = [(f"moved-{shift}", each) for shift in MOVES for each in benchmarks]
            moved = list(trials(project, moves, count))
            # Where layout alone moves a time by a third, no 24 layouts can show 5%.
            planted = list(trials(project, [("planted", each) for each in benchmarks[1:]], count))
    alarms = [name for name, found, _ in moved if found.outcome in ("faster", "slower")]
    gains = sum(found.outcome == "faster" for _, found, _ in planted)
    held = sum(holds for _, _, holds in moved + planted)
    rounds = statistics.median(found.rounds for _, found, _ in moved + planted)
    print(f"only moved, and called a gain or a loss: {len(alarms)} of {count} {alarms}")
    print(f"a planted 5% gain was found: {gains} of {count}")
    print(
        f"the interval held the mean of 40 further layouts: {held} of {2 * count}; median {rounds:.0f} rounds"
    )
    sys.exit(len(alarms) > 0.05 * count or gains < 0.9 * count or held < 0.9 * 2 * count)


if __name__ == "__main__":
    main()
