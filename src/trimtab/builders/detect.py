"""Picks the builder for a project."""

from pathlib import Path

from trimtab.builders.base import Builder
from trimtab.builders.cmake.builder import CMake
from trimtab.errors import InputError


def builder_for(system: str | None, source: Path, cwd: Path, jobs: int) -> Builder:
    if system not in (None, "cmake"):
        raise InputError(f"This release can't build '{system}' projects.", "It builds CMake projects.")
    if not (source / "CMakeLists.txt").is_file():
        raise InputError(
            f"There is no CMakeLists.txt in {source}.",
            "This release builds CMake projects. Set 'source' under [project] to the folder that holds it.",
        )
    return CMake(cwd, jobs)
