"""Finds compilers, and the companions of the same version."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from trimtab.errors import ToolMissingError
from trimtab.process.run import run

Family = Literal["clang", "gcc"]

FAMILIES: tuple[Family, ...] = ("clang", "gcc")
TOOL_TIMEOUT = 120.0

_CXX_NAMES = {"clang": "clang++", "gcc": "g++", "cc": "c++"}


@dataclass(frozen=True)
class Compiler:
    path: Path
    family: Family
    version: str

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def title(self) -> str:
        return f"{'Clang' if self.family == 'clang' else 'GCC'} {self.version}"


def identify(path: Path) -> Compiler:
    """Asks the preprocessor, since neither `cc` nor a wrapper tells by its name."""
    result = run([path, "-x", "c", "-dM", "-E", os.devnull], timeout=TOOL_TIMEOUT)
    if not result.ok:
        raise ToolMissingError(
            f"The compiler {path} does not work: {result.complaint}.", "Run 'trimtab doctor'."
        )
    macros = dict(re.findall(r"^#define (\w+) (\d+)$", result.output, re.MULTILINE))
    spellings: dict[Family, tuple[str, ...]] = {
        "clang": ("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
        "gcc": ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
    }
    for family, names in spellings.items():
        if all(name in macros for name in names):
            return Compiler(path, family, ".".join(macros[name] for name in names))
    raise ToolMissingError(
        f"{path} is neither GCC nor Clang.", "Set 'compiler' under [project] to one of them."
    )


def find_compilers(name: str) -> tuple[Path, Path | None]:
    """The C and C++ drivers for a family, a program's name or a path. Either driver may be named."""
    found = which(name) or (next(iter(versions_on_path(name)), None) if name in FAMILIES else None)
    if not found:
        package = name if re.fullmatch(r"(clang|gcc)(-\d+)?", name) else "clang"
        raise ToolMissingError(
            f"The compiler '{name}' was not found.",
            f"Correct 'compiler', or install one: apt install {package}. 'trimtab doctor' lists those here.",
        )
    for c, cxx in _CXX_NAMES.items():
        if cxx in found.name:
            return _renamed(found, cxx, c) or found, found
        if c in found.name:
            return found, _renamed(found, c, cxx)
    return found, None


def _renamed(path: Path, old: str, new: str) -> Path | None:
    return which(path.with_name(new.join(path.name.rsplit(old, 1))))


def which(name: str | Path) -> Path | None:
    found = shutil.which(name)
    return Path(found).absolute() if found else None


def first_found(names: Iterable[str | Path]) -> Path | None:
    return next(filter(None, map(which, names)), None)


def versions_on_path(name: str) -> list[Path]:
    """Programs such as clang-19 and clang-14, newest first."""
    found: dict[int, Path] = {}
    for folder in os.get_exec_path():
        for path in Path(folder).glob(f"{name}-[0-9]*"):
            version = path.name.removeprefix(f"{name}-")
            if version.isdigit() and which(path):
                found.setdefault(int(version), path)
    return [found[version] for version in sorted(found, reverse=True)]


def version_of(tool: Path) -> str:
    match = re.search(r"\d+\.\d+(\.\d+)?", run([tool, "--version"], timeout=TOOL_TIMEOUT).output)
    return match[0] if match else "unknown"


def stamp(tool: Path | None) -> str:
    """Changes when a program is upgraded or replaced."""
    if tool is None or not tool.exists():
        return "absent"
    info = tool.stat()
    return f"{tool.resolve()}:{info.st_size}:{info.st_mtime_ns}"


def compiler_stamp(path: Path) -> str:
    """A wrapper stays the same when the compiler behind it changes, so this asks for the version too."""
    return f"{stamp(path)}:{version_of(path)}"
