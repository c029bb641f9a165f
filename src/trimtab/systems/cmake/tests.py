"""CTest, read through its dashboard file: its JUnit file has neither exit statuses nor signals."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec

from trimtab.base.errors import BuildError, InputError, ToolMissingError, some_of
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.suite import Death, Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import END_BYTES, Captured, append_to_log, capture, ends_of
from trimtab.base.process.run import Finished, run
from trimtab.base.store.files import remove_folder
from trimtab.systems.cmake.cache import build_type
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.exit_causes import Signals
from trimtab.systems.testing.runner import (
    FLOOD_LIMIT,
    PLACEHOLDER,
    NeededTargets,
    Runner,
    keep_worst,
    with_neighbours,
)
from trimtab.toolchain.programs import first_found, which

# CTest also says "not run" when a program is missing or a fixture failed. Those are failures.
_CHOSEN_SKIP = re.compile(r"SKIP_|Disabled")
_SIGNALS = {
    "SEGFAULT": "SIGSEGV",
    "ILLEGAL": "SIGILL",
    "NUMERICAL": "SIGFPE",
    "INTERRUPT": "SIGINT",
    "Bus error": "SIGBUS",
    "Subprocess aborted": "SIGABRT",
    "Subprocess killed": "SIGKILL",
    "Subprocess terminated": "SIGTERM",
}
_EVENT = re.compile(r"^ *(?:Start +(\d+):|\d+/\d+ +Test +#(\d+):)", re.MULTILINE)
_MISSING = re.compile(r"^Could not find executable (.+)", re.MULTILINE)
_ESCAPED = re.compile(r"\[NON-XML-CHAR-0x1B\]\[[0-9;]*[A-Za-z]|\[NON-(?:UTF-8-BYTE|XML-CHAR)-0x[0-9A-F]+\]")
# With one of these, the bare command would not fail just when the test does.
_NEEDS_CTEST = {
    *("WILL_FAIL", "PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION"),
    *("FIXTURES_REQUIRED", "ENVIRONMENT_MODIFICATION", "RESOURCE_GROUPS", "REQUIRED_FILES"),
}


class _Property(msgspec.Struct):
    name: str
    value: Any


class _Test(msgspec.Struct):
    name: str
    command: list[str] = []
    properties: list[_Property] = []

    def get(self, name: str, default: Any) -> Any:
        return next((each.value for each in self.properties if each.name == name), default)


class _Listing(msgspec.Struct):
    tests: list[_Test] = []


class CTest(Runner):
    title = "CTest"
    when_empty = "Turn the project's tests on in 'configure', or set another 'runner' under [tests]."
    is_repeatable = names_its_programs = True
    flood_limit = FLOOD_LIMIT
    _have_run: frozenset[str] = frozenset()

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        names = self._selected(only)
        outcomes = self._run([name for name in names if name not in skip], jobs, self.settings.timeout)
        return outcomes | {name: Outcome("skipped") for name in names if name in skip}

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        outcomes = self._run(names, 1, timeout)
        return {name: outcomes[name] for name in names if name in outcomes}

    def invocation(self, name: str) -> Workload:
        tests, settings = self._by_name.get(name, []), self.settings
        timeout = float(tests[0].get("TIMEOUT", 0) if tests else 0) or settings.timeout
        if len(tests) == 1 and tests[0].command and not any(tests[0].get(key, 0) for key in _NEEDS_CTEST):
            own = dict(each.split("=", 1) for each in tests[0].get("ENVIRONMENT", []) if "=" in each)
            folder = Path(tests[0].get("WORKING_DIRECTORY", settings.build))
            return Workload(tuple(tests[0].command), folder, settings.env | own, timeout=timeout)
        return replace(self.invocation_together([name], 1), timeout=timeout)

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        pattern = "|".join(re.sub(r"([\^$.\[\]*+?|()\\])", r"\\\1", name) for name in names)
        command = (*self._command, "-R", f"^({pattern})$", f"-j{jobs}", "--output-on-failure")
        return Workload(command, self.settings.build, self.settings.env, timeout=self.settings.timeout)

    def finds_suite(self) -> bool:
        return (self.settings.build / "CTestTestfile.cmake").exists()

    def needs(self, name: str) -> str:
        return " ".join(
            word
            for test in self._by_name.get(name, [])
            for word in (*test.command, *test.get("ENVIRONMENT", []), *test.get("REQUIRED_FILES", []))
        )

    def needed_targets(
        self, graph: BuildGraph, only: Collection[str] | None, skip: Collection[str]
    ) -> NeededTargets:
        for listed in ("_tests", "_by_name"):  # building changes them
            vars(self).pop(listed, None)
        chosen = self._with_forerunners(name for name in self._selected(only) if name not in skip)
        # Until such a program is built, nobody knows whether a pattern would choose its tests.
        targets = [name.partition(PLACEHOLDER)[0] for name in self._by_name if PLACEHOLDER in name]
        chosen = {name for name in chosen if not (self.is_disabled(name) or PLACEHOLDER in name)}
        options = ["-I", str(self._write_selection(chosen))]
        tests = self._list(options) if chosen else []  # with their fixtures
        # Only the plain listing names the program that it could not find.
        has_all = all(each.command for each in tests)
        missing = [] if has_all else _MISSING.findall(self._ctest(["-N", *options])[1])
        named = [graph.named_in(self.needs(each.name)) for each in tests if each.command]
        unbuilt = [graph.named_in(each) for each in missing]
        found = [*targets, *(name for names in (*named, *unbuilt) for name in names)]
        return NeededTargets(
            [name for name in dict.fromkeys(found) if name in graph.targets], all(named + unbuilt)
        )

    def is_disabled(self, name: str) -> bool:
        return all(test.get("DISABLED", False) for test in self._by_name.get(name, []))

    def known_names(self) -> list[str]:
        return list(self._by_name)

    def without_program(self, names: Collection[str]) -> list[str]:
        return [name for name in names if not all(test.command for test in self._by_name.get(name, []))]

    @cached_property
    def _command(self) -> list[str]:
        """With no configuration, CTest leaves out the tests that are for some only."""
        cmake = which("cmake")
        ctest = first_found([*([cmake.with_name("ctest")] if cmake else []), "ctest"])
        if not ctest:
            raise ToolMissingError("ctest was not found.", "It comes with CMake: apt install cmake")
        configuration = build_type(self.settings.build)
        return [str(ctest), *(["-C", configuration] if configuration else [])]

    @cached_property
    def _tests(self) -> list[_Test]:
        """In the order of their numbers."""
        return self._list([]) if self.finds_suite() else []

    @cached_property
    def _by_name(self) -> dict[str, list[_Test]]:
        found: dict[str, list[_Test]] = {}
        for test in self._tests:  # folders may reuse a name
            found.setdefault(test.name, []).append(test)
        return found

    def _selected(self, only: Collection[str] | None) -> list[str]:
        if only is not None:
            return [name for name in self._by_name if name in only]
        patterns = {"-R": self.settings.include, "-E": self.settings.exclude}
        options = [word for flag, pattern in patterns.items() if pattern for word in (flag, pattern)]
        tests = self._list(options) if options and self._tests else self._tests
        return list(dict.fromkeys(test.name for test in tests))

    def _ctest(self, options: list[str]) -> tuple[Finished, str]:
        self._listing.unlink(missing_ok=True)
        result = run([*self._command, *options], cwd=self.settings.build, log=self._listing)
        return result, self._listing.read_text("utf-8", errors="replace")

    @property
    def _listing(self) -> Path:
        return self.settings.build / "trimtab-tests.json"

    def _write_selection(self, names: Collection[str]) -> Path:
        """By number, since CMake's regular expressions are too short for a long list of names."""
        numbers = [str(number) for number, test in enumerate(self._tests, 1) if test.name in names]
        path = self.settings.build / "trimtab-selection.txt"
        path.write_text(",".join(["0,0,0", *numbers]) + "\n")  # CTest drops the last character
        return path

    def _list(self, options: list[str]) -> list[_Test]:
        result, text = self._ctest(["--show-only=json-v1", *options])
        if "RegularExpression::compile" in text:
            raise InputError("CTest can't read 'include' or 'exclude' under [tests].", "Correct the pattern.")
        found = re.search(r"^\{$.*^\}", text, re.MULTILINE | re.DOTALL)  # scripts may print around it
        try:
            return msgspec.json.decode(found[0] if found else "", type=_Listing).tests
        except msgspec.DecodeError:
            raise BuildError(
                f"ctest could not list the tests: {result.complaint}", log=self._listing
            ) from None

    def _with_forerunners(self, names: Iterable[str]) -> set[str]:
        """A test may read what one that it DEPENDS on wrote, so that one must have run in this build."""
        chosen, pending = set(), [name for name in names if name in self._by_name]
        while pending:
            chosen.add(name := pending.pop())
            before = {each for test in self._by_name[name] for each in test.get("DEPENDS", [])}
            pending += (before & self._by_name.keys()) - chosen - self._have_run
        return chosen

    def _run(self, names: Sequence[str], jobs: int, timeout: float) -> Outcomes:
        chosen = self._with_forerunners(names) if len(names) < len(self._by_name) else set(names)
        if chosen.isdisjoint(self._by_name):
            return {}
        build = self.settings.build
        selection, events = self._write_selection(chosen), build / "trimtab-events.txt"
        self._forget_last_run()
        command: list[str | Path] = [*self._command, "-T", "Test", "--interactive-debug-mode", "1"]
        command += ["-I", selection, "--parallel", str(jobs), "--timeout", f"{timeout:g}", "-O", events]
        command += ["--no-compress-output", "--test-output-truncation", "middle"]
        command += ["--test-output-size-passed", "1", "--test-output-size-failed", str(2 * END_BYTES)]
        env, log = {**self.settings.environment, "CTEST_OUTPUT_ON_FAILURE": None}, self.settings.log
        result = capture(command, cwd=build, env=env, log=log, flood_limit=self.flood_limit)
        outcomes: Outcomes = {}
        try:
            for name, outcome in _read_results(self._results_folder() / "Test.xml", result):
                self.runs += outcome.result != "skipped"
                if outcome.failed:
                    append_to_log(log, f"--- {name}\n{outcome.output}")
                keep_worst(outcomes, name, outcome)
        except (OSError, ElementTree.ParseError):
            raise BuildError(
                f"ctest {exit_causes.of_command(result).text}, and gave no results.", log=log
            ) from None
        finally:
            self._forget_last_run()
        if len(outcomes) < len(chosen):
            raise BuildError(
                f"ctest gave no result for {some_of(sorted(chosen - outcomes.keys()))}.", log=log
            )
        self._have_run |= outcomes.keys()
        order = [
            (self._tests[int(start or end) - 1].name, bool(start))
            for start, end in _EVENT.findall(events.read_text("utf-8", errors="replace"))
        ]
        return with_neighbours(outcomes, order, jobs)

    def _results_folder(self) -> Path:
        testing = self.settings.build / "Testing"
        tag = (testing / "TAG").read_text().split()[:1] if (testing / "TAG").is_file() else []
        return testing / (tag[0] if tag else "untagged")

    def _forget_last_run(self) -> None:
        """CTest would start the last run's failures first, and keeps a flood whole in its log."""
        remove_folder(self._results_folder())
        (self.settings.build / "Testing" / "TAG").unlink(missing_ok=True)
        temporary = self.settings.build / "Testing" / "Temporary"
        for path in [temporary / "CTestCostData.txt", *temporary.glob("LastTest*.log")]:
            path.unlink(missing_ok=True)


