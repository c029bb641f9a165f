"""Gives each failure of a suite its verdict, by rerunning only what failed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from trimtab.base.errors import some_of
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.suite import Outcome
from trimtab.base.model.triage import Counts, Finding, JobLimit, Verdict
from trimtab.measure.tests.expectations import FAILS_BUILD, FAILS_RUN, Expectations
from trimtab.measure.tests.suite import Suite
from trimtab.workflows.triage import reasons
from trimtab.workflows.triage.parallel_failures import SMALL_SUITE, ParallelFailures
from trimtab.workflows.triage.verdicts import (
    LEAST_HANGS,
    LEAST_RUNS,
    Side,
    chance,
    parallel_chance,
    required_run,
    useful_run,
    verdict_of,
)

_POOLED_FAILURES = 5  # fewer failures than this still get the runs of this many
_DIAGNOSIS_RUNS = 4  # the debugger, assertions and two sanitizers
_SHORTEST_LIMIT, _SLOWDOWN_ALLOWED = 30.0, 20


@dataclass(eq=False)
class _Case:
    name: str
    first: Outcome  # in the suite
    counts: Counts = field(default_factory=Counts)
    theirs: list[Outcome] = field(default_factory=list)  # alone on the baseline
    settled: Verdict | None = None  # where counting has no part in it


class Investigation:
    def __init__(
        self, suite: Suite, baseline: Callable[[], Suite], expectations: Expectations, *, whole_suite: bool
    ) -> None:
        """`baseline` is called only if a failure needs it."""
        self._suite, self._baseline, self._expectations = suite, baseline, expectations
        self._whole = whole_suite or len(suite.outcomes) <= SMALL_SUITE
        self._on_baseline = suite.name == BASELINE
        self._progress = suite.project.progress
        self._cases = [
            _Case(name, outcome, settled="expected" if self._is_expected(name, outcome) else None)
            for name, outcome in suite.outcomes.items()
            if outcome.failed or (outcome.result == "passed" and name in expectations.failing)
        ]
        self.spare_runs = suite.project.config.tests.reruns * max(_POOLED_FAILURES, len(self._open))
        self._promised = 0  # of the spare runs, to what is sure to follow
        self.job_limit: JobLimit | None = None

    def findings(self) -> list[Finding]:
        self._confirm_passes()
        if self._open:
            self._meet_baseline()
            with self._progress.step(f"{self._suite.name}: rerun {len(self._open)} test(s)"):
                self._settle_builds()
                self._rerun(self._required)
                self._settle_unrunnable()
                crowd = self._crowd()
                self._rerun(lambda case: self._required(case) or self._useful(case))
                if crowd:
                    self._follow_up(crowd)
        # A file that pytest was expected not to import has no result of its own once it can.
        mended = filter(
            self._suite.runner.builds, self._expectations[FAILS_BUILD] - self._suite.outcomes.keys()
        )
        return [self._finding(case) for case in self._cases] + [
            Finding(name=name, verdict="unexpected-pass", step="build", why=reasons.NOW_BUILDS)
            for name in sorted(mended)
        ]

    def settled(self) -> list[Finding]:
        """For a run that was cut off: the verdicts that no further rerun would have changed."""
        sure = (
            case
            for case in self._cases
            if case.settled
            or (case.counts.alone.failures and not (self._required(case) or useful_run(case.counts)))
        )
        return [self._finding(case) for case in sure]

    def time_limits(self) -> dict[str, float]:
        """For the tests that hang: waiting out a long timeout again and again would tell nothing more."""
        limits, usual = {}, self._suite.project.config.tests.timeout
        for case in (each for each in self._cases if each.first.hung):
            passes = [each.seconds for each in case.theirs if each.result == "passed"]
            limits[case.name] = min(
                usual, max(_SHORTEST_LIMIT, _SLOWDOWN_ALLOWED * max(passes, default=usual))
            )
        return limits

    @property
    def _open(self) -> list[_Case]:
        return [case for case in self._cases if not case.settled]

    def _is_expected(self, name: str, outcome: Outcome) -> bool:
        return outcome.failed and name in self._expectations[FAILS_BUILD if outcome.unbuilt else FAILS_RUN]

    def _confirm_passes(self) -> None:
        """One pass of a test that is listed as failing may be luck."""
        if passed := [case for case in self._open if not case.first.failed]:
            with self._progress.step(f"{self._suite.name}: rerun {len(passed)} unexpected pass(es)"):
                self._rerun(
                    lambda case: (
                        None if case.first.failed or case.counts.alone.failures else self._required(case)
                    )
                )
            for case in passed:
                case.settled = None if case.counts.alone.failures else "unexpected-pass"

    def _meet_baseline(self) -> None:
        """In an evaluation, earlier profiles have left their reruns on it."""
        for case in () if self._on_baseline else self._open:
            self._read_baseline(case)
            if case.counts.baseline.always and case.counts.baseline.runs >= LEAST_HANGS and case.first.failed:
                case.settled = "preexisting"

    def _settle_builds(self) -> None:
        """One look at the baseline settles a failed build, and shows how long a hung test should take."""
        odd = [case for case in self._open if case.first.unbuilt or case.first.hung]
        self._rerun(
            lambda case: "baseline" if case in odd and not (case.theirs or self._on_baseline) else None
        )
        for case in (each for each in odd if each.first.unbuilt):
            there_too = self._on_baseline or any(each.unbuilt for each in case.theirs)
            case.settled = "preexisting" if there_too else "caused"

    def _settle_unrunnable(self) -> None:
        """Where a test is skipped or not found when alone, one run of each build's suite must do."""
        if not (cases := [case for case in self._open if not case.counts.alone.runs]):
            return
        suite = self._suite
        suite.project.warn(f"Alone, these tests did not run: {some_of(case.name for case in cases)}.")
        theirs = self._baseline().outcomes or self._baseline().run_all(self._expectations, suite.selection)
        for case in cases:
            case.settled = "preexisting" if case.name in theirs and theirs[case.name].failed else "caused"

    def _can_compare(self, case: _Case) -> bool:
        return not self._on_baseline and len(case.theirs) == case.counts.baseline.runs

    def _required(self, case: _Case) -> Side | None:
        if len(self._suite.history.get(case.name, [])) > case.counts.alone.runs:
            return None  # alone, the runner skips it or can't find it
        side = required_run(case.counts, hangs=case.first.hung)
        return side if side == "profile" or self._can_compare(case) else None

    def _useful(self, case: _Case) -> Side | None:
        alone = case.counts.alone
        if not alone.runs or (alone.failures and not self._can_compare(case)):
            return None
        side = useful_run(case.counts)
        if not side or (side == "profile" and case.first.hung and alone.failures):
            return None
        sequel = 0 if alone.failures else LEAST_RUNS + _DIAGNOSIS_RUNS  # should this be its first failure
        if self.spare_runs <= self._promised + sequel:
            return None
        self._promised += sequel
        return side

    def _runs_owed(self, case: _Case) -> int:
        if self._verdict(case) != "caused":
            return 0
        return _DIAGNOSIS_RUNS + max(0, LEAST_RUNS - len(case.theirs))

    def _rerun(self, next_side: Callable[[_Case], Side | None]) -> None:
        """Each round runs every undecided test once more, on the side where that tells the most."""
        cases, limits = self._open, self.time_limits()
        while True:
            self._promised = sum(map(self._runs_owed, self._open))
            rounds: dict[Side, list[_Case]] = {"profile": [], "baseline": []}
            for case in cases:
                if side := next_side(case):
                    rounds[side].append(case)
                    self.spare_runs -= 1
            undecided = sum(map(len, rounds.values()))
            if not undecided:
                return
            self._progress.update(f"{undecided} undecided")
            names = [case.name for case in rounds["profile"]]
            self._suite.rerun([name for name in names if name not in limits])
            for name in filter(limits.__contains__, names):
                self._suite.rerun([name], limits[name])
            for case in rounds["profile"]:
                case.counts.alone = self._suite.tally(case.name)
            if rounds["baseline"]:
                self._baseline().rerun([case.name for case in rounds["baseline"]])
            for case in rounds["baseline"]:
                self._read_baseline(case)

    def _read_baseline(self, case: _Case) -> None:
        case.theirs = list(self._baseline().history.get(case.name, []))
        case.counts.baseline = self._baseline().tally(case.name)

    def _crowd(self) -> ParallelFailures | None:
        suite = self._suite
        counts = {case.name: case.counts for case in self._open if not case.counts.alone.failures}
        if not (counts and suite.runner.isolates and len(suite.outcomes) > 1):
            return None
        ignored = {case.name for case in self._cases} - counts.keys()
        crowd = ParallelFailures(suite, counts, ignored, self._expectations.skipped, self._whole)
        self._progress.update("beside other tests")
        before = suite.meter.runs
        crowd.reproduce()
        if not self._whole:  # and as many again are kept for the job count and the baseline
            self.spare_runs -= 2 * (suite.meter.runs - before)
        return crowd

    def _follow_up(self, crowd: ParallelFailures) -> None:
        names = [name for name, counts in crowd.counts.items() if verdict_of(counts) == "parallel"]
        crowd.ignored = {*crowd.ignored, *crowd.counts.keys() - names}
        if names:
            self._progress.update("finding a job count that passes")
            self.job_limit = crowd.job_limit()
            if not self._on_baseline:
                crowd.try_on(self._baseline(), names)

    def _verdict(self, case: _Case) -> Verdict:
        if case.settled:
            return case.settled
        verdict = verdict_of(case.counts, on_baseline=self._on_baseline)
        if case.first.failed:
            return verdict
        return "expected" if verdict == "caused" else "flaky"  # it is listed, and has passed once

    def _finding(self, case: _Case) -> Finding:
        counts, verdict = case.counts, self._verdict(case)
        failure = _most_telling([*self._suite.history.get(case.name, []), case.first])
        finding = Finding(
            name=case.name,
            verdict=verdict,
            why="",
            step="build" if failure.unbuilt else "run",
            signal=failure.death.signal if failure.death else None,
            death=failure.death,
            counts=counts,
            steady=case.first.failed
            and verdict not in ("flaky", "parallel")
            and counts.alone.failures == counts.alone.runs,
            baseline_passes=not counts.baseline.always if counts.baseline.runs else None,
            output=failure.output,
        )
        if verdict == "caused" and counts.baseline.runs and not failure.unbuilt:
            finding.confidence = 1 - chance(counts)
        elif verdict == "parallel":
            finding.confidence = 1 - parallel_chance(counts)
        finding.why = reasons.why(finding, case.first, _most_telling(case.theirs) if case.theirs else None)
        return finding


def _most_telling(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=lambda each: (each.failed, bool(each.death and each.death.signal)))
