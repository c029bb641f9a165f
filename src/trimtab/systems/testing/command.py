"""Any command. It is one test, unless it writes JUnit XML."""

import glob
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trimtab.base.model.suite import Death, Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import capture
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.junit import read_junit
from trimtab.systems.testing.runner import Runner, Settings, keep_worst
from trimtab.systems.testing.xml_text import XmlError

WHOLE = "[command]"


@dataclass(frozen=True)
class Commands:
    run: Workload
    rerun: Workload | None  # runs the one test that stands for {test}
    junit: str | None  # a glob of the files that they write, where they take no {junit}


class CommandRunner(Runner):
    title = "The test command"

    def __init__(self, settings: Settings, commands: Commands) -> None:
        super().__init__(settings)
        self._commands = commands
        self._own_junit = settings.build / "trimtab-tests.xml"
        self._skip_list = settings.build / "trimtab-skip.txt"
        self._has_junit = bool(commands.junit) or "{junit}" in commands.run.text
        self._wrote_junit = False  # in its last run
        self.isolates = bool(commands.rerun) or "{jobs}" in commands.run.text

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        if WHOLE in skip and not self._has_junit:
            return {WHOLE: Outcome("skipped")}
        self._skip_list.write_text("".join(f"{name}\n" for name in sorted(skip)), encoding="utf-8")
        whole, cases = self._run(self._filled(self._commands.run, jobs), self.settings.timeout)
        outcomes = {
            name: Outcome("skipped") if name in skip else outcome
            for name, outcome in cases.items()
            if self.settings.selects(name, only)
        }
        if not self._has_junit or _is_unexplained(whole, cases):
            outcomes[WHOLE] = Outcome("skipped") if WHOLE in skip else whole
        return outcomes

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        outcomes: Outcomes = {}
        single = [name for name in names if self._commands.rerun and name != WHOLE]
        for name in single:
            whole, cases = self._run(self.invocation(name), timeout)
            outcome = whole if _is_unexplained(whole, cases) else cases.get(name, self._unreported(whole))
            if outcome:
                outcomes[name] = outcome
        if rest := [name for name in names if name not in single]:  # the nearest to alone is with one job
            whole, cases = self._run(self.invocation(WHOLE), timeout)
            cases[WHOLE] = (
                whole if _is_unexplained(whole, cases) else Outcome("passed", seconds=whole.seconds)
            )
            for name in rest:
                if name in cases or cases[WHOLE].failed:
                    outcomes[name] = cases.get(name, whole)
        return outcomes

    def invocation(self, name: str) -> Workload:
        rerun = self._commands.rerun
        return (
            self._filled(rerun, 1, name) if rerun and name != WHOLE else self._filled(self._commands.run, 1)
        )

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        return self._filled(self._commands.run, jobs)

    def _unreported(self, whole: Outcome) -> Outcome | None:
        """A filter that matches nothing exits 0, so a rerun that writes JUnit must name the test there."""
        return None if self._wrote_junit else whole

    def _filled(self, command: Workload, jobs: int, test: str = "") -> Workload:
        def fill(text: str) -> str:
            text = text.replace("{jobs}", str(jobs)).replace("{junit}", str(self._own_junit))
            return text.replace("{skip}", str(self._skip_list)).replace("{test}", test)

        self._skip_list.touch()
        env = {name: fill(value) for name, value in command.env.items()} | self.settings.env
        return replace(command, argv=tuple(map(fill, command.argv)), env=env)

    def _run(self, command: Workload, timeout: float) -> tuple[Outcome, Outcomes]:
        self._own_junit.unlink(missing_ok=True)
        before, env = self._reports(), command.env | self.settings.environment
        run = capture(command.argv, cwd=command.cwd, env=env, log=self.settings.log, timeout=timeout)
        death = exit_causes.of_command(run) if run.status or run.timed_out else None
        cases: Outcomes = {}
        for path, stamp in self._reports().items():
            try:
                for name, outcome in list(read_junit(path)) if stamp != before.get(path) else ():
                    keep_worst(cases, name, outcome)
            except XmlError as error:
                death = death or Death("check", f"wrote {path.name}, which {error}")
        self._wrote_junit = self._reports() != before
        self.runs += sum(each.result != "skipped" for each in cases.values()) or 1
        if death:
            return Outcome("failed", death, run.output, run.seconds, started=not self._has_junit), cases
        return Outcome("passed", seconds=run.seconds), cases

    def _reports(self) -> dict[Path, tuple[int, int]]:
        """With their times. A file that an earlier run left is the user's, and is ignored, not deleted."""
        folder = self._commands.run.cwd
        named = glob.glob(self._commands.junit or "", root_dir=folder, recursive=True)
        paths = [path for path in (self._own_junit, *map(folder.joinpath, sorted(named))) if path.is_file()]
        return {path: (path.stat().st_ino, path.stat().st_ctime_ns) for path in paths}


def _is_unexplained(whole: Outcome, cases: Outcomes) -> bool:
    """A command that crashed or hung may have reported only some of its tests."""
    explained = any(each.failed for each in cases.values())
    return whole.failed and not (explained and whole.death and whole.death.status in range(1, 124))
