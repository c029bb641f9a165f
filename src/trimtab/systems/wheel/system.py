"""The wheel's row in the registry."""

import re
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.config.schema import WheelTable
from trimtab.base.model.workload import Workload
from trimtab.systems.system import BuildSystem
from trimtab.systems.wheel.backends import (
    build_system_table,
    drives_another_system,
    has_rust_extension,
    package_folder,
    setup_script,
)
from trimtab.systems.wheel.builder import Wheel
from trimtab.systems.wheel.inspector import inspect_wheel
from trimtab.systems.wheel.writer import WheelWriter

_PYTHON = re.compile(r"(\{build\}/bin/)?(python3?|pytest)")
_BUILT_FILE = re.compile(r"\{build\}(?!/bin/)")
_PACKAGING = re.compile(rb"setuptools|distutils|\bsetup\s*\(")


def _subjects(config: Config) -> list[Workload]:
    return [each.subject for each in (*config.training, *(each.workload for each in config.benchmarks))]


def _runs_through_python(config: Config) -> bool:
    """Workloads that start Python, and name no file of the build, can only mean an installed package."""
    runs = _subjects(config)
    return config.wheel != WheelTable() or (
        bool(runs)
        and all(
            _PYTHON.fullmatch(each.argv[0]) and "{build}" not in each.text.partition(" ")[2] for each in runs
        )
    )


def _means_its_rust_extension(config: Config) -> bool:
    """Unless the config is written for the Cargo project beneath it."""
    table, runs = config.project, _subjects(config)
    is_for_cargo = (
        table.targets
        or config.tests.runner == "cargo"
        or any(not each.endswith(".whl") for each in table.artifacts)
        or (table.configure and not table.configure[0].startswith(("--config-settings", "-C")))
        or any(_BUILT_FILE.search(each) for each in (str(config.tests.run), *(run.text for run in runs)))
    )
    return not is_for_cargo and has_rust_extension(config.source)


def _claims(config: Config) -> bool:
    if config.project.system not in (None, Wheel.system) or not _is_package(package_folder(config)):
        return False
    return (
        package_folder(config) != config.source
        or _runs_through_python(config)
        or _means_its_rust_extension(config)
    )


def _is_package(source: Path) -> bool:
    """A pyproject.toml may hold nothing but a linter's settings."""
    return (source / "setup.py").is_file() or bool(build_system_table(source))


def _is_helper(source: Path) -> bool:
    """A setup.py may serve the project's makefile, as CPython's does, or have nothing to do with packages."""
    if build_system_table(source) or _is_sdist(source):
        return False
    configures = any((source / name).is_file() for name in ("configure", "configure.ac"))
    has_makefile = any(source.glob("*[Mm]akefile*"))
    return (configures and has_makefile) or not _PACKAGING.search(setup_script(source))


def _is_sdist(source: Path) -> bool:
    return (source / "PKG-INFO").is_file()


WHEEL = BuildSystem(
    Wheel,
    WheelWriter,
    ("setup.py", "pyproject.toml"),
    inspect_wheel,
    option_example="--config-settings=fast=1",
    input_examples=("train.py", "bench.py"),
    confirms=_is_package,
    is_helper=_is_helper,
    drives_others=lambda folder: (
        drives_another_system(folder) or has_rust_extension(folder) or _is_sdist(folder)
    ),
    claims=_claims,
)
