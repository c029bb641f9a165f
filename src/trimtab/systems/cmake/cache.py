"""Reads a configured build's CMakeCache.txt."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from trimtab.base.model.graph import BuildGraph
from trimtab.systems.switches import Switch

_OFF = re.compile(r"^([\w-]+):BOOL=(?:OFF|FALSE|NO|N|0|)$", re.MULTILINE | re.IGNORECASE)
_OWN_BOOLEAN = re.compile(
    r"^(?!CMAKE_|CPACK_|FETCHCONTENT_|HAVE_|BUILD_SHARED_LIBS:|BUILD_TESTING:)([\w-]+):BOOL=", re.MULTILINE
)
_BUILD_TYPE = re.compile(r"^CMAKE_BUILD_TYPE:\w+=(.+)", re.MULTILINE)
_NAME = re.compile(r"^CMAKE_PROJECT_NAME:\w+=(.+)", re.MULTILINE)


def project_name(build: Path) -> str | None:
    """It serves better than the folder's name, which differs between checkouts."""
    return found[1] if (found := _NAME.search(_text(build))) else None


def build_type(build: Path) -> str | None:
    return found[1] if (found := _BUILD_TYPE.search(_text(build))) else None


def options_that_are_off(build: Path) -> list[str]:
    return [name for name in _OFF.findall(_text(build)) if not name.startswith("CMAKE_")]


def cmake_switches(graph: BuildGraph, _: Sequence[str]) -> Iterator[Switch]:
    off = options_that_are_off(graph.build)
    for name in _OWN_BOOLEAN.findall(_text(graph.build)):
        yield Switch(name, name not in off, (f"-D{name}={'ON' if name in off else 'OFF'}",))


def _text(build: Path) -> str:
    path = build / "CMakeCache.txt"
    return path.read_text("utf-8", "replace") if path.is_file() else ""
