"""Finds a project's top build file."""

import os
from pathlib import Path
from typing import NamedTuple

from trimtab.base.config.schema import BuildSystem
from trimtab.base.errors import InputError, some_of
from trimtab.systems.make.builder import configures
from trimtab.systems.registry import systems_in
from trimtab.systems.wheel.builder import drives_another_system
from trimtab.workflows.init.products import is_aside

# Where a project keeps its own build files, if not at the top.
_USUAL_PLACES = ("src", "source", "build", "cmake", "unix", "build/cmake", "build/meson", "c", "cpp")


class Layout(NamedTuple):
    system: BuildSystem
    source: str = "."
    options: tuple[str, ...] = ()


def find_layout(folder: Path, wanted: BuildSystem | None) -> Layout:
    for place in (".", *_USUAL_PLACES):
        if system := _system_in(folder / place, wanted):
            if system == "make" and place != "." and not configures(folder / place):
                return Layout(system, options=("-C", place))  # it may read files from above its folder
            return Layout(system, place)
    names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
    inner = [name for name in names if not is_aside(name) and _system_in(folder / name, wanted)]
    raise InputError(
        f"There is no {f'{wanted} project' if wanted else 'trimtab.toml, and no build file'} in {folder}.",
        f"Run trimtab in the folder of the project that you mean: {some_of(inner, 5)}."
        if inner
        else "Run trimtab beside a CMakeLists.txt, meson.build, Cargo.toml, pyproject.toml or Makefile. "
        "For any other build, write a trimtab.toml with a 'build' command under [project].",
    )


def _system_in(folder: Path, wanted: BuildSystem | None) -> BuildSystem | None:
    found = systems_in(folder)
    if wanted:
        return wanted if wanted in found else None
    if (folder / "CMakeCache.txt").exists() and found == ["make"]:  # the user's own build folder
        return None
    if "wheel" in found and (drives_another_system(folder) or (folder / "PKG-INFO").is_file()):  # an sdist's
        return "wheel"
    return next(iter(found), None)
