"""Picks the builder for a project."""

import re
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.config.schema import BuildSystem, WheelTable
from trimtab.base.errors import InputError
from trimtab.systems.builder import BuildContext, Builder
from trimtab.systems.cargo.builder import Cargo
from trimtab.systems.cmake.builder import CMake
from trimtab.systems.command.builder import CommandBuilder
from trimtab.systems.make.builder import MAKE_FILES, Make
from trimtab.systems.meson.builder import Meson
from trimtab.systems.wheel.builder import Wheel, build_system_table

# In order of precedence: a Makefile beside another system's file is most often a list of shortcuts.
_MARKS: dict[BuildSystem, tuple[str, ...]] = {
    "cmake": ("CMakeLists.txt",),
    "meson": ("meson.build",),
    "cargo": ("Cargo.toml",),
    "wheel": ("setup.py", "pyproject.toml"),
    "make": MAKE_FILES,
}
_PYTHON = re.compile(r"(\{build\}/bin/)?(python3?|pytest)")
_BUILDERS: dict[BuildSystem, type[CMake | Meson | Cargo | Wheel | Make | CommandBuilder]] = {
    each.system: each for each in (CMake, Meson, Cargo, Wheel, Make, CommandBuilder)
}


def builder_for(context: BuildContext) -> Builder:
    return _BUILDERS[system_of(context.config)](context)


def system_of(config: Config) -> BuildSystem:
    named, source = config.project.system, config.source
    if config.project.build:
        return "command"
    found = _marked(source)
    moves = any(option.startswith(("-C", "-f")) for option in config.project.configure)
    if named and (named in found or (named == "make" and moves)):
        return named
    if not named and _runs_through_python(config) and _is_package(source):
        return "wheel"
    if not named and (known := systems_in(source)):
        return known[0]
    marks = _MARKS[named][:2] if named else [each[0] for each in _MARKS.values()]
    raise InputError(
        f"There is no {' or '.join(marks)} in {source}.",
        f'It looks like a {found[0]} project: set system = "{found[0]}".'
        if found
        else "Set 'source' under [project] to the folder that holds it, or give a 'build' command.",
    )


def systems_in(folder: Path) -> list[BuildSystem]:
    """The likeliest first."""
    return [each for each in _marked(folder) if each != "wheel" or _is_package(folder)]


def _marked(folder: Path) -> list[BuildSystem]:
    return [system for system, marks in _MARKS.items() if any((folder / each).is_file() for each in marks)]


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
