"""Meson's tests, read through the log that `meson test` writes as JSON."""

import glob
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.suite import Death, Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import Captured, capture, ends_of
from trimtab.systems.builder import Builder
from trimtab.systems.meson.builder import Meson
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.runner import FLOOD_LIMIT, Runner, Settings, keep_worst, with_neighbours
from trimtab.toolchain.programs import beside_python

_LOG = "trimtab"
_FILLER = "MALLOC_PERTURB_"


class _MesonTest(msgspec.Struct):
    name: str
    cmd: list[str]
    timeout: float | None = None
    env: dict[str, str] = {}


class _Result(msgspec.Struct):
    name: str
    result: str
    starttime: float
    duration: float
    returncode: int | None = None
    stdout: str = ""
    stderr: str = ""


class MesonTests(Runner):
    title = "meson test"
    when_empty = "Turn the project's tests on in 'configure', or set another 'runner' under [tests]."
    is_repeatable = True

    def __init__(self, settings: Settings, builder: Builder) -> None:
        super().__init__(settings)
        assert isinstance(builder, Meson)
        self._is_cross = builder.is_cross(settings.build)  # then its cross file has the prefix

    def finds_suite(self) -> bool:
        return bool(self._tests)

    def known_names(self) -> list[str]:
        return list(self._tests)

    def needs(self, name: str) -> str:
        return " ".join(
            word for test in self._tests.get(name, []) for word in (*test.cmd, *test.env.values())
        )

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        names = [name for name in self._tests if self.settings.selects(name, only)]
        outcomes = self._run([name for name in names if name not in skip], jobs, self.settings.timeout)
        return outcomes | {name: Outcome("skipped") for name in names if name in skip}

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        return self._run([name for name in names if name in self._tests], 1, timeout)

    def invocation(self, name: str) -> Workload:
        return self.invocation_together([name], 1)

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        if not (meson := beside_python("meson")):
            raise ToolMissingError("meson was not found.", "Install it: apt install meson")
        settings = self.settings
        command = [str(meson), "test", "--no-rebuild", "--print-errorlogs", f"--num-processes={jobs}"]
        command += (
            [f"--wrapper={shlex.join(settings.prefix)}"] if settings.prefix and not self._is_cross else []
        )
        chosen = [] if len(names) == len(self._tests) else [f":{glob.escape(name)}" for name in names]
        # Meson would fill new memory with another byte in each run, and so make a steady fault flaky.
        env = {_FILLER: "165", **settings.env}
        return Workload((*command, *chosen), settings.build, env, timeout=settings.timeout)

    @cached_property
    def _tests(self) -> dict[str, list[_MesonTest]]:
        listing = (self.settings.build / "meson-info" / "intro-tests.json").read_bytes()
        found: dict[str, list[_MesonTest]] = {}
        for test in msgspec.json.decode(listing, type=list[_MesonTest]):  # suites may reuse a name
            found.setdefault(test.name, []).append(test)
        return found

    def _run(self, names: Sequence[str], jobs: int, timeout: float) -> Outcomes:
        unstarted = {name: _missing(self._tests[name]) for name in names}
        outcomes = {
            name: Outcome("failed", Death("check", f"did not run: {program} is missing"), started=False)
            for name, program in unstarted.items()
            if program
        }
        if not (names := [name for name in names if name not in outcomes]):
            return outcomes
        command, log = self.invocation_together(names, jobs), self.settings.log
        listing = self.settings.build / "meson-logs" / f"{_LOG}.json"
        for earlier in listing.parent.glob(f"{_LOG}*.json"):
            earlier.unlink()
        limits = (test.timeout or 0 for name in names for test in self._tests[name])
        run = capture(
            [*command.argv, f"--logbase={_LOG}"],
            cwd=command.cwd,
            env=command.env | self.settings.environment,
            log=log,
            timeout=sum(each if each > 0 else timeout for each in limits) + timeout,
            flood_limit=FLOOD_LIMIT,
        )
        results = [
            result
            for path in listing.parent.glob(f"{_LOG}*.json")  # a setup or a wrapper adds its name
            for result in _read_results(path)
        ]
        if not results and run.status and not run.timed_out:
            raise BuildError(f"meson test {exit_causes.of_command(run).text}, and gave no results.", log=log)
        events = []
        for result in results:
            name, outcome = _own_name(result.name, names), _outcome(result, run)
            self.runs += outcome.result != "skipped"
            keep_worst(outcomes, name, outcome)
            events += [(result.starttime, name, True), (result.starttime + result.duration, name, False)]
        late = Outcome("failed", exit_causes.timed_out(run.seconds)) if run.timed_out else Outcome("skipped")
        outcomes = dict.fromkeys(names, late) | outcomes
        return with_neighbours(outcomes, [(name, starts) for _, name, starts in sorted(events)], jobs)


def _read_results(log: Path) -> Iterator[_Result]:
    """One at a time, since each holds its test's whole output."""
    with log.open("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # Meson may have been ended within a line
                result = msgspec.json.decode(line, type=_Result)
                result.stdout, result.stderr = ends_of(result.stdout + result.stderr), ""
                yield result


def _missing(tests: list[_MesonTest]) -> str | None:
    """Meson would stop the whole run for it."""
    programs = (Path(test.cmd[0]) for test in tests if test.cmd)
    return next((each.name for each in programs if each.is_absolute() and not each.exists()), None)


def _own_name(logged: str, names: Sequence[str]) -> str:
    """The log puts the project and the suites in front, in a form that depends on Meson's release."""
    ends = [logged[cut.end() :] for cut in re.finditer(r"^|:| / ", logged)]
    return next((each for each in ends if each in names), logged)


def _outcome(result: _Result, run: Captured) -> Outcome:
    if result.result in ("OK", "EXPECTEDFAIL"):
        return Outcome("passed", seconds=result.duration)
    if result.result in ("SKIP", "IGNORED"):
        return Outcome("skipped")
    output = result.stdout
    if result.result in ("TIMEOUT", "INTERRUPT"):
        return Outcome("failed", exit_causes.timed_out(result.duration), output, result.duration)
    reason = "passed, where it should fail" if result.result == "UNEXPECTEDPASS" else "failed Meson's check"
    death = exit_causes.decode(
        result.returncode or None, output, memory_ran_out=run.memory_ran_out, reason=reason
    )
    return Outcome("failed", death, output, result.duration)
