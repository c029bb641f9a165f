"""The timing method: rounds, judged at planned looks, until every comparison is settled."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.base.model.progress import Progress
from trimtab.base.model.timing import MIN_ROUNDS, Comparison, Measurement, Summary, TimingLimits
from trimtab.base.model.workload import Metric
from trimtab.base.stats.sequential import RatioEstimate, judge, log_ratios, plan_looks
from trimtab.measure.timing.rounds import WHOLE, Candidate, Rounds

Pair = tuple[str, str]  # the candidate's name, and its reference's

SHORT_SECONDS = 0.005


@dataclass(frozen=True)
class PairedBenchmark:
    name: str
    metric: Metric
    candidates: Sequence[Candidate]  # the baseline first
    pairs: Sequence[Pair]
    races: int = 1  # how many share the allowance for error
    boundaries: Sequence[float] = ()  # ratios at which a decision would change


def run_paired(
    paired: PairedBenchmark, rounds: Rounds, limits: TimingLimits, progress: Progress
) -> dict[Pair, list[Comparison]]:
    """Compares each pair in which neither failed. A failure of the baseline is raised."""
    baseline = paired.candidates[0]
    named = {candidate.name: candidate for candidate in paired.candidates}
    for candidate in paired.candidates:
        rounds.warm_up(candidate, must_pass=candidate is baseline)

    def alive() -> list[Pair]:
        return [pair for pair in paired.pairs if not any(named[name].failure for name in pair)]

    def find(pair: Pair, series: str, alpha: float) -> RatioEstimate | None:
        return judge(log_ratios(*(named[name].times(series, paired.metric) for name in pair)), alpha)

    # The plan is fixed before the first timed run: stopping when a result looks good would inflate the error.
    round_seconds = sum(each.warm_up_seconds for each in paired.candidates)
    affordable, last = limits.max_seconds / round_seconds, planned_rounds(limits, round_seconds)
    comparisons = max(1, len(alive())) * len(rounds.series) * paired.races
    findings: dict[tuple[Pair, str], RatioEstimate | None] = {}
    for look in plan_looks(last, comparisons):
        # All run to the end, even once settled, so that their means come from the same stretch of time.
        while alive() and len(baseline.samples) < look.rounds:
            progress.update(f"round {len(baseline.samples) + 1} of at most {last}")
            rounds.run_round(paired.candidates)
            baseline.raise_failure()
        findings = {
            (pair, series): find(pair, series, look.alpha) for pair in alive() for series in rounds.series
        }
        if all(finding and finding.is_settled(paired.boundaries) for finding in findings.values()):
            break
    results: dict[Pair, list[Comparison]] = {pair: [] for pair in alive()}
    for (pair, series), finding in findings.items():
        if finding:
            results[pair].append(_comparison(paired, series, finding, affordable))
    return results


def planned_rounds(limits: TimingLimits, round_seconds: float) -> int:
    return max(MIN_ROUNDS, int(min(limits.max_rounds, limits.max_seconds / round_seconds)))


def measurements(name: str, metric: Metric, candidate: Candidate) -> list[Measurement]:
    peak = max((sample.peak_bytes for sample in candidate.samples), default=0)
    return [
        Measurement(series_name(name, series), metric, _summary(wall), _summary(candidate.cpu[series]), peak)
        for series, wall in candidate.wall.items()
    ]


def series_name(benchmark: str, series: str) -> str:
    return benchmark if series == WHOLE else f"{benchmark}/{series}"


def too_short(candidate: Candidate) -> str | None:
    """A warning, if starting the process is much of what was timed."""
    if WHOLE in candidate.wall and (median := statistics.median(candidate.wall[WHOLE])) < SHORT_SECONDS:
        return f"runs for only {median * 1000:.1f} ms, so start-up is much of its time. Give it more work."
    return None


def _comparison(
    paired: PairedBenchmark, series: str, finding: RatioEstimate, affordable: float
) -> Comparison:
    advice = None
    if finding.outcome == "inconclusive":
        limit = "max_seconds" if affordable < finding.rounds + 1 else "max_rounds"
        other = "the cpu metric" if paired.metric == "wall" else "a longer workload"
        advice = (
            f"About {finding.rounds_to_settle} rounds would settle it (raise {limit}), "
            f"or fewer with {other} or a quieter machine."
        )
    return Comparison(
        name=series_name(paired.name, series),
        benchmark=paired.name,
        metric=paired.metric,
        ratio=finding.ratio,
        low=finding.low,
        high=finding.high,
        rounds=finding.rounds,
        outcome=finding.outcome,
        detectable=finding.detectable,
        advice=advice,
    )


def _summary(samples: list[float]) -> Summary:
    p95 = statistics.quantiles(samples, n=20, method="inclusive")[-1] if len(samples) > 1 else samples[0]
    return Summary(statistics.fmean(samples), statistics.median(samples), p95, samples)
