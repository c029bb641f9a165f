"""Times built profiles on the project's benchmarks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError, some_of
from trimtab.base.model.evaluation import OutputCheck
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.timing import MIN_ROUNDS, Comparison, Measurement, TimingLimits, as_emulated
from trimtab.base.model.workload import Benchmark
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.stats.sequential import is_settled
from trimtab.build.build import Built
from trimtab.build.layouts import Layouts
from trimtab.build.project import Project
from trimtab.measure.executed import Executed, shipped_files
from trimtab.measure.timing.candidates import across_layouts, candidate_for, warm_up_watched
from trimtab.measure.timing.outputs import OutputChecker
from trimtab.measure.timing.paired import Pair, PairedBenchmark, measurements, run_paired, too_short
from trimtab.measure.timing.rounds import Rounds


@dataclass(frozen=True)
class TimingPlan:
    builds: Mapping[str, Built]  # the baseline first, or what stands for it
    pairs: Sequence[Pair]
    layouts: Mapping[str, Layouts] = field(default_factory=dict)  # a build with none is timed as it stands
    is_settled: Callable[[Pair, Comparison], bool] = lambda _, comparison: is_settled(comparison)
    races: int = 1  # how many benchmarks share the allowance for error
    needs_shipped_code: bool = False  # a build is timed only on the benchmarks that run what it ships
    limits: TimingLimits | None = None  # in place of the config's


@dataclass
class Timings:
    comparisons: dict[Pair, list[Comparison]] = field(default_factory=dict)
    measurements: dict[str, list[Measurement]] = field(default_factory=dict)
    outputs: dict[str, list[OutputCheck]] = field(default_factory=dict)
    failures: dict[str, InputError] = field(default_factory=dict)


def output_checker(benchmark: Benchmark, baseline: str, scratch: Path) -> OutputChecker | None:
    checked = benchmark.check_output and (not benchmark.format or benchmark.workload.outputs)
    return OutputChecker(benchmark.name, baseline, benchmark.mask, scratch) if checked else None


def try_benchmarks(project: Project, baseline: Built) -> dict[str, float]:
    """Runs each once, so that a broken one stops the evaluation before the long builds. Gives the seconds."""
    seconds = {}
    for benchmark in project.config.benchmarks:
        project.require_device("A benchmark")
        with (
            Stopwatch(project.workdir.scratch("timing")) as stopwatch,
            project.progress.step(f"{BASELINE}: try {benchmark.name}"),
        ):
            candidate = candidate_for(project, baseline, benchmark)
            ran = warm_up_watched(project, baseline, candidate, Rounds(stopwatch, benchmark.format))
            if candidate.failure:
                raise _on_baseline(benchmark, candidate.failure)
        if problem := vouches_for_nothing(project, baseline, benchmark, ran):
            project.warn(f"The benchmark '{benchmark.name}' vouches for nothing: {problem}")
        elif ran.clients:
            clients = some_of(each.name for each in ran.clients)
            project.warn(
                f"The load of '{benchmark.name}' runs {clients} from the build, so a change in wall time may "
                "not be the server's. The cpu metric is the server's alone."
            )
        seconds[benchmark.name] = 0.0 if problem else candidate.warm_up_seconds
    return {name: each for name, each in seconds.items() if each}


def vouches_for_nothing(project: Project, built: Built, benchmark: Benchmark, ran: Executed) -> str | None:
    """Why its times and output say nothing of this build, and what to do."""
    if ran.server_was_idle:
        return "its server does no more work under the load than with none. Check where 'run' sends it."
    subject = "its server" if benchmark.workload.server else "it"
    is_packed = ran.targets and not shipped_files(built)  # what ships is made of these, such as a raw image
    if (ran.vouching or is_packed) and not ran.is_displaced:
        return None
    if "{build}" not in benchmark.workload.subject.text and not project.builder.workload_environment(
        built.build.path
    ):
        return f"{subject} doesn't mention {{build}}, so every profile runs the same."
    if ran.idle:
        return f"{subject} runs {next(iter(ran.idle.values()))}."
    step = "Check it, and 'artifacts' under [project]."
    return f"{subject} runs no file that ships. {step}" if ran.is_observed else None


def time_benchmarks(
    project: Project, plan: TimingPlan, on_timed: Callable[[str], None] = lambda name: None
) -> Timings:
    timings, benchmarks = Timings(), project.config.benchmarks
    for benchmark in benchmarks:
        try:
            time_benchmark(project, benchmark, replace(plan, races=len(benchmarks)), timings)
        except InputError as error:
            raise _on_baseline(benchmark, error) from None
        on_timed(benchmark.name)
    return timings


def time_benchmark(project: Project, benchmark: Benchmark, plan: TimingPlan, timings: Timings) -> None:
    """Adds to `timings`. A failure of the baseline is raised."""
    scratch, baseline = project.workdir.scratch("timing"), next(iter(plan.builds))
    emulated = project.device.emulated  # then the rounds serve only to check the output
    limits = plan.limits or project.config.limits
    limits = replace(limits, max_rounds=MIN_ROUNDS) if emulated else limits
    checker = output_checker(benchmark, baseline, scratch)
    candidates = {
        name: replace(candidate_for(project, built, benchmark), name=name)
        for name, built in plan.builds.items()
    }
    with ExitStack() as stack:
        rounds = Rounds(stack.enter_context(Stopwatch(scratch)), benchmark.format, checker)
        step = stack.enter_context(project.progress.step(f"time {benchmark.name}"))
        idle, executed = {}, {}
        for name, built in plan.builds.items():
            ran = executed[name] = warm_up_watched(project, built, candidates[name], rounds)
            candidates[baseline].raise_failure()
            if plan.needs_shipped_code and (problem := vouches_for_nothing(project, built, benchmark, ran)):
                idle[name] = problem
        pairs = [pair for pair in plan.pairs if not any(e in idle or candidates[e].failure for e in pair)]
        for name in () if emulated else plan.layouts.keys() & {name for pair in pairs for name in pair}:
            project.progress.update(f"linking {name} again")
            built, ran = plan.builds[name], executed[name]
            stack.enter_context(
                across_layouts(project, built, plan.layouts[name], candidates[name], ran, rounds)
            )

        def settled(pair: Pair, comparison: Comparison) -> bool:
            return bool(checker and checker.check(pair[0]).outcome == "changed") or plan.is_settled(
                pair, comparison
            )

        paired = PairedBenchmark(
            benchmark.name,
            benchmark.metric,
            [*candidates.values()],
            pairs,
            plan.races,
            settled,
            drops_settled=True,
        )
        found = run_paired(paired, rounds, limits, project.progress)
        step.outcome = f"{max(len(each.samples) for each in candidates.values())} rounds"
    if problem := too_short(candidates[baseline]):
        project.warn(f"The benchmark '{benchmark.name}' {problem}")
    for pair, comparisons in found.items():
        timings.comparisons.setdefault(pair, []).extend(
            map(as_emulated, comparisons) if emulated else comparisons
        )
    for name, candidate in candidates.items():
        if candidate.failure:
            timings.failures[name] = candidate.failure
            check = OutputCheck(benchmark.name, "failed", candidate.failure.message)
        elif problem := idle.get(name) or idle.get(baseline):
            check = OutputCheck(benchmark.name, "unchecked", problem.rstrip("."), vouches=False)
        else:
            check = (
                checker.check(name)
                if checker and candidate.samples
                else OutputCheck(benchmark.name, "unchecked")
            )
            ran = executed[name]
            check = msgspec.structs.replace(
                check, ran=tuple(sorted(ran.shipped)), vouches=bool(ran.vouching) and not ran.server_was_idle
            )
            found_times = measurements(benchmark.name, benchmark.metric, candidate)
            timings.measurements.setdefault(name, []).extend(found_times)
        timings.outputs.setdefault(name, []).append(check)


def _on_baseline(benchmark: Benchmark, error: InputError) -> InputError:
    return InputError(f"The benchmark '{benchmark.name}' fails on the baseline. {error.message}", error.hint)
