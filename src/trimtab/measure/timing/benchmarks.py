"""Times the built profiles on each benchmark, and confirms small gains across layouts."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trimtab.base.errors import DiskFullError, InputError, TrimtabError
from trimtab.base.model.evaluation import OutputCheck
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.timing import MIN_ROUNDS, Comparison, Confirmation, Measurement, as_emulated
from trimtab.base.model.workload import Benchmark
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.stats.sequential import judge, log_ratios
from trimtab.base.store.files import fresh_copy
from trimtab.build.build import Built
from trimtab.build.layouts import make_layout, programs_of
from trimtab.build.project import Project
from trimtab.build.workloads import on_device
from trimtab.measure.timing.outputs import OutputChecker
from trimtab.measure.timing.paired import (
    Pair,
    PairedBenchmark,
    measurements,
    run_paired,
    series_name,
    too_short,
)
from trimtab.measure.timing.rounds import Candidate, Rounds

LAYOUTS = 8

_LAYOUT_ALPHA = 0.05
_FEWEST_ROUNDS_A_LAYOUT = 10


@dataclass
class Timings:
    comparisons: dict[Pair, list[Comparison]] = field(default_factory=dict)
    measurements: dict[str, list[Measurement]] = field(default_factory=dict)
    outputs: dict[str, list[OutputCheck]] = field(default_factory=dict)


def try_benchmarks(project: Project, baseline: Built) -> dict[str, float]:
    """Runs each once, so that a broken one stops the evaluation before the long builds. Gives the seconds."""
    seconds = {}
    for benchmark in project.config.benchmarks:
        project.require_device("A benchmark")
        finds_build = project.builder.workload_environment(baseline.build.path)
        if "{build}" not in benchmark.workload.text and not finds_build:
            project.warn(
                f"The benchmark '{benchmark.name}' doesn't mention {{build}}, so every profile runs the same."
            )
        with (
            Stopwatch(project.workdir.scratch("timing")) as stopwatch,
            project.progress.step(f"{BASELINE}: try {benchmark.name}"),
        ):
            candidate = candidate_for(project, baseline, benchmark)
            Rounds(stopwatch, benchmark.format).warm_up(candidate, must_pass=False)
            if candidate.failure:
                raise _on_baseline(benchmark, candidate.failure)
        seconds[benchmark.name] = candidate.warm_up_seconds
    return seconds


def time_benchmarks(
    project: Project,
    builds: Sequence[Built],
    pairs: Sequence[Pair],
    on_timed: Callable[[str], None] = lambda name: None,
) -> Timings:
    """`builds` starts with the baseline, or with what stands for it."""
    timings, benchmarks = Timings(), project.config.benchmarks
    boundaries = (1 - project.config.thresholds.speed_gain, 1 + project.config.thresholds.max_slowdown)
    emulated = project.device.emulated  # then the rounds serve only to check the output
    limits = replace(project.config.limits, max_rounds=MIN_ROUNDS) if emulated else project.config.limits
    for benchmark in benchmarks:
        scratch = project.workdir.scratch("timing")
        checked = benchmark.check_output and (not benchmark.format or benchmark.workload.outputs)
        ledger = (
            OutputChecker(benchmark.name, builds[0].profile.name, benchmark.mask, scratch)
            if checked
            else None
        )
        candidates = [candidate_for(project, built, benchmark) for built in builds]
        race = PairedBenchmark(
            benchmark.name, benchmark.metric, candidates, pairs, len(benchmarks), boundaries
        )
        with Stopwatch(scratch) as stopwatch, project.progress.step(f"time {benchmark.name}") as step:
            try:
                found = run_paired(
                    race, Rounds(stopwatch, benchmark.format, ledger), limits, project.progress
                )
            except InputError as error:
                raise _on_baseline(benchmark, error) from None
            step.outcome = f"{len(candidates[0].samples)} rounds"
            on_timed(benchmark.name)
        if problem := too_short(candidates[0]):
            project.warn(f"The benchmark '{benchmark.name}' {problem}")
        for pair, comparisons in found.items():
            timings.comparisons.setdefault(pair, []).extend(
                map(as_emulated, comparisons) if emulated else comparisons
            )
        for candidate in candidates:
            if candidate.failure:
                check = OutputCheck(benchmark.name, "failed", candidate.failure.message)
            else:
                check = ledger.check(candidate.name) if ledger else OutputCheck(benchmark.name, "unchecked")
                timings.measurements.setdefault(candidate.name, []).extend(
                    measurements(benchmark.name, benchmark.metric, candidate)
                )
            timings.outputs.setdefault(candidate.name, []).append(check)
    return timings


def confirm_gains(project: Project, candidate: Built, reference: Built, gains: Sequence[Comparison]) -> None:
    """Gives each of `gains` its confirmation. A layout, not a run, is the unit of evidence."""
    title = f"{candidate.profile.name}: confirm a small gain over {reference.profile.name}"
    try:
        with project.progress.step(title) as step:
            by_layout = _time_layouts(project, (candidate, reference), gains)
            for gain in gains:
                found = judge(by_layout[gain.name], _LAYOUT_ALPHA)
                assert found is not None  # eight layouts are enough for this alpha
                gain.confirmation = Confirmation(found.high < 1, LAYOUTS, found.ratio, found.low, found.high)
                step.outcome = "confirmed" if gain.confirmation.confirmed else "not confirmed"
    except DiskFullError:
        raise
    except TrimtabError as error:
        project.warn(f"{candidate.profile.name}: its small gain could not be confirmed. {error.message}")
        for gain in gains:
            gain.confirmation = Confirmation(False, 0, problem=error.message)


def _time_layouts(
    project: Project, pair: tuple[Built, Built], gains: Sequence[Comparison]
) -> dict[str, list[float]]:
    """By comparison, the median log ratio in each layout."""
    benchmarks = [
        each for each in project.config.benchmarks if any(gain.benchmark == each.name for gain in gains)
    ]
    count = max(_FEWEST_ROUNDS_A_LAYOUT, max(gain.rounds for gain in gains) // LAYOUTS)
    ratios: dict[str, list[float]] = {}
    for seed in range(LAYOUTS):
        project.progress.update(f"layout {seed + 1} of {LAYOUTS}")
        first, second = (_layout(project, built, benchmarks, seed) for built in pair)
        with pair[0].running(first), pair[1].running(second):
            for benchmark in benchmarks:
                for series, ratio in _time_layout(project, pair, benchmark, count).items():
                    ratios.setdefault(series, []).append(ratio)
    return ratios


def _layout(project: Project, built: Built, benchmarks: Sequence[Benchmark], seed: int) -> dict[Path, Path]:
    workloads = (project.bind(each.workload, built.build) for each in benchmarks)
    return make_layout(
        project, built, {name for each in workloads for name in programs_of(built, each)}, seed
    )


def _time_layout(
    project: Project, pair: Sequence[Built], benchmark: Benchmark, count: int
) -> dict[str, float]:
    candidates = [candidate_for(project, built, benchmark) for built in pair]
    with Stopwatch(project.workdir.scratch("timing")) as stopwatch:
        rounds = Rounds(stopwatch, benchmark.format)
        for _ in range(count):
            rounds.run_round(candidates)
            for candidate in candidates:
                candidate.raise_failure()
    return {
        series_name(benchmark.name, series): statistics.median(
            log_ratios(*(candidate.times(series, benchmark.metric) for candidate in candidates))
        )
        for series in rounds.series
    }


def candidate_for(project: Project, built: Built, benchmark: Benchmark) -> Candidate:
    workload = project.bind(benchmark.workload, built.build)
    programs = programs_of(built, workload).values()

    def renew() -> None:
        for path in programs:  # in place, so that library search paths and scripts still find them
            fresh_copy(path, path)

    command = on_device(project, built.build, workload)
    return Candidate(
        built.profile.name, command, built.build.path, renew if project.device.shares_files else None
    )


def _on_baseline(benchmark: Benchmark, error: InputError) -> InputError:
    return InputError(f"The benchmark '{benchmark.name}' fails on the baseline. {error.message}", error.hint)
