"""Reads a configured build's CMakeCache.txt."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from trimtab.base.model.graph import BuildGraph
from trimtab.systems.adoption.own_options import IS_OFF, OwnOption, purpose_of
from trimtab.systems.switches import Switch

CONFIGURATIONS = "trimtab-configurations.txt"  # inject.cmake writes it, so it also shows that that ran

_OFF = re.compile(r"^([\w-]+):BOOL=(?:OFF|FALSE|NO|N|0|)$", re.MULTILINE | re.IGNORECASE)
_OWN_BOOLEAN = re.compile(
    r"^(?!CMAKE_|CPACK_|FETCHCONTENT_|HAVE_|BUILD_SHARED_LIBS:|BUILD_TESTING:)([\w-]+):BOOL=", re.MULTILINE
)
_OWN_TEXT = re.compile(r"^((?://.*\n)*)(?!CMAKE_)([\w-]+):STRING=(.*)", re.MULTILINE)
_OPTIMISED = ("Release", "RelWithDebInfo", "MinSizeRel")


def project_name(build: Path) -> str | None:
    """It serves better than the folder's name, which differs between checkouts."""
    return _value(build, "CMAKE_PROJECT_NAME")


def build_type(build: Path) -> str | None:
    return configuration(build) or _value(build, "CMAKE_BUILD_TYPE")


def configuration(build: Path) -> str | None:
    """The one to build, where the generator has several."""
    listing = build / CONFIGURATIONS
    known = [*filter(None, listing.read_text().split(";"))] if listing.is_file() else []
    default = _value(build, "CMAKE_DEFAULT_BUILD_TYPE")
    wanted = (_value(build, "CMAKE_BUILD_TYPE"), default if default != "Debug" else None, *_OPTIMISED, *known)
    return next((each for each in wanted if each in known), None)


def options_that_are_off(build: Path) -> list[str]:
    return [name for name in _OFF.findall(_text(build)) if not name.startswith("CMAKE_")]


def cmake_switches(graph: BuildGraph, _: Sequence[str]) -> Iterator[Switch]:
    off = options_that_are_off(graph.build)
    for name in _OWN_BOOLEAN.findall(_text(graph.build)):
        yield Switch(name, name not in off, (f"-D{name}={'ON' if name in off else 'OFF'}",))


def optimisation_options(graph: BuildGraph) -> Iterator[OwnOption]:
    """Those that take a text. Their values are in a list for CMake's GUI, or quoted in their help."""
    for about, name, value in _OWN_TEXT.findall(_text(graph.build)):
        purpose = purpose_of(name)
        if purpose == "profile" or (purpose and IS_OFF.fullmatch(value)):
            listed = _value(graph.build, f"{name}-STRINGS")
            quoted = re.findall(r"['\"]([\w-]+)['\"]", about.replace("\n//", ""))
            values = [
                each for each in (listed.split(";") if listed else quoted) if not IS_OFF.fullmatch(each)
            ]
            settings = {
                f"own-{each}": (f"-D{name}={each}",) for each in values if re.fullmatch(r"[\w-]+", each)
            }
            fallback = {} if purpose == "profile" else {"own": (f"-D{name}=ON",)}
            yield OwnOption(name, purpose, settings or fallback, value)


def _value(build: Path, name: str) -> str | None:
    return found[1] if (found := re.search(rf"^{name}:\w+=(.+)", _text(build), re.MULTILINE)) else None


def _text(build: Path) -> str:
    path = build / "CMakeCache.txt"
    return path.read_text("utf-8", "replace") if path.is_file() else ""
