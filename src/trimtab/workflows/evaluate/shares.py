"""The share of each benchmark's time that the baseline spends in scoped code."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from trimtab.base.errors import TrimtabError, some_of
from trimtab.base.model.evaluation import ProfileVerdict
from trimtab.base.model.platform import HOST
from trimtab.base.model.share import TimePart, TimeShare
from trimtab.base.model.timing import MIN_ROUNDS
from trimtab.base.model.workload import Benchmark
from trimtab.base.stats.student import mean_interval
from trimtab.build.project import Project
from trimtab.toolchain.preload import helper_library
from trimtab.toolchain.sampler import Sampled, SampledRun, Sampler
from trimtab.workflows.evaluate.scoped_code import Place, ScopedCode

_ENOUGH_SECONDS = 4.0  # 1,000 ticks at the usual 250 Hz, which gives ±3 points at worst
_FEWEST_RUNS = 5  # with fewer, the t interval is too wide to be of use
_WIDEST_INTERVAL = 0.5
_CHANCE_SHORTFALL = 0.1  # ticks and the kernel's account of user time differ by less than this
_START_UP_SECONDS = 0.01  # a run this short is mostly over before the sampler is loaded
_Z_95 = 1.96
_TOO_SHORT = "It is too short to sample. Give it more work."
_TOO_VARIED = "It differs too much from run to run. Give each run the same work, on a quiet machine."


def measure_shares(project: Project, baseline: ProfileVerdict) -> list[TimeShare]:
    """Call once all timing is over. A failure of any kind costs the share, and not the evaluation."""
    benchmarks, build = project.config.benchmarks, project.baseline
    if not benchmarks:
        return []
    if not (project.device.is_native and HOST.system == "linux"):
        return [
            unmeasured(each, "Only what runs on Linux, with no [runner], is sampled.") for each in benchmarks
        ]
    try:
        sampler = _sampler(project)
        code = ScopedCode(build, debug_info="-g" in baseline.flags.compile)
    except Exception as error:
        return [unmeasured(benchmark, _in_words(error)) for benchmark in benchmarks]
    most_runs = max((len(each.wall.samples) for each in baseline.measurements), default=MIN_ROUNDS)
    shares = []
    for benchmark in benchmarks:
        with project.progress.step(f"{baseline.name}: sample {benchmark.name}"):
            try:
                workload = project.bind(benchmark.workload, build)
                sampled = sampler.sample(workload, partial(is_enough, most_runs=most_runs))
                shares.append(share_of(benchmark, sampled, code.places([run.hits for run in sampled.runs])))
            except Exception as error:
                shares.append(unmeasured(benchmark, _in_words(error)))
    return shares


def is_enough(runs: Sequence[SampledRun], most_runs: int) -> bool:
    seconds = sum(max(run.wall, run.cpu) for run in runs)
    return len(runs) >= _FEWEST_RUNS and (len(runs) >= most_runs or seconds >= _ENOUGH_SECONDS)


def _sampler(project: Project) -> Sampler:
    scratch, theirs = project.workdir.scratch("sampling"), project.toolchain.compiler
    compiler = theirs.path if theirs.family in ("gcc", "clang") else None
    return Sampler(helper_library("sample_time.c", scratch / "sampler.so", project.probes, compiler), scratch)


def unmeasured(benchmark: Benchmark, problem: str) -> TimeShare:
    return TimeShare(benchmark.name, benchmark.metric, problem=problem)


def share_of(benchmark: Benchmark, sampled: Sampled, by_run: Sequence[Counter[Place]]) -> TimeShare:
    counts, runs = sum(by_run, Counter[Place]()), len(by_run)
    seconds = _seconds_by_place(benchmark, sampled, counts)
    total, cpu = sum(seconds.values()), sampled.cpu
    parts = sorted(
        (TimePart(kind, file, each / total) for (kind, file), each in seconds.items() if each > 0),
        key=lambda part: -part.share,
    )
    share = min(1.0, sum(part.share for part in parts if part.kind == "scoped"))
    unknown = [part for part in parts if part.kind == "unknown"]
    low, high = (end * cpu / total for end in _wilson(min(1.0, share * total / cpu), cpu / sampled.tick))
    if high - low > _WIDEST_INTERVAL:
        return unmeasured(benchmark, _TOO_SHORT)
    spread = _spread_between_runs(benchmark, sampled, by_run, share)
    low, high = max(0.0, min(low, share - spread)), min(1.0, max(high, share + spread))
    if high - low > _WIDEST_INTERVAL:
        return unmeasured(benchmark, _TOO_SHORT if cpu / runs < _START_UP_SECONDS else _TOO_VARIED)
    high = min(1.0, high + sum(part.share for part in unknown))
    if high - low > _WIDEST_INTERVAL:
        return unmeasured(benchmark, _why_unknown(unknown, cpu / runs))
    return TimeShare(benchmark.name, benchmark.metric, share, low, high, tuple(parts), counts.total(), runs)


def _seconds_by_place(benchmark: Benchmark, sampled: Sampled, counts: Counter[Place]) -> dict[Place, float]:
    seen, user = counts.total() * sampled.tick, sampled.cpu - sampled.kernel
    if seen >= (1 - _CHANCE_SHORTFALL) * user:
        seen = user
    seconds = {place: seen * count / counts.total() for place, count in counts.items()}
    seconds["unknown", None] = user - seen
    seconds["kernel", None] = sampled.kernel
    if benchmark.metric == "wall":
        seconds["waiting", None] = max(0.0, sampled.wall - sampled.cpu)
    return seconds


def _spread_between_runs(
    benchmark: Benchmark, sampled: Sampled, by_run: Sequence[Counter[Place]], share: float
) -> float:
    """Half the 95% interval of a ratio of two sums: the runs' scoped ticks, over their whole times."""
    waits = benchmark.metric == "wall" and sampled.wall > sampled.cpu
    times = [run.wall if waits else run.cpu for run in sampled.runs]
    ticks = [sum(count for (kind, _), count in each.items() if kind == "scoped") for each in by_run]
    all_ticks, all_time = sum(ticks), sum(times)
    if not all_ticks:
        return 0.0
    errors = [tick / all_ticks - time / all_time for tick, time in zip(ticks, times, strict=True)]
    return share * len(errors) * mean_interval(errors, 0.05).high


def _wilson(share: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval, which holds at a share of 0 or 1 too."""
    slack = _Z_95**2 / trials
    middle = (share + slack / 2) / (1 + slack)
    half = math.sqrt(slack * share * (1 - share) + slack**2 / 4) / (1 + slack)
    return max(0.0, min(share, middle - half)), max(share, middle + half)


def _in_words(error: Exception) -> str:
    return str(error) if isinstance(error, TrimtabError) else f"Sampling failed: {error!r}."


def _why_unknown(unknown: list[TimePart], seconds_a_run: float) -> str:
    if unknown[0].file:
        files = some_of(part.file for part in unknown if part.file)
        return (
            f"Scoped code can't be told from the rest in {files}. That takes the file and its debug "
            "information: leave 'debug_info' and 'strip' on, and don't link with -s."
        )
    if seconds_a_run < _START_UP_SECONDS:
        return _TOO_SHORT
    return (
        "The sampler missed too much of its time. It can't follow a statically linked program, one that is "
        "started with a cleared environment, or a process's first moments."
    )
