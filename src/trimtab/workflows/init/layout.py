"""Finds a project's top build file."""

import os
from pathlib import Path
from typing import NamedTuple

from trimtab.base.errors import InputError, some_of
from trimtab.systems.products import is_aside
from trimtab.systems.registry import systems_in
from trimtab.systems.system import BuildSystem

# Where a project keeps its own build files, if not at the top.
_USUAL_PLACES = ("src", "source", "build", "cmake", "unix", "build/cmake", "build/meson", "c", "cpp")


class Layout(NamedTuple):
    system: BuildSystem
    source: str = "."
    options: tuple[str, ...] = ()


def find_layout(folder: Path, wanted: str | None) -> Layout:
    for place in (".", *_USUAL_PLACES):
        if system := _system_in(folder / place, wanted):
            options = system.from_above(folder, place) if place != "." else ()
            return Layout(system, "." if options else place, options)
    names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
    inner = [name for name in names if not is_aside(name) and _system_in(folder / name, wanted)]
    raise InputError(
        f"There is no {f'{wanted} project' if wanted else 'trimtab.toml, and no build file'} in {folder}.",
        f"Run trimtab in the folder of the project that you mean: {some_of(inner, 5)}."
        if inner
        else "Run trimtab beside a CMakeLists.txt, meson.build, Cargo.toml, pyproject.toml or Makefile. "
        "For any other build, write a trimtab.toml with a 'build' command under [project].",
    )


def _system_in(folder: Path, wanted: str | None) -> BuildSystem | None:
    found = systems_in(folder)
    if wanted:
        return next((each for each in found if each.name == wanted), None)
    found = [each for each in found if not each.is_generated(folder)]
    return max(found, key=lambda each: each.drives_others(folder), default=None)