def _read_results(path: Path, run: Captured) -> Iterator[tuple[str, Outcome]]:
    for _, test in ElementTree.iterparse(os.fspath(path)):
        if test.tag != "Test" or "Status" not in test.attrib:
            continue
        facts = {each.get("name", ""): each.findtext("Value", "") for each in test.iter("NamedMeasurement")}
        name, seconds = _unescaped(test.findtext("Name", "")), float(facts.get("Execution Time") or 0)
        if test.get("Status") == "passed":
            yield name, Outcome("passed", seconds=seconds)
        elif _CHOSEN_SKIP.match(facts.get("Completion Status", "")):
            yield name, Outcome("skipped")
        else:
            output = _unescaped(test.findtext("Results/Measurement/Value", ""))
            output = ends_of(output) if len(output) > 3 * END_BYTES else output  # a test can ask for it all
            death, started = _death(facts, output, seconds, run), test.get("Status") != "notrun"
            yield name, Outcome("failed", death, output, seconds, started=started)
        test.clear()


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: "\ufffd" if found[0].endswith("]") else "", text)


def _death(facts: dict[str, str], output: str, seconds: float, run: Captured) -> Death:
    code, completion = facts.get("Exit Code", ""), facts.get("Completion Status", "")
    name = _SIGNALS.get(code, code)
    if code == "Timeout":
        return exit_causes.timed_out(seconds)
    if name == "SIGKILL" and run.floods and len(output) > END_BYTES:
        return Death("flood", "printed without end, and was stopped")
    if name in Signals.__members__:
        return exit_causes.decode(-Signals[name], output, memory_ran_out=run.memory_ran_out)
    if not code:
        return Death("check", f"did not run: {completion.lower()}")
    status = int(facts.get("Exit Value") or 0)
    reason = " ".join(facts.get("Fail Reason", "").split()).replace(" ]", "]")
    reason = f"failed CTest's check: {reason}" if reason else "exited with status 0, where it should fail"
    return exit_causes.decode(status or None, output, memory_ran_out=run.memory_ran_out, reason=reason)
