"""Inspects a Python package, through its pyproject.toml."""

import re
from pathlib import PurePosixPath

from trimtab.base.model.survey import LikelyBenchmark
from trimtab.base.store.sources import walk_files
from trimtab.systems.inspection import Inspection
from trimtab.systems.products import is_benchmark
from trimtab.systems.testing.pytest import has_tests
from trimtab.systems.wheel.builder import pyproject_table

_TEST_GROUPS = ("test", "tests", "testing")


def inspect_wheel(inspection: Inspection) -> None:
    survey, source = inspection.survey, inspection.source
    survey.project = str(pyproject_table(source, "project").get("name", survey.project))
    files = [PurePosixPath(path.relative_to(source).as_posix()) for path in walk_files(source)]
    survey.runner = "pytest" if has_tests(source) else None
    survey.programs = ["python"]
    survey.benchmarks = [
        LikelyBenchmark(each.stem, ("python", str(survey.source / each)))
        for each in files
        if each.suffix == ".py" and each.stem[0] != "_" and is_benchmark(str(each))
    ]
    tables = [
        pyproject_table(source, "project", "optional-dependencies"),
        pyproject_table(source, "dependency-groups"),
    ]
    groups = [table[name] for table in tables for name in _TEST_GROUPS if isinstance(table.get(name), list)]
    # The package itself is the wheel under test, and must not come from an index.
    survey.requires = sorted(
        {
            each
            for group in groups
            for each in group
            if isinstance(each, str) and _name(each) != _name(survey.project)
        }
    )


def _name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
