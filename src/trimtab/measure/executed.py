"""Tells which of the files that ship a test suite or a benchmark really ran or loaded."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.model.graph import Target
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.toolchain.arguments import links_with_lto
from trimtab.toolchain.elf import is_archive, is_elf, is_linked, read_facts
from trimtab.toolchain.padding import read_members
from trimtab.toolchain.tracer import Trace

Loads = dict[str, set[str]]  # by each program that ran, itself and the libraries that it loaded


@dataclass
class Executed:
    """Files are named by their paths in the build folder."""

    is_observed: bool  # False if some program that ran can't be known
    shipped: set[str] = field(default_factory=set)  # those that ran, in the form that ships
    vouching: set[str] = field(default_factory=set)  # the programs that ran those, or their objects
    idle: dict[str, str] = field(default_factory=dict)  # by program, what it ran in place of shipped code
    targets: dict[Path, str] = field(default_factory=dict)  # the build's linked files that ran, by place
    outside: set[str] = field(default_factory=set)  # copies of those that ran from outside the build folder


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
    for program, files in loads.items():
        known = {Path(file): name for file in files if (name := code.target_of(Path(file)))}
        inside = {place: name for place, name in known.items() if place.is_relative_to(built.build.path)}
        executed.targets |= inside
        executed.outside |= set(map(str, known.keys() - inside.keys()))
        shipped = {name for each in known.values() for name in code.shipped_in(each)}
        shipped |= code.archives_in(program)
        strays = [file for file in sorted(files) if Path(file) not in known and code.is_namesake(Path(file))]
        executed.shipped |= shipped
        executed.is_observed &= (
            bool(known) or len(files) > 1
        )  # a watched program loads at least its C library
        if shipped or (not strays and code.shares_objects(program, known.values())):
            executed.vouching.add(program)
        if strays:
            executed.idle[program] = f"{strays[0]}, which is not this build's"
        elif program not in executed.vouching and (other := code.other_form(program, known.values())):
            executed.idle[program] = other
    return executed


class _ShippedCode:
    def __init__(self, built: Built, linked_from: Mapping[str, Collection[str]]) -> None:
        self._built, self._graph, self._linked_from = built, built.build.graph, linked_from
        self._linked = {path: name for name, path in built.build.linked_files(self._graph.targets).items()}
        self._names = {place: name for name, place in shipped_files(built).items()}
        self._shipped = {
            target.name: self._names[target.output.resolve()]
            for target in self._graph.targets.values()
            if target.output and target.output.resolve() in self._names
        }
        self._stems = set(map(_stem, built.shipped))
        self._sizes = {
            each.stat().st_size for path in self._linked for each in (path, built.build.as_linked(path))
        }

    def target_of(self, file: Path) -> str | None:
        """Of a linked file of this build, or of a copy of one."""
        if file in self._linked or not (file.is_file() and is_linked(file)):
            return self._linked.get(file)
        if not (file.stat().st_size in self._sizes or self.is_namesake(file)):
            return None
        identity = _identity(file)
        return next((name for path, name in self._linked.items() if _identity(path) == identity), None)

    def is_namesake(self, file: Path) -> bool:
        return _stem(file) in self._stems and (not file.is_file() or is_linked(file))

    def shipped_in(self, name: str) -> Iterator[str]:
        """Itself, and the archives whose machine code it links."""
        target = self._graph.targets[name]
        for each in {name, *self._embedded(name)} & self._shipped.keys():
            if each == name or not self._takes_lto_form(target, self._graph.targets[each]):
                yield self._shipped[each]

    def archives_in(self, program: str) -> set[str]:
        read = map(Path, self._linked_from.get(program, ()))
        return {self._names[each] for each in read if each in self._names and is_archive(each)}

    def shares_objects(self, program: str, targets: Collection[str]) -> bool:
        """As a test program does that links the library of which a shipped program is made."""
        ours = {each for name in targets for each in self._embedded(name)}
        read = set(self._linked_from.get(program, ()))
        for name in self._shipped:
            shipped = self._graph.targets[name]
            # LTO would inline a shared library's functions into the program, as its real users can't have.
            if shipped.kind == "executable" or (
                shipped.is_linked and not links_with_lto(shipped.link_arguments)
            ):
                theirs = self._embedded(name)
                if (ours | read) & theirs or read & {
                    str(self._graph.targets[each].output) for each in theirs
                }:
                    return True
        return False

    def other_form(self, program: str, targets: Collection[str]) -> str | None:
        """What a program has that only looks like the shipped code."""
        graph, made_of = self._graph, self._graph.closure(self._shipped)
        sources = {graph.file_name(file) for name in made_of for file in graph.targets[name].sources}
        if taken := sorted({each for name in targets for each in self._embedded(name)} & made_of):
            return f"its own LTO build of {taken[0]}, which is not the code that ships"
        own = {file for name in graph.closure(targets) for file in graph.targets[name].sources}
        if copies := sorted(set(map(graph.file_name, {*own, *self._linked_from.get(program, ())})) & sources):
            return f"its own copy of {copies[0]}"
        return None

    def _embedded(self, name: str) -> set[str]:
        targets, found, pending = self._graph.targets, set[str](), [name]
        while pending:
            more = {each for each in targets[pending.pop()].links - found if not targets[each].is_linked}
            found |= more
            pending += more
        return found

    def _takes_lto_form(self, user: Target, archive: Target) -> bool:
        members = read_members(archive.output) if archive.output else []
        return links_with_lto(user.link_arguments) and any(each.holds_lto for each in members)


def _identity(file: Path) -> str | bytes:
    return (read_facts(file).build_id if is_elf(file) else None) or file.read_bytes()


def _stem(file: Path) -> str:
    """libz.so.1.2 and libz.so.1.3 are one library. libtool starts a program as lt-NAME."""
    return re.sub(r"^lt-|(?<=\.so)[.\d]+$", "", file.name)
