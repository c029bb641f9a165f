"""The timing method: rounds, judged at planned looks, until every comparison is settled."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from trimtab.base.model.progress import Progress
from trimtab.base.model.timing import (
    MIN_ROUNDS,
    Change,
    Comparison,
    Confirmation,
    Measurement,
    Summary,
    TimingLimits,
)
from trimtab.base.model.workload import Metric
from trimtab.base.stats.sequential import RatioEstimate, is_settled, judge, log_ratios, plan_looks
from trimtab.base.stats.student import mean_interval
from trimtab.measure.timing.rounds import WHOLE, Candidate, Rounds

Pair = tuple[str, str]  # the candidate's name, and its reference's

SHORT_SECONDS = 0.005

_BUSY_SHARE = 0.25
_LAYOUTS_A_SET = 8
_COST_ALPHA = 0.01
_LAYOUT_ALPHA = 0.01  # layouts are few and far from normal, so their interval is never less than 99%


@dataclass(frozen=True)
class PairedBenchmark:
    name: str
    metric: Metric
    candidates: Sequence[Candidate]  # the baseline first
    pairs: Sequence[Pair]
    races: int = 1  # how many share the allowance for error
    is_settled: Callable[[Pair, Comparison], bool] = lambda _, comparison: is_settled(comparison)
    drops_settled: bool = False  # otherwise all run to the end, so that their means are of the same minutes


def run_paired(
    paired: PairedBenchmark, rounds: Rounds, limits: TimingLimits, progress: Progress
) -> dict[Pair, list[Comparison]]:
    """Compares each pair in which neither failed. A failure of the baseline is raised."""
    baseline = paired.candidates[0]
    named = {candidate.name: candidate for candidate in paired.candidates}
    for candidate in paired.candidates:
        rounds.warm_up(candidate, must_pass=candidate is baseline)

    def alive(pairs: Collection[Pair]) -> list[Pair]:
        return [pair for pair in pairs if not any(named[name].failure for name in pair)]

    # The plan is fixed before the first timed run: stopping when a result looks good would inflate the error.
    round_seconds = sum(each.warm_up_seconds for each in paired.candidates)
    affordable, last = limits.max_seconds / round_seconds, planned_rounds(limits, round_seconds)
    pending, done, layouts = alive(paired.pairs), 0, list[int]()
    results: dict[Pair, list[Comparison]] = {}
    for look in plan_looks(last, max(1, len(pending)) * len(rounds.series) * paired.races):
        while (pending := alive(pending)) and done < look.rounds:
            progress.update(f"round {done + 1} of at most {last}")
            layouts.append(min(range(layouts_for(look.rounds)), key=layouts.count))
            running = [each for each in paired.candidates if any(each.name in pair for pair in pending)]
            rounds.run_round(running, layouts[-1])
            baseline.raise_failure()
            done += 1
        for pair in pending:
            sides = (named[pair[0]], named[pair[1]])
            found = (_comparison(paired, sides, series, look.alpha, affordable) for series in rounds.series)
            results[pair] = list(filter(None, found))
        unsettled = [
            pair
            for pair in pending
            if len(results[pair]) < len(rounds.series)
            or not all(paired.is_settled(pair, each) for each in results[pair])
        ]
        pending = unsettled if paired.drops_settled or not unsettled else pending
    return {pair: results.get(pair, []) for pair in alive(paired.pairs)}


def planned_rounds(limits: TimingLimits, round_seconds: float) -> int:
    return max(MIN_ROUNDS, int(min(limits.max_rounds, limits.max_seconds / round_seconds)))


def layouts_for(rounds: int) -> int:
    """A layout costs a link, and needs a few rounds of its own before noise can't move its median."""
    return _LAYOUTS_A_SET * max(min(rounds // MIN_ROUNDS, 3), rounds // 50)


def measurements(name: str, metric: Metric, candidate: Candidate) -> list[Measurement]:
    peak = max((sample.peak_bytes for sample in candidate.samples), default=0)
    return [
        Measurement(series_name(name, series), metric, _summary(wall), _summary(candidate.cpu[series]), peak)
        for series, wall in candidate.wall.items()
    ]


def series_name(benchmark: str, series: str) -> str:
    return benchmark if series == WHOLE else f"{benchmark}/{series}"


def too_short(candidate: Candidate) -> str | None:
    """A warning, if much of what was timed is starting the process, or is not the server's work."""
    if candidate.workload.server:
        return _too_light(candidate)
    if WHOLE in candidate.wall and (median := statistics.median(candidate.wall[WHOLE])) < SHORT_SECONDS:
        return f"runs for only {median * 1000:.1f} ms, so start-up is much of its time. Give it more work."
    return None


def _too_light(candidate: Candidate) -> str | None:
    server = candidate.workload.server
    if WHOLE not in candidate.wall or (server and server.is_remote) or _misses_children(candidate):
        return None
    wall, cpu = (statistics.median(each[WHOLE]) for each in (candidate.wall, candidate.cpu))
    if cpu < SHORT_SECONDS:
        return f"gives its server only {cpu * 1000:.1f} ms of work. Give it more."
    if not candidate.needs_cpu and cpu < _BUSY_SHARE * wall:
        return (
            f"keeps its server busy for only {cpu / wall:.0%} of the time, so a change in the server "
            'hardly shows. Use metric = "cpu", or a heavier load.'
        )
    return None


def _misses_children(candidate: Candidate) -> bool:
    return any(each.misses_children for each in candidate.samples)


def _comparison(
    paired: PairedBenchmark, sides: tuple[Candidate, Candidate], series: str, alpha: float, affordable: float
) -> Comparison | None:
    layouts = sides[0].layouts if all(each.has_layouts for each in sides) else None

    def change(values: Callable[[Candidate], Sequence[float]]) -> Change:
        ours, theirs = map(values, sides)
        found = _estimate(ours, theirs, layouts, _COST_ALPHA)
        assert found  # the fewest rounds are enough for this alpha
        return Change(found.ratio, found.low, found.high, statistics.median(theirs), statistics.median(ours))

    ours, theirs = (each.times(series, paired.metric) for each in sides)
    if not (found := _estimate(ours, theirs, layouts, alpha)):
        return None
    count, rounds = len(set(layouts or [0])), len(ours)
    is_shown = found.outcome in ("faster", "slower")
    other_metric: Metric = "cpu" if paired.metric == "wall" else "wall"
    lacks_cpu = series == WHOLE and any(map(_misses_children, sides))
    return Comparison(
        name=series_name(paired.name, series),
        benchmark=paired.name,
        metric=paired.metric,
        ratio=found.ratio,
        low=found.low,
        high=found.high,
        rounds=rounds,
        outcome=found.outcome,
        detectable=found.detectable,
        advice=_advice(paired.metric, found, rounds, affordable) if found.outcome == "inconclusive" else None,
        confirmation=Confirmation(is_shown, count, found.ratio, found.low, found.high) if layouts else None,
        layouts=count,
        one_layout=next(filter(None, (each.one_layout for each in sides)), None),
        seconds=statistics.median(ours),
        reference_seconds=statistics.median(theirs),
        other_clock=None if lacks_cpu else change(lambda each: each.times(series, other_metric)),
        memory=change(lambda each: [max(1, sample.peak_bytes) for sample in each.samples]),
    )


def _estimate(
    ours: Sequence[float], theirs: Sequence[float], layouts: Sequence[int] | None, alpha: float
) -> RatioEstimate | None:
    """With layouts, each is one sample, and its rounds are only repeats."""
    ratios = log_ratios(ours, theirs)
    if not layouts:
        return judge(ratios, alpha)
    by_layout = defaultdict(list)
    for layout, ratio in zip(layouts, ratios, strict=True):
        by_layout[layout].append(ratio)
    return judge([*map(statistics.median, by_layout.values())], min(alpha, _LAYOUT_ALPHA), mean_interval)


def _advice(metric: Metric, found: RatioEstimate, rounds: int, affordable: float) -> str:
    limit = "max_seconds" if affordable < rounds + 1 else "max_rounds"
    other = "the cpu metric" if metric == "wall" else "a longer workload"
    needed = max(2 * rounds, math.ceil(rounds * found.shortage / MIN_ROUNDS) * MIN_ROUNDS)
    return (
        f"About {needed} rounds would settle it (raise {limit}), or fewer with {other} or a quieter machine."
    )


def _summary(samples: list[float]) -> Summary:
    p95 = statistics.quantiles(samples, n=20, method="inclusive")[-1] if len(samples) > 1 else samples[0]
    return Summary(statistics.fmean(samples), statistics.median(samples), p95, samples)
