"""From a failing test's counts to its verdict, and to the run that would tell the most next."""

import math
from typing import Literal

from trimtab.base.model.triage import Counts, Tally, Verdict
from trimtab.base.stats.fisher import chance_of_so_many

Side = Literal["profile", "baseline"]

LEAST_RUNS = 5  # 5 of 5 against 0 of 5 is the least that passes SURE
LEAST_HANGS = 3
LEAST_FAILURES_BESIDE = 2  # one could be a flaky test's luck
SURE = 0.005  # low, since it is looked at after every run

_PROMISING = 0.1
_BASELINE_SHARE = 3  # clean runs there are what clears the baseline, so it gets more
_ENOUGH_CLEAN_RUNS = 30
_MOST_RUNS_TO_SEE = 60


def chance(counts: Counts) -> float:
    alone, baseline = counts.alone, counts.baseline
    return chance_of_so_many(alone.failures, alone.runs, baseline.failures, baseline.runs)


def parallel_chance(counts: Counts) -> float:
    return chance_of_so_many(
        counts.beside.failures, counts.beside.runs, counts.alone.failures, counts.alone.runs
    )


def required_run(counts: Counts, *, hangs: bool = False) -> Side | None:
    """The runs that no verdict can do without."""
    least = LEAST_HANGS if hangs else LEAST_RUNS
    if counts.alone.runs < least:
        return "profile"
    needed = least if counts.baseline.always else LEAST_RUNS
    return "baseline" if counts.alone.failures and counts.baseline.runs < needed else None


def useful_run(counts: Counts) -> Side | None:
    """A further run that could change the verdict, or make it surer."""
    alone, baseline = counts.alone, counts.baseline
    if not alone.failures:
        is_parallel = verdict_of(counts) == "parallel" and parallel_chance(counts) <= 2 * SURE
        return None if is_parallel or alone.runs >= _ENOUGH_CLEAN_RUNS else "profile"
    if chance(counts) <= SURE or baseline.always:
        return None
    if not baseline.failures:
        return "baseline" if alone.always or baseline.runs < _BASELINE_SHARE * alone.runs else "profile"
    if alone.always or chance(counts) < _PROMISING:
        return "baseline" if baseline.runs < alone.runs else "profile"
    return None


def runs_to_see(tally: Tally) -> int:
    """How many runs would show a failure of this rate at least once, 49 times in 50."""
    if tally.failures in (0, tally.runs):
        return 1
    return min(_MOST_RUNS_TO_SEE, math.ceil(math.log(0.02) / math.log(1 - tally.failures / (tally.runs + 1))))


def verdict_of(counts: Counts, *, on_baseline: bool = False) -> Verdict:
    alone, baseline = counts.alone, counts.baseline
    if not alone.failures:
        return "parallel" if counts.beside.failures >= LEAST_FAILURES_BESIDE else "flaky"
    if alone.always and (on_baseline or baseline.always):
        return "preexisting"
    if on_baseline or (baseline.failures and chance(counts) > SURE):
        return "flaky"
    return "caused"
