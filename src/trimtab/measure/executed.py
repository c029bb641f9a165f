"""Tells which of the files that ship a test suite or a benchmark really ran or loaded."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.toolchain.arguments import links_with_lto
from trimtab.toolchain.elf import is_archive, is_elf, is_linked, link_identity
from trimtab.toolchain.padding import read_objects
from trimtab.toolchain.tracer import Trace

Loads = dict[str, set[str]]  # by each program that ran, itself and the libraries that it loaded


@dataclass
class Executed:
    """Files are named by their paths in the build folder."""

    is_observed: bool  # False if some program that ran can't be known
    is_displaced: bool = False  # another copy ran in place of a shipped file
    shipped: set[str] = field(default_factory=set)  # those that ran, in the form that ships
    vouching: set[str] = field(default_factory=set)  # the programs that ran those, or their objects
    idle: dict[str, str] = field(default_factory=dict)  # by program, what it ran in place of shipped code
    targets: dict[Path, str] = field(default_factory=dict)  # the build's linked files that ran, by place
    outside: set[str] = field(default_factory=set)  # copies of those that ran from outside the build folder
    # With a server, all of the above is the server's.
    server_was_idle: bool = False
    clients: dict[Path, str] = field(default_factory=dict)  # as `targets`, for a load that is on the clock


def shipped_files(built: Built) -> dict[str, Path]:
    """The programs, libraries and archives that ship, each with its place in the build folder."""
    build = built.build
    archives = (Path(each.path) for each in built.result.artifacts if is_archive(Path(each.path)))
    places = [*built.shipped, *(build.path / each.relative_to(build.folder / "ship") for each in archives)]
    return {place.relative_to(build.path).as_posix(): place.resolve() for place in places}


def loads_of(project: Project, built: Built, trace: Trace, commands: str, env: Mapping[str, str]) -> Loads:
    """A program that can't be watched is taken to load the build's libraries that it was linked with."""
    build, real = built.build, os.path.realpath
    loads = {real(program): set(map(real, files)) for program, files in trace.loaded.items()}
    started = set(map(real, trace.unwatched))
    if not (trace.loaded and project.device.is_native):
        started |= {real(each) for each in trace.arguments if each.startswith(f"{build.path}/")}
        started |= set(map(str, build.linked_files(build.graph.named_in(commands)).values()))
    targets = {str(path): name for name, path in build.linked_files(build.graph.targets).items()}
    search = env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", "")).split(os.pathsep)
    for program in started - loads.keys():
        loads[program] = {program}
        needed = build.graph.closure([targets[program]]) if program in targets else ()
        for library in build.linked_files(needed).values():
            found = (
                each for folder in filter(None, search) for each in Path(folder).glob(f"{_stem(library)}*")
            )
            loads[program].add(real(next(found, library)) if ".so" in library.name else str(library))
    return loads


def executed_by(
    project: Project, built: Built, loads: Loads, linked_from: Mapping[str, Collection[str]] | None = None
) -> Executed:
    """`linked_from` has the targets and files that went into programs of which the graph knows nothing."""
    code = _ShippedCode(built, linked_from or {})
    executed = Executed(bool(loads) and project.device.is_native)
    strays = {}
    for program, files in loads.items():
        known = {Path(file): name for file in files if (name := code.target_of(Path(file)))}
        inside = {place: name for place, name in known.items() if place.is_relative_to(built.build.path)}
        executed.targets |= inside
        executed.outside |= set(map(str, known.keys() - inside.keys()))
        is_watched = len(files) > 1  # it would have loaded at least its C library
        executed.is_observed &= is_watched or bool(known)
        targets = code.targets_in(program, known)
        shipped = code.shipped_among(files, targets)
        executed.shipped |= shipped
        if shipped or code.shares_objects(targets):
            executed.vouching.add(program)
        elif other := code.other_form(program, known.values()):
            executed.idle[program] = other
        if found := [each for each in map(Path, sorted(files)) if each not in known and code.is_stray(each)]:
            strays[program] = found[0], Path(program) in (*known, found[0])
    ran = {_stem(Path(each)) for each in executed.shipped}
    for program, (stray, is_the_projects) in strays.items():
        # CTest itself loads the system's libz, which says nothing of a project's own.
        if is_the_projects or _stem(stray) not in ran:
            executed.idle[program] = f"{stray}, which is not this build's"
            executed.is_displaced |= is_the_projects and _stem(stray) not in ran
    return executed


class _ShippedCode:
    def __init__(self, built: Built, linked_from: Mapping[str, Collection[str]]) -> None:
        self._graph, self._linked_from = built.build.graph, linked_from
        self._linked = {path: name for name, path in built.build.linked_files(self._graph.targets).items()}
        self._stems = set(map(_stem, built.shipped))
        forms = (each for path in self._linked for each in (path, built.build.as_linked(path)))
        self._sizes = {each.stat().st_size for each in forms}
        self._outputs = {
            str(each.output.resolve()): name for name, each in self._graph.targets.items() if each.output
        }
        self._places = {str(place): name for name, place in shipped_files(built).items()}
        # By shipped file. One may be a copy of what the build linked.
        self._shipped = {
            name: target
            for place, name in self._places.items()
            if (target := self._outputs.get(place) or self._same_as(Path(place)))
        }

    def target_of(self, file: Path) -> str | None:
        """Of a linked file of this build, or of a copy of one."""
        if file in self._linked or not (file.is_file() and is_linked(file)):
            return self._linked.get(file)
        may_be_copy = (
            file.stat().st_size in self._sizes or self._is_namesake(file) or str(file) in self._places
        )
        return self._same_as(file) if may_be_copy else None

    def _is_namesake(self, file: Path) -> bool:
        return _stem(file) in self._stems and (not file.is_file() or is_linked(file))

    def is_stray(self, file: Path) -> bool:
        return self._is_namesake(file) and str(file) not in self._places

    def targets_in(self, program: str, loaded: Mapping[Path, str]) -> set[str]:
        """Those whose code a process has, in the form that ships."""
        targets, read = self._graph.targets, self._linked_from.get(program, ())
        found = {self._outputs.get(each, each) for each in read} & targets.keys()
        for name in loaded.values():
            found |= {name} | {each for each in self._embedded(name) if not self._takes_lto_form(name, each)}
        # A linker takes nothing from a library whose every file the program has compiled for itself.
        own = loaded.get(Path(program))
        compiled = self._sources([own] if own else []) | set(map(self._graph.file_name, read))
        return {each for each in found if each == own or not set() < self._sources([each]) <= compiled}

    def shipped_among(self, files: Collection[str], targets: Collection[str]) -> set[str]:
        unknown = {self._places[each] for each in self._places.keys() & files} - self._shipped.keys()
        return unknown | {name for name, target in self._shipped.items() if target in targets}

    def shares_objects(self, targets: set[str]) -> bool:
        """As a test program does that links the library of which a shipped program is made."""
        shipped = (self._graph.targets[name] for name in self._shipped.values())
        # LTO would inline a shared library's functions into the program, as its real users can't have.
        return any(
            targets & self._embedded(each.name)
            for each in shipped
            if each.kind == "executable" or not links_with_lto(each.link_arguments)
        )

    def other_form(self, program: str, loaded: Collection[str]) -> str | None:
        """What a program has that only looks like the shipped code."""
        made_of = self._graph.closure(self._shipped.values())
        own = self._sources(self._graph.closure(loaded) - made_of)
        own |= set(map(self._graph.file_name, self._linked_from.get(program, ())))
        if copies := sorted(own & self._sources(made_of)):
            return f"its own copy of {copies[0]}"
        if taken := sorted({each for name in loaded for each in self._embedded(name)} & made_of):
            return f"its own LTO build of {taken[0]}, where it should link what ships from outside 'scope'"
        return None

    def _same_as(self, file: Path) -> str | None:
        identity = _identity(file)
        return next((name for path, name in self._linked.items() if _identity(path) == identity), None)

    def _sources(self, targets: Collection[str]) -> set[str]:
        return {self._graph.file_name(file) for name in targets for file in self._graph.targets[name].sources}

    def _embedded(self, name: str) -> set[str]:
        targets, found, pending = self._graph.targets, set[str](), [name]
        while pending:
            more = {each for each in targets[pending.pop()].links - found if not targets[each].is_linked}
            found |= more
            pending += more
        return found

    def _takes_lto_form(self, user: str, library: str) -> bool:
        """Only of an archive that ships, and so has another form."""
        archive = self._graph.targets[library].output if library in self._shipped.values() else None
        with_lto = archive and links_with_lto(self._graph.targets[user].link_arguments)
        return bool(archive and with_lto and any(each.holds_lto for each in read_objects(archive)))


def _identity(file: Path) -> str | bytes:
    with suppress(BuildError):  # a test may load a damaged file on purpose
        if is_elf(file):
            return link_identity(file)
    return file.read_bytes()


def _stem(file: Path) -> str:
    """libz.so.1.2 and libz.so.1.3 are one library. libtool starts a program as lt-NAME."""
    return re.sub(r"^lt-|(?<=\.so)[.\d]+$", "", file.name)
