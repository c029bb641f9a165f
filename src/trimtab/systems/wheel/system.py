"""The wheel's row in the registry."""

import re
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.config.schema import WheelTable
from trimtab.systems.system import BuildSystem
from trimtab.systems.wheel.builder import Wheel, build_system_table, drives_another_system
from trimtab.systems.wheel.inspector import inspect_wheel
from trimtab.systems.wheel.writer import WheelWriter

_PYTHON = re.compile(r"(\{build\}/bin/)?(python3?|pytest)")


def _runs_through_python(config: Config) -> bool:
    """Workloads that start Python, and name no file of the build, can only mean an installed package."""
    runs = [*config.training, *(each.workload for each in config.benchmarks)]
    return config.wheel != WheelTable() or (
        bool(runs)
        and all(
            _PYTHON.fullmatch(each.argv[0]) and "{build}" not in each.text.partition(" ")[2] for each in runs
        )
    )


def _is_package(source: Path) -> bool:
    """A pyproject.toml may hold nothing but a linter's settings."""
    return (source / "setup.py").is_file() or bool(build_system_table(source))


WHEEL = BuildSystem(
    Wheel,
    WheelWriter,
    ("setup.py", "pyproject.toml"),
    inspect_wheel,
    option_example="--config-settings=fast=1",
    input_examples=("train.py", "bench.py"),
    confirms=_is_package,
    drives_others=lambda folder: (
        drives_another_system(folder) or (folder / "PKG-INFO").is_file()
    ),  # an sdist's
    claims=lambda config: (
        not config.project.system and _runs_through_python(config) and _is_package(config.source)
    ),
)
