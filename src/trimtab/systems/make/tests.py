"""`make check` or `make test`. Automake's harness names each test; any other suite is one test."""

import re
import shlex
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.base.model.suite import Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import Captured, capture
from trimtab.base.process.query import query
from trimtab.base.process.run import NO_OUTER_MAKE
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.logs import ends_of_file
from trimtab.systems.testing.runner import Runner, Settings

WHOLE = "[make]"

_FAILURES = re.compile(r"^:test-result: *(?:FAIL|XPASS|ERROR)", re.MULTILINE)
_PASSES = re.compile(r"^:test-result: *(?:PASS|XFAIL)", re.MULTILINE)
_AUTOMAKE_TESTS = {
    "Makefile.in": re.compile(rb"^check-(?:TESTS|local|DEJAGNU)\b", re.MULTILINE),
    "Makefile.am": re.compile(rb"^check[ \t]*:", re.MULTILINE),
}
_NO_DEJAGNU = re.compile(r"^WARNING: could not find \S*runtest'", re.MULTILINE)  # Automake then succeeds
_STATUS = re.compile(r"\(exit status: (\d+)\)\s*\Z")


class MakeCheck(Runner):
    title = "make"
    when_empty = "Its makefile needs a 'check' or 'test' target. Or set another 'runner' under [tests]."
    isolates = False

    def __init__(self, settings: Settings, make: Sequence[str]) -> None:
        super().__init__(settings)
        self._make = list(make)
        if settings.prefix:
            self._make.append(f"LOG_COMPILER={shlex.join(settings.prefix)}")

    def finds_suite(self) -> bool:
        return self._goal is not None

    @cached_property
    def _goal(self) -> str | None:
        """From Make's own list of rules. A folder named `test`, or a file test.c, is no target."""
        env = {**self.settings.environment, **NO_OUTER_MAKE, "LC_ALL": "C"}
        listing = query(
            [*self._make, "--print-data-base", "--question", ".DEFAULT"], self.settings.build, env
        )
        rules = re.findall(rb"^(?<!# Not a target:\n)(check|test)::?(?!=)", listing.output, re.MULTILINE)
        goals = {each.decode() for each in rules} - ({"check"} if self._has_empty_check() else set())
        return min(goals, default=None)

    def _has_empty_check(self) -> bool:
        """Automake always writes that rule. With no tests in it, it would pass for any build."""
        build = self.settings.build
        return (build / "Makefile.am").exists() and not any(
            rule.search(path.read_bytes())
            for name, rule in _AUTOMAKE_TESTS.items()
            for path in build.rglob(name)
        )

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        if not self._goal or WHOLE in skip:
            return {WHOLE: Outcome("skipped")} if self._goal else {}
        outcomes = self._run(self.invocation_together([], jobs), self.settings.timeout)
        self.isolates = WHOLE not in outcomes
        return {
            name: Outcome("skipped") if name in skip else outcome
            for name, outcome in outcomes.items()
            if name == WHOLE or self.settings.selects(name, only)
        }

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        outcomes = {}
        for name in names:
            found = self._run(self.invocation(name), timeout)
            outcomes[name] = (
                found.get(name) or found.get(WHOLE) or Outcome("passed" if name == WHOLE else "skipped")
            )
        return outcomes

    def invocation(self, name: str) -> Workload:
        if name == WHOLE:
            return self.invocation_together([], 1)
        test, settings = Path(name), self.settings
        folder = next(
            each for each in test.parents if not each.name or (settings.build / each / "Makefile").exists()
        )
        stem = test.relative_to(folder).as_posix()
        command = (*self._make, "check", f"TEST_LOGS={stem}.log", "SUBDIRS=")
        return Workload(command, settings.build / folder, settings.env, timeout=settings.timeout)

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        """Only Automake's tests are known to be safe side by side."""
        settings = self.settings
        parallel = [f"-j{jobs}", "-k"] if (settings.build / "Makefile.am").exists() else []
        return Workload(
            (*self._make, self._goal or "check", *parallel),
            settings.build,
            settings.env,
            timeout=settings.timeout,
        )

    def _run(self, command: Workload, timeout: float) -> Outcomes:
        build = self.settings.build
        for earlier in build.rglob("*.trs"):
            earlier.unlink()
        env = {**command.env, **self.settings.environment, **NO_OUTER_MAKE}
        run = capture(command.argv, cwd=command.cwd, env=env, log=self.settings.log, timeout=timeout)
        outcomes = {
            path.relative_to(build).with_suffix("").as_posix(): _outcome(path, run)
            for path in sorted(build.rglob("*.trs"))
        }
        self.runs += len(outcomes) or 1
        if run.timed_out or (run.status and not any(each.failed for each in outcomes.values())):
            outcomes[WHOLE] = Outcome("failed", exit_causes.of_command(run), run.output, run.seconds)
        if not outcomes and _NO_DEJAGNU.search(run.output):
            self.when_empty = "They need DejaGnu's runtest: apt install dejagnu"
            return {}
        return outcomes or {WHOLE: Outcome("passed", seconds=run.seconds)}


def _outcome(results: Path, run: Captured) -> Outcome:
    text, log = results.read_text(errors="replace"), results.with_suffix(".log")
    if not _FAILURES.search(text):
        return Outcome("passed" if _PASSES.search(text) else "skipped")
    output = ends_of_file(log) if log.exists() else ""
    status = int(found[1]) if (found := _STATUS.search(output)) else 0
    return Outcome(
        "failed", exit_causes.decode(status or None, output, memory_ran_out=run.memory_ran_out), output
    )
