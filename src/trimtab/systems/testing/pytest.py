"""pytest, followed through a plugin. Its own JUnit file is lost when native code crashes the interpreter."""

import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.model.suite import Death, Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import Captured, capture
from trimtab.base.store.sources import walk_files
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.runner import Runner, Settings, with_neighbours

WHOLE = "[pytest]"  # stands for a death outside any test, as when the interpreter crashes on its way out

_PLUGINS = Path(__file__).with_name("plugin")
_TEST_FILES = ("test_*.py", "*_test.py")
_ORDINARY_ENDS = (0, 1, 5)  # passed, failed, and no tests


def has_tests(source: Path) -> bool:
    return any(fnmatch(path.name, each) for path in walk_files(source) for each in _TEST_FILES)


class _Event(msgspec.Struct):
    kind: str
    name: str
    time: float
    text: str = ""
    paths: list[str] = []
    has_xdist: bool = False


class _Session:
    """One pytest process, as far as it has come."""

    def __init__(self, path: Path, timeout: float) -> None:
        self._path, self._timeout, self._read = path, timeout, 0
        self._heard = time.monotonic()
        self.events: list[_Event] = []
        self.open: dict[str, _Event] = {}
        self.late: set[str] = set()

    def catch_up(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._read)
            whole_lines = file.read().rpartition(b"\n")[0]
        for line in whole_lines.splitlines():
            self._read += len(line) + 1
            self.events.append(event := msgspec.json.decode(line, type=_Event))
            self._heard = time.monotonic()
            if event.kind in ("started", "collecting"):
                self.open[event.name] = event
            else:
                self.open.pop(event.name, None)

    def overdue(self) -> bool:
        self.catch_up()
        now = time.monotonic()
        self.late = {name for name, start in self.open.items() if now - start.time > self._timeout}
        # Starting and leaving take time that a short limit for one test doesn't allow for.
        return bool(self.late) or now - self._heard > max(self._timeout, 60)


