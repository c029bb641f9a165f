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
from trimtab.measure.tests.expectations import FAILS_BUILD, SKIP_BUILD, SKIP_RUN, Expectations
from trimtab.measure.tests.runners import runner_for
from trimtab.systems.testing.runner import Runner

# What Ninja and Make say that they could not make.
_UNMADE = re.compile(r"^FAILED: (?:\[code=\d+\] )?(.+)|\*\*\* \[(?:.*:\d+: )?(.+?)\] Error", re.MULTILINE)
_PLACEHOLDER = "_NOT_BUILT"  # ends the name of the test that gtest_discover_tests adds for a missing program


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
        self.build_error: str | None = None
        self._unmade: list[str] = []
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

    def build_tests(self) -> None:
        """No runner builds anything, and they expect the project's default targets to be there."""
        config, build = self.project.config, self.built.build
        self.project.progress.update("building the tests")
        log = build.new_log("test-build")
        with self.project.journal(build).writing(build.copy):
            result = build.builder.compile_tests(
                build.path, config.tests.targets, log, has_default=not config.named_targets
            )
        self.project.progress.update("")
        if not result:
            return
        build.hold(self.built.shipped)  # in case that linked an artifact again
        if not result.ok:
            self.build_error = f"{result.complaint} (see {log})"
            said = _UNMADE.findall(log.read_text(errors="replace"))
            paths = (build.path / path for ninja, make in said for path in (*ninja.split(), make))
            self._unmade = [
                str(path) for path in paths if path.is_relative_to(build.path) and not path.exists()
            ]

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
        if (target := name.partition(_PLACEHOLDER)[0]) in graph.targets and is_stand_in(name):
            named.append(target)
        return [each for each in named if not os.path.exists(graph.targets[each].output or "")]

    def unexplained_build_error(self, expectations: Expectations) -> str | None:
        marked = (expectations[SKIP_BUILD] | expectations[FAILS_BUILD]) & self.outcomes.keys()
        unbuilt = {name for name, outcome in self.outcomes.items() if outcome.unbuilt}
        if not self.build_error or (marked and unbuilt <= marked):
            return None
        return f"Not all that the tests need was built: {self.build_error}"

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
        files = [os.path.basename(path) for path in self._unmade if f"{path} " in text]
        if missing := self.missing_targets(name, outcome) or files:
            return replace(outcome, death=Death("build", f"lacks {some_of(missing)}, which was not built"))
        return outcome


def is_stand_in(name: str) -> bool:
    return _PLACEHOLDER in name


def _said_missing(outcome: Outcome) -> str:
    return " ".join(re.findall(r"^Unable to find .*", outcome.output, re.MULTILINE))
