"""Reruns tests that pass alone beside others, and finds the job count at which they pass there too."""

from collections.abc import Collection
from dataclasses import dataclass

from trimtab.base.model.triage import Counts, JobLimit
from trimtab.measure.tests.suite import Suite
from trimtab.workflows.triage.verdicts import LEAST_FAILURES_BESIDE

SMALL_SUITE = 50  # up to this many tests, a trial can afford them all

_TRIALS_TO_CONFIRM = 4


@dataclass
class ParallelFailures:
    suite: Suite
    counts: dict[str, Counts]  # of the tests that failed in the suite, and never alone
    ignored: Collection[str]  # tests that fail for other reasons
    skip: Collection[str]
    whole: bool  # whether a trial may run the whole suite

    @property
    def members(self) -> set[str]:
        return {each for name in self.counts for each in self._with_neighbours(name)}

    @property
    def _trials(self) -> int:
        return 3 if self.whole else 2

    def reproduce(self) -> None:
        self._rerun(list(self.counts), self._trials, whole=False)
        missed = [name for name, counts in self.counts.items() if not counts.beside.failures]
        if missed and self.whole and len(self.members) < len(self.suite.outcomes):
            self._rerun(missed, 2, whole=True)  # it may take a test that ran long before

    def try_on(self, baseline: Suite, names: Collection[str]) -> None:
        failed = self._failures(baseline, self.suite.jobs, None if self.whole else self.members)
        for name in names:
            self.counts[name].baseline_beside.add(bool(failed & self._with_neighbours(name)))

    def job_limit(self) -> JobLimit:
        """A binary search: fewer jobs are taken to be no worse."""
        only, passing, failing = None if self.whole else self.members, 0, self.suite.jobs
        while failing - passing > 1:
            jobs = (passing + failing) // 2
            trials = range(self._trials if jobs > 1 else 1)
            if any(self._failures(self.suite, jobs, only) for _ in trials):
                failing = jobs
            else:
                passing = jobs
        return JobLimit(passing or None, failing, len(only or self.suite.outcomes), self.whole)

    def _with_neighbours(self, name: str) -> set[str]:
        return {name, *self.suite.outcomes[name].beside}

    def _failures(self, suite: Suite, jobs: int, only: Collection[str] | None) -> set[str]:
        outcomes = suite.together(jobs, self.suite.outcomes.keys() if only is None else only, self.skip)
        return {name for name, each in outcomes.items() if each.failed and name not in self.ignored}

    def _rerun(self, names: list[str], trials: int, *, whole: bool) -> None:
        """Of two tests that race for one thing, either may lose, so a neighbour's failure counts too."""
        for trial in range(1, trials + _TRIALS_TO_CONFIRM + 1):
            only = None if whole else {each for name in names for each in self._with_neighbours(name)}
            failed = self._failures(self.suite, self.suite.jobs, only)
            for name in names:
                self.counts[name].beside.add(bool(failed & self._with_neighbours(name)))
            if trial >= trials:
                names = [
                    name for name in names if 0 < self.counts[name].beside.failures < LEAST_FAILURES_BESIDE
                ]
            if not names:
                return