class Pytest(Runner):
    title = "pytest"

    def __init__(self, settings: Settings, command: Workload, source: Path, *, sets_jobs: bool) -> None:
        super().__init__(settings)
        self._source = source
        self._command, self._sets_jobs = command, sets_jobs
        self._root = command.cwd
        self._paths: list[str] = []  # the words of the command that name tests
        self._has_xdist = False
        self._imported: set[str] = set()

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        """A suite may not be written for pytest-xdist, so it keeps its own habit unless jobs were set."""
        wanted = jobs if self._sets_jobs or jobs == 1 else None
        return self._run(None if only is None or WHOLE in only else only, skip, wanted, self.settings.timeout)

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        outcomes: Outcomes = {}
        for name in names:
            found = self._run(None if name == WHOLE else [name], (), 1, timeout)
            stand_in = Outcome("passed") if name == WHOLE or self.builds(name) else None
            outcome = found.get(name) or found.get(name.split("::")[0]) or stand_in
            if WHOLE in found and not (outcome and outcome.failed):
                outcome = found[WHOLE]
            if outcome:
                outcomes[name] = outcome
        return outcomes

    def invocation(self, name: str) -> Workload:
        return self.invocation_together([name], 1)

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        argv = self._command.argv
        if WHOLE not in names:
            argv = (
                *(word for word in argv if word not in self._paths),
                *(f"{self._root}/{each}" for each in names),
            )
        if jobs > 1 and self._sets_jobs and self._has_xdist:
            argv += (f"-n{jobs}",)
        return replace(self._command, argv=(*argv, *self._cache), env=self._command.env | self.settings.env)

    def finds_suite(self) -> bool:
        return has_tests(self._source)

    def builds(self, name: str) -> bool:
        return name in self._imported

    @property
    def _cache(self) -> tuple[str, str]:
        return "-o", f"cache_dir={self.settings.build / 'trimtab-pytest-cache'}"

    def _run(
        self, only: Collection[str] | None, skip: Collection[str], jobs: int | None, timeout: float
    ) -> Outcomes:
        """After a crash or a hang, starts pytest again on the tests that are left."""
        outcomes: Outcomes = {}
        while True:
            plan = {"only": None if only is None else list(only), "skip": list(skip), "jobs": jobs}
            session, run = self._start(plan | {"done": list(outcomes)}, timeout)
            found = self._read(session, run, jobs or 1)
            progressed = bool(found.keys() - outcomes.keys())
            outcomes |= found
            if session.open and progressed and (only is None or set(only) - outcomes.keys()):
                continue
            if not session.open and (run.timed_out or run.status not in _ORDINARY_ENDS or not session.events):
                outcomes[WHOLE] = self._death_outside_tests(run, outcomes)
            return outcomes

    def _start(self, plan: dict[str, object], timeout: float) -> tuple[_Session, Captured]:
        settings, command = self.settings, self._command
        events, plan_file = settings.build / "trimtab-events.txt", settings.build / "trimtab-plan.json"
        events.write_bytes(b"")
        plan |= {"events": str(events), "include": settings.include, "exclude": settings.exclude}
        plan_file.write_bytes(msgspec.json.encode(plan))
        env = command.env | settings.environment | {"TRIMTAB_PYTEST": str(plan_file)}
        theirs = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [theirs, str(_PLUGINS)]))
        # pytest's own capture would keep a flood whole, and lose all of it in a crash.
        options = ["-p", "trimtab_pytest", "--capture=no", "--continue-on-collection-errors", *self._cache]
        session = _Session(events, timeout)
        run = capture(
            [*command.argv, *options], cwd=command.cwd, env=env, log=settings.log, overdue=session.overdue
        )
        session.catch_up()
        return session, run

    def _read(self, session: _Session, run: Captured, jobs: int) -> Outcomes:
        outcomes: Outcomes = {}
        starts: dict[str, _Event] = {}
        is_alone = sum(event.kind == "started" for event in session.events) <= 1
        for event in session.events:
            start = starts.setdefault(event.name, event)
            self.runs += event.kind == "started"
            if event.kind == "session":
                self._root, self._paths, self._has_xdist = Path(event.name), event.paths, event.has_xdist
            elif event.kind == "collected":
                self._imported.add(event.name)
            elif event.kind == "passed":
                outcomes[event.name] = Outcome("passed", seconds=event.time - start.time)
            elif event.kind == "skipped":
                outcomes[event.name] = Outcome("skipped")
            elif event.kind == "failed":
                death = exit_causes.decode(None, event.text, memory_ran_out=run.memory_ran_out)
                outcomes[event.name] = _failure(start, death, run.output if is_alone else event.text)
        for name, start in session.open.items():
            if name in session.late or not run.timed_out:  # the others were only cut off
                crashed = Death("check", "crashed its worker")  # the rerun alone says how
                death = crashed if run.status == 1 and not is_alone else exit_causes.of_command(run)
                outcomes[name] = _failure(start, death, run.output, run.seconds)
        order = [
            (event.name, event.kind == "started")
            for event in session.events
            if starts[event.name].kind == "started"
        ]
        return with_neighbours(outcomes, order, jobs)

    def _death_outside_tests(self, run: Captured, outcomes: Outcomes) -> Outcome:
        if "No module named pytest" in run.output:
            raise ToolMissingError(
                f"{self._command.argv[0]} has no pytest.", "Install it, or set 'run' under [tests]."
            )
        if not outcomes and (usage := _usage_error(run)):
            raise InputError(f"pytest refused its command: {usage}", "Correct 'run' under [tests].")
        return Outcome("failed", exit_causes.of_command(run), run.output, started=False)


def _usage_error(run: Captured) -> str | None:
    """Status 4 also stands for a conftest.py that can't be imported, which a profile can cause."""
    lines = [line for line in run.output.splitlines() if line.startswith("ERROR: ") or ": error: " in line]
    return lines[-1] if run.status == 4 and lines else None


def _failure(start: _Event, death: Death, output: str, seconds: float = 0.0) -> Outcome:
    if start.kind == "collecting":
        death = Death("build", f"{death.text} while pytest imported it", death.status, death.signal)
    return Outcome("failed", death, output, seconds)
