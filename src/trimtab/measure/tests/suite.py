"""A project's tests, on one build."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.base.errors import InputError, some_of
from trimtab.base.model.suite import Death, Outcome, Outcomes
from trimtab.base.model.triage import Tally
from trimtab.base.process.addresses import fixed_addresses
from trimtab.base.process.machine import cores
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.measure.tests.building import SuiteBuild, SuiteBuilder
from trimtab.measure.tests.expectations import (
    FAILS_BUILD,
    SKIP_BUILD,
    SKIP_RUN,
    Expectations,
    read_expectations,
)
from trimtab.measure.tests.runners import runner_for
from trimtab.systems.testing.runner import PLACEHOLDER, Runner


@dataclass
class Meter:
    """Counts the runs of single tests, on every build."""

    runs: int = 0


class Suite:
    def __init__(self, project: Project, built: Built, meter: Meter, *, keep_log: bool = False) -> None:
        """`keep_log` is for a caller that may reuse the last run's results."""
        self.project, self.built, self.meter = project, built, meter
        self.name = built.profile.name
        self.jobs = project.config.tests.jobs or cores()
        self.log = built.build.log("test") if keep_log else built.build.new_log("test")
        self.outcomes: Outcomes = {}  # of the suite's own pass
        self.selection: Collection[str] | None = None  # the tests asked for, if not all
        self.history: dict[str, list[Outcome]] = {}  # of the runs alone
        self.made = SuiteBuild()
        self.start_runner({})

    @property
    def score(self) -> str:
        passed = sum(each.result == "passed" for each in self.outcomes.values())
        return f"{passed} of {len(self.outcomes)} passed"

    @property
    def ran_a_test(self) -> bool:
        return any(
            each.result != "skipped" and each.started and not each.unbuilt for each in self.outcomes.values()
        )

    def start_runner(self, env: dict[str, str]) -> None:
        """A runner remembers the list of tests, which building can change."""
        self.runner: Runner = runner_for(self.project.builder, self.built.build.path, self.log, env)

    @property
    def build_error(self) -> str | None:
        return self.made.error

    def build_tests(self, only: Collection[str] | None = None) -> None:
        """No runner builds anything. `only` has the tests that are asked for, if not all."""
        project, build = self.project, self.built.build
        expected = read_expectations(project.config.expectations_for(self.built.profile))
        project.progress.update("building the tests")
        self.selection, self.made = (
            only,
            SuiteBuilder(project, build).build(self.runner, only, expected[SKIP_BUILD]),
        )
        project.progress.update("")
        build.hold(self.built.shipped)  # in case that linked an artifact again
        if self.build_error and not (expected[SKIP_BUILD] or expected[FAILS_BUILD]):
            # The suite and its reruns may take an hour, and the user can act on this now.
            project.progress.warn(f"{self.name}: {self._build_warning}")

    def doubtful(self, expectations: Expectations) -> list[str]:
        """The tests that may have failed or skipped for want of something that they don't name."""
        listed = expectations.skipped | expectations.failing
        return [
            name
            for name, each in self.outcomes.items()
            if self.made.is_partial and each.result != "passed"
            if not (each.unbuilt or name in listed or self.runner.is_disabled(name))
        ]

    def build_default_targets(self) -> None:
        """So will every later suite of this run."""
        self.project.tests_need_default_targets = True
        self.history.clear()
        self.build_tests(self.selection)

    def run_all(self, expectations: Expectations, only: Collection[str] | None = None) -> Outcomes:
        self.log.unlink(missing_ok=True)
        # A test that is only kept from running must still build.
        must_build = expectations[SKIP_RUN] - expectations[SKIP_BUILD] if self.build_error else ()
        skip = expectations.skipped.difference(self.runner.without_program(must_build))
        self.selection, self.outcomes = only, self.together(self.jobs, only, skip)
        return self.outcomes

    def together(self, jobs: int, only: Collection[str] | None, skip: Collection[str]) -> Outcomes:
        before = self.runner.runs
        with self.addresses(), self._writing():
            return self._noted(self.runner.run_together(jobs, only=only, skip=skip), before)

    def alone(self, names: Sequence[str], timeout: float | None = None) -> Outcomes:
        before, timeout = self.runner.runs, timeout or self.project.config.tests.timeout
        with self.addresses(), self._writing():
            return self._noted(self.runner.run_alone(names, timeout) if names else {}, before)

    def _writing(self) -> AbstractContextManager[None]:
        """In a copy of the source, a runner such as `make check` may build as it goes."""
        build = self.built.build
        is_copy = self.project.builder.copies_source
        return self.project.journal(build).writing(build.copy, watched=False) if is_copy else nullcontext()

    def addresses(self) -> AbstractContextManager[bool]:
        """What a wild pointer hits depends on the layout, so a random one makes a steady fault flaky."""
        return fixed_addresses(not self.project.config.tests.random_addresses)

    def rerun(self, names: Sequence[str], timeout: float | None = None) -> None:
        """Runs tests alone, for the record. One that this build lacks goes down as skipped."""
        outcomes = self.alone(names, timeout)
        for name in names:
            self.history.setdefault(name, []).append(outcomes.get(name, Outcome("skipped")))

    def tally(self, name: str) -> Tally:
        ran = [each.failed for each in self.history.get(name, []) if each.result != "skipped"]
        return Tally(sum(ran), len(ran))

    def missing_targets(self, name: str, outcome: Outcome) -> list[str]:
        graph = self.built.build.graph
        named = graph.named_in(f"{self.runner.needs(name)} {_said_missing(outcome)}")
        if (target := name.partition(PLACEHOLDER)[0]) in graph.targets and PLACEHOLDER in name:
            named.append(target)
        return [each for each in named if not os.path.exists(graph.targets[each].output or "")]

    def unexplained_build_error(self, expectations: Expectations) -> str | None:
        marked = (expectations[SKIP_BUILD] | expectations[FAILS_BUILD]) & self.outcomes.keys()
        unbuilt = {name for name, outcome in self.outcomes.items() if outcome.unbuilt}
        if not self.build_error or (marked and unbuilt <= marked):
            return None
        return self._build_warning

    @property
    def _build_warning(self) -> str:
        return f"Not all that the tests need was built: {self.build_error} {self.made.hint}".strip()

    def stale_expectations(self, expectations: Expectations) -> str | None:
        path, table = expectations.path, self.project.config.tests
        if path and not path.exists():
            return f"{path} does not exist, so no failure is expected. 'trimtab triage --write' creates it."
        listed = expectations.skipped | expectations.failing
        unknown = sorted(name for name in listed - self.outcomes.keys() if not self.runner.builds(name))
        if not unknown or self.selection or table.include or table.exclude:
            return None
        return f"{path} lists {len(unknown)} test(s) that the suite lacks: {some_of(unknown)}."

    def nothing_ran(self) -> InputError:
        if failed := [(name, each.death.text) for name, each in self.outcomes.items() if each.death]:
            hint = f"{' '.join(failed[0])}. Check [tests], and that its 'targets' build all that they need."
        elif self.outcomes:
            hint = f"All {len(self.outcomes)} were skipped, by the expectations or by themselves."
        else:
            hint = self.runner.when_empty
        return InputError(f"{self.runner.title} ran no tests.", hint, self.log if self.log.exists() else None)

    def _noted(self, outcomes: Outcomes, runs_before: int) -> Outcomes:
        self.meter.runs += self.runner.runs - runs_before
        return {
            name: self._traced_to_build(name, each) if each.failed else each
            for name, each in outcomes.items()
        }

    def _traced_to_build(self, name: str, outcome: Outcome) -> Outcome:
        text = f"{self.runner.needs(name)} {_said_missing(outcome)} "
        files = [os.path.basename(path) for path in self.made.unmade if f"{path} " in text]
        if missing := self.missing_targets(name, outcome) or files:
            return replace(outcome, death=Death("build", f"lacks {some_of(missing)}, which was not built"))
        return outcome


def _said_missing(outcome: Outcome) -> str:
    return " ".join(re.findall(r"^Unable to find .*", outcome.output, re.MULTILINE))
