"""A configured build, as its build system describes it."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

TargetKind = Literal["executable", "shared", "static", "objects", "other"]


def names_program(text: str, path: str) -> bool:
    path = path.removesuffix(".exe")
    return path in text and bool(re.search(re.escape(path) + r"(?:\.exe)?(?![\w./-])", text))


def reachable(roots: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    found: set[str] = set()
    pending = list(roots)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending.extend(successors(name))
    return found


@dataclass(frozen=True)
class CompileGroup:
    """C or C++ files that are compiled with the same arguments, which are in command-line order."""

    sources: tuple[str, ...]
    arguments: tuple[str, ...]
    includes: tuple[str, ...] = ()  # the folders of headers, where `arguments` doesn't name them


@dataclass(frozen=True)
class Target:
    name: str
    kind: TargetKind
    output: Path | None
    links: frozenset[str]  # the targets whose code it takes in or loads
    compiles: tuple[CompileGroup, ...]
    link_arguments: tuple[str, ...]
    wrapper: Path | None = None  # the script that libtool leaves to start it
    installed: bool = False  # known only for CMake
    generators: frozenset[str] = frozenset()  # the programs that make its sources; known only for CMake
    cuda_sources: tuple[str, ...] = ()  # no profile's flags reach them
    folder: str = ""  # in the source, whose build file defines it; known only for CMake

    @property
    def sources(self) -> list[str]:
        return [file for group in self.compiles for file in group.sources]

    @property
    def is_linked(self) -> bool:
        return self.kind in ("executable", "shared")


@dataclass(frozen=True)
class BuildGraph:
    targets: dict[str, Target]
    compilers: tuple[Path, ...]  # the C compiler first, if the project has one
    generated: frozenset[Path]  # source files that the build writes
    source: Path
    build: Path
    by_file: bool = False  # its builder gives flags to source files, since it knows no targets beforehand
    platform_flags: tuple[str, ...] = ()  # such as --target, where the commands that it shows lack them

    @staticmethod
    def unbuilt(source: Path, build: Path) -> "BuildGraph":
        return BuildGraph({}, (), frozenset(), source, build)

    def file_name(self, path: str) -> str:
        """A source file's name in every build folder: relative to the source, or under {build}."""
        whole = Path(os.path.normpath(self.source / path))
        in_copy = self.source.is_relative_to(self.build) and whole.is_relative_to(self.source)
        if whole.is_relative_to(self.build) and not in_copy:
            return f"{{build}}/{whole.relative_to(self.build)}"
        return str(whole.relative_to(self.source) if whole.is_relative_to(self.source) else whole)

    def closure(self, roots: Iterable[str]) -> set[str]:
        """The roots and everything that they link."""
        return reachable(roots, lambda name: self.targets[name].links)

    def dependents(self, names: Iterable[str]) -> set[str]:
        """These targets and everything that links one of them, however indirectly."""
        users: dict[str, list[str]] = {}
        for target in self.targets.values():
            for name in target.links:
                users.setdefault(name, []).append(target.name)
        return reachable(names, lambda name: users.get(name, ()))

    def named_in(self, text: str) -> list[str]:
        """The programs and shared libraries whose paths stand in a command."""
        return [
            target.name
            for target in self.targets.values()
            if target.is_linked
            and any(names_program(text, str(each)) for each in (target.output, target.wrapper) if each)
        ]

    def scope(self, roots: Iterable[str]) -> "Scope":
        inside = {name for name in self.closure(roots) if self.targets[name].kind != "other"}
        embedded = {name for name in inside if self.targets[name].kind in ("static", "objects")}
        outside = {name for name in self.dependents(embedded) - inside if self.targets[name].is_linked}
        files = {file for name in inside for file in self.targets[name].sources} if self.by_file else ()
        return Scope(tuple(sorted(inside)), tuple(sorted(outside)), files=tuple(sorted(files)))


@dataclass(frozen=True)
class Scope:
    """The targets that a profile touches."""

    inside: tuple[str, ...] = ()
    outside_linkers: tuple[str, ...] = ()  # not in scope, but they link objects that are
    excluded: tuple[str, ...] = ()  # source files that keep the baseline's flags
    partial: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each target with such a file, and its other files
    files: tuple[str, ...] = ()  # the source files of `inside`, where the graph is by file
    includers: tuple[str, ...] = ()  # not in scope, but they get the profile's macros, since its headers do
    unrelated_files: tuple[str, ...] = ()  # where the graph is by file: those known to need no macros

    def is_within(self, other: "Scope") -> bool:
        pairs = ((self.files, other.files), (self.inside, other.inside), (self.includers, other.includers))
        return all(set(ours) <= set(theirs) for ours, theirs in pairs)


@dataclass(frozen=True)
class ObjectFile:
    target: str
    source: str  # as `BuildGraph.file_name` gives it
    path: Path
    command: tuple[str, ...]  # with the compiler
    cwd: Path
