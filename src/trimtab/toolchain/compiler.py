"""Finds compilers, and tells what they are."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.platform import Platform
from trimtab.toolchain import programs
from trimtab.toolchain.programs import stamp, versions_on_path, which
from trimtab.toolchain.recipe import Dialect

Family = Literal["clang", "clang-cl", "gcc", "rustc"]
Style = Literal["elf", "mingw", "macho", "msvc", "rust"]  # how it spells flags, and what it links

FAMILIES: tuple[Family, ...] = ("clang", "gcc")

_TITLES = {"clang": "Clang", "gcc": "GCC"}
# The project's flags that choose a platform or its headers, which trimtab's own small programs must share.
_PLATFORM_FLAG = re.compile(r"-m32|-mx32|--target=.+|--sysroot=.+|--gcc-toolchain=.+|-Clinker=.+|[-/]imsvc.+")
_PLATFORM_OPTIONS = (
    "-target",
    "--sysroot",
    "-isysroot",
    "-arch",
    "/winsysroot",
    "/vctoolsdir",
    "/winsdkdir",
    "/imsvc",
    "-imsvc",
)
_CXX_NAMES = {"clang-cl": "clang-cl", "clang": "clang++", "gcc": "g++", "cc": "c++"}


@dataclass(frozen=True)
class Compiler:
    path: Path
    family: Family
    version: str
    platform: Platform
    arguments: tuple[str, ...] = ()  # that choose the platform
    link_arguments: tuple[str, ...] = ()  # the project's, for a linker that is run with no driver

    @property
    def command(self) -> list[str]:
        return [str(self.path), *self.arguments]

    @property
    def style(self) -> Style:
        by_family: dict[Family, Style] = {"rustc": "rust", "clang-cl": "msvc"}
        by_system: dict[str, Style] = {"windows": "mingw", "macos": "macho"}
        return by_family.get(self.family) or by_system.get(self.platform.system, "elf")

    @property
    def dialect(self) -> Dialect:
        if self.family != "rustc":
            return Dialect(self.family, self.style)
        return Dialect(
            "rustc", "msvc" if "msvc" in self.platform.triple else replace(self, family="gcc").style
        )

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def title(self) -> str:
        return f"{_TITLES.get(self.family, self.family)} {self.version}"


def identify(path: Path, project_arguments: Sequence[str] = ()) -> Compiler:
    """Asks the preprocessor, since neither `cc` nor a wrapper tells by its name."""
    arguments = _platform_flags(project_arguments)

    def ask(*words: str) -> str:
        result = programs.ask(path, *arguments, *words)
        if not result.ok:
            raise ToolMissingError(
                f"The compiler {path} does not work: {result.complaint}.", "Run 'trimtab doctor'."
            )
        return result.output

    if path.stem == "rustc":
        said = dict(re.findall(r"^(\w+): (\S+)", ask("-vV"), re.MULTILINE))
        target = next((word[9:] for word in arguments if word.startswith("--target=")), said.get("host", ""))
        return Compiler(path, "rustc", said.get("release", "0").split("-")[0], Platform.of(target), arguments)
    if "clang-cl" in path.name and (
        told := re.search(r"version ([\d.]+).*\nTarget: (\S+)", ask("--version"))
    ):
        return Compiler(path, "clang-cl", told[1], Platform.of(told[2]), arguments, tuple(project_arguments))
    if path.stem.lower() == "cl":
        raise ToolMissingError(
            "trimtab can't evaluate with MSVC's cl.",
            'Set compiler = "clang-cl". The option that adopt then writes serves cl too.',
        )
    macros = dict(
        re.findall(r"^#define (\w+) (\d+)\r?$", ask("-x", "c", "-dM", "-E", os.devnull), re.MULTILINE)
    )
    spellings: dict[Family, tuple[str, ...]] = {
        "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
        "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
    }
    for family, names in spellings.items():
        if all(name in macros for name in names):
            version = ".".join(macros[name] for name in names)
            return Compiler(path, family, version, Platform.of(ask("-dumpmachine").split()[-1]), arguments)
    raise ToolMissingError(
        f"{path} is neither GCC nor Clang.", "Set 'compiler' under [project] to one of them."
    )


def _platform_flags(arguments: Sequence[str]) -> tuple[str, ...]:
    found: dict[tuple[str, ...], None] = {}
    for place, word in enumerate(arguments):
        if word == "-arch" and any(each[0] == word for each in found):
            continue  # the preprocessor takes only one
        if word in _PLATFORM_OPTIONS:
            found[tuple(arguments[place : place + 2])] = None
        elif _PLATFORM_FLAG.fullmatch(word):
            found[word,] = None
    return tuple(word for option in found for word in option)


def find_compilers(name: str) -> tuple[Path, Path | None]:
    """The C and C++ drivers for a family, a program's name or a path. Either driver may be named."""
    found = which(name) or (
        next(iter(versions_on_path(name)), None) if name in (*FAMILIES, "clang-cl") else None
    )
    if not found:
        package = name if re.fullmatch(r"(clang|gcc)(-\d+)?", name) else "clang"
        raise ToolMissingError(
            f"The compiler '{name}' was not found.",
            f"Correct 'compiler', or install one: apt install {package}. 'trimtab doctor' lists those here.",
        )
    if found.stem == "rustc":
        return found, None
    for c, cxx in _CXX_NAMES.items():
        if cxx in found.name:
            return _renamed(found, cxx, c) or found, found
        if c in found.name:
            return found, _renamed(found, c, cxx)
    return found, None


def compiler_variables(compiler: Path) -> dict[str, str]:
    """How a user's shell names it to a build, given that its folder is on PATH."""
    names = ("RUSTC", "") if compiler.stem == "rustc" else ("CC", "CXX")
    return {name: path.name for name, path in zip(names, find_compilers(str(compiler)), strict=True) if path}


def _renamed(path: Path, old: str, new: str) -> Path | None:
    return which(path.with_name(new.join(path.name.rsplit(old, 1))))


def compiler_stamp(path: Path) -> str:
    """A wrapper stays the same when the compiler behind it changes, so this asks for the version too.

    All of the answer counts, since a distribution's upgrade keeps the number.
    """
    return f"{stamp(path)}:{programs.ask(path, '--version').output}"
