"""CTest, read through its JUnit output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

from junitparser import JUnitXml, JUnitXmlError, Skipped, TestCase

from trimtab.errors import BuildError, ToolMissingError
from trimtab.process.run import run
from trimtab.toolchain.compiler import first_found, which

Result = Literal["passed", "failed", "skipped"]

# CTest also calls a test "skipped" when its program is missing or its fixture failed. Those are failures.
_CHOSEN_SKIP = re.compile(r"SKIP_|Disabled")
_NAMES_AT_ONCE = 8000  # characters: CMake's regular expressions have a size limit


@dataclass(frozen=True)
class CTest:
    build: Path
    timeout: float
    include: str | None = None
    exclude: str | None = None

    @property
    def present(self) -> bool:
        return (self.build / "CTestTestfile.cmake").exists()

    def run_all(self, jobs: int, log: Path) -> dict[str, Result]:
        selection = [
            *(["-R", self.include] if self.include else []),
            *(["-E", self.exclude] if self.exclude else []),
        ]
        return self._run([*selection, "--parallel", str(jobs)], log)

    def run_alone(self, names: Sequence[str], log: Path) -> dict[str, Result]:
        """Runs the named tests, one at a time."""
        batches = [""]
        for name in names:
            if len(batches[-1]) > _NAMES_AT_ONCE:
                batches.append("")
            batches[-1] += "|" + re.sub(r"([\^$.\[\]*+?|()\\])", r"\\\1", name)
        results: dict[str, Result] = {}
        for batch in filter(None, batches):
            results |= self._run(["-R", f"^({batch[1:]})$", "--parallel", "1"], log)
        return results

    def _run(self, options: list[str], log: Path) -> dict[str, Result]:
        cmake = which("cmake")
        ctest = first_found([*([cmake.with_name("ctest")] if cmake else []), "ctest"])
        if not ctest:
            raise ToolMissingError("ctest was not found.", "It comes with CMake: apt install cmake")
        junit = self.build / "trimtab-tests.xml"
        junit.unlink(missing_ok=True)
        command: list[str | Path] = [
            ctest,
            *options,
            "--timeout",
            f"{self.timeout:g}",
            "--output-on-failure",
            "--output-junit",
            junit,
        ]
        limits = ["--test-output-size-passed", "1", "--test-output-size-failed", "1"]  # the log has it all
        # Tests in Python would leave __pycache__ in the source tree.
        result = run([*command, *limits], cwd=self.build, env={"PYTHONDONTWRITEBYTECODE": "1"}, log=log)
        if "No tests were found" in result.output and not junit.exists():
            return {}
        try:
            suites = list(JUnitXml.fromfile(str(junit)))
        except (OSError, ParseError, JUnitXmlError):
            raise BuildError(f"ctest gave no results: {result.complaint}", log=log) from None
        results: dict[str, Result] = {}
        for suite in suites:
            for case in suite:
                if case.name and results.get(case.name) != "failed":  # folders may reuse a name
                    results[case.name] = _result(case)
        return results


def _result(case: TestCase) -> Result:
    if case._elem.get("status") == "disabled":
        return "skipped"
    for outcome in case.result:
        chosen = isinstance(outcome, Skipped) and _CHOSEN_SKIP.match(outcome.message or "")
        return "skipped" if chosen else "failed"
    return "passed"
