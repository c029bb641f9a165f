"""Inspects a Python package, through its pyproject.toml."""

from pathlib import PurePosixPath

from trimtab.base.model.survey import LikelyBenchmark
from trimtab.base.store.sources import walk_files
from trimtab.systems.inspection import Inspection
from trimtab.systems.products import is_benchmark
from trimtab.systems.testing.pytest import has_tests
from trimtab.systems.wheel.backends import declares_rust, pyproject_table, requirement_name

_TEST_GROUPS = ("test", "tests", "testing")


def inspect_wheel(inspection: Inspection) -> None:
    survey, source = inspection.survey, inspection.source
    survey.project = str(pyproject_table(source, "project").get("name", survey.project))
    files = [PurePosixPath(path.relative_to(source).as_posix()) for path in walk_files(source)]
    survey.runner = "pytest" if has_tests(source) else None
    survey.compiles_rust = declares_rust(source)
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
            if isinstance(each, str) and requirement_name(each) != requirement_name(survey.project)
        }
    )
