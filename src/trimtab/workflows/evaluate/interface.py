"""Compares what a profile's files offer and need with what the baseline's do."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from trimtab.base.errors import some_of
from trimtab.base.store.files import file_digest
from trimtab.build.build import Built
from trimtab.build.firmware import link_folders, linked_file_of
from trimtab.build.project import Project
from trimtab.toolchain.arguments import optimisation_flag
from trimtab.toolchain.elf import is_elf
from trimtab.toolchain.interface.constructors import (
    Compiles,
    compare_constructors,
    own_constructors,
)
from trimtab.toolchain.interface.exports import compare_exports, dropped_weak_exports
from trimtab.toolchain.interface.linker_script import LinkerScript, read_scripts
from trimtab.toolchain.interface.model import Difference, Interface, doubt, loss
from trimtab.toolchain.interface.needs import compare_needs, newest_versions
from trimtab.toolchain.interface.read import read_interface
from trimtab.toolchain.interface.sections import compare_sections, watched_sections
from trimtab.workflows.evaluate.source_change import SourceChange, source_change
from trimtab.workflows.footprint.libraries import loaded_libraries


@dataclass(frozen=True)
class InterfaceComparison:
    losses: tuple[str, ...]  # sentences
    lost: frozenset[str]  # a key for each lost thing, which is the same in every profile that loses it
    doubts: tuple[str, ...]  # sentences on changes that may be harmful, and on files that can't be read
    summary: str  # what was compared, said as for a whole interface
    dropped_weak: frozenset[tuple[str, str]]  # files and symbols: no loss if optimisation alone drops them
    may_have_constructors: bool
    source_change: Callable[[], SourceChange]  # it reads the source, so it waits until it is needed


@dataclass(frozen=True)
class _ComparedFile:
    built: Built
    place: Path  # in the build folder
    shipped: Path

    @property
    def link_arguments(self) -> tuple[str, ...]:
        targets = self.built.build.graph.targets.values()
        own = (each for each in targets if each.output and each.output.resolve() == self.place)
        return next((each.link_arguments for each in own if each.link_arguments), ())

    def read(self, script: LinkerScript) -> Interface | None:
        return read_interface(self.shipped, self.built.build.as_linked(self.place), script)

    def script(self) -> LinkerScript:
        found = read_scripts(self.link_arguments, link_folders(self.place, self.built.build))
        return replace(found, is_for_firmware=self.built.result.is_firmware)

    def libraries(self) -> Mapping[str, Path | None]:
        """Those that it loads. For a PE file, the project's own that it could."""
        build = self.built.build
        if is_elf(self.place):
            return loaded_libraries(self.place, build, self.link_arguments)
        own = {each.name.lower(): each for each in build.linked_files(build.graph.targets).values()}
        found = read_interface(self.shipped)
        return {name: own.get(name) for name in (found.libraries if found else ())}


def interface_losses(project: Project, built: Built, baseline: Built) -> InterfaceComparison:
    change = cache(partial(source_change, project, built, baseline))
    compiles = partial(_compiles, built, baseline, change)
    ours, compared = _files(built), []
    differences: list[tuple[str, Difference]] = []
    dropped_weak: set[tuple[str, str]] = set()
    for name, theirs in sorted(_files(baseline).items()):
        script = theirs.script()
        if name not in ours:
            found = loss("is {}", ["no longer built"])
        elif (old := theirs.read(script)) and (new := ours[name].read(script)):
            found = _compare(theirs, ours[name], old, new, script, compiles)
            compared.append((old, script))
            dropped_weak |= {(name, each) for each in dropped_weak_exports(old, new)}
        else:
            is_same = file_digest(theirs.shipped) == file_digest(ours[name].shipped)
            words = "was {}: it changed, and can't be read as ELF, PE or an archive"
            found = doubt(words, [] if is_same else ["not compared"])
        differences += [(name, each) for each in found]
    return InterfaceComparison(
        tuple(_sentence(name, each) for name, each in differences if each.is_loss),
        frozenset(
            f"{name} {each.words.replace('{}', thing.partition(' (')[0])}"
            for name, each in differences
            if each.is_loss
            for thing in each.things
        ),
        tuple(_sentence(name, each) for name, each in differences if not each.is_loss),
        _summary(compared),
        frozenset(dropped_weak),
        any(old.is_pe or own_constructors(old) for old, _ in compared),
        change,
    )


def _files(built: Built) -> dict[str, _ComparedFile]:
    """By the artifact's name, or by the path inside a wheel."""
    build, places = built.build, {shipped: place for place, shipped in built.shipped.items()}
    found = {}
    for artifact in built.result.artifacts:
        shipped = Path(artifact.path)
        if shipped.suffix != ".whl" or not places:
            place = build.path / os.path.relpath(shipped, build.folder / "ship")
            place = places.pop(shipped, place.resolve())
            if built.result.is_firmware and (linked := linked_file_of(place, build)):
                place = shipped = linked  # an image has no tables
            found[artifact.name] = _ComparedFile(built, place, shipped)
    for shipped, place in places.items():
        name = place.relative_to(build.path).as_posix().rpartition("site-packages/")[2]
        found[name] = _ComparedFile(built, place, shipped)
    return found


def _compare(
    theirs: _ComparedFile,
    ours: _ComparedFile,
    old: Interface,
    new: Interface,
    script: LinkerScript,
    compiles: Callable[[], Compiles | None],
) -> Iterator[Difference]:
    lost_any = old.kind == "program" and not old.exports.keys() <= new.exports.keys()
    yield from compare_exports(old, new, _wanted(theirs.built) - _wanted(ours.built) if lost_any else ())
    yield from compare_needs(old, new, cache(theirs.libraries), cache(ours.libraries))
    if new.bitcode_members <= old.bitcode_members:
        yield from compare_constructors(old, new, compiles, are_exposed=script.exposes_constructors)
        yield from compare_sections(old, new, script)


def _wanted(built: Built) -> set[str]:
    """The symbols that the project's shared libraries import."""
    shared = [each.name for each in built.build.graph.targets.values() if each.kind == "shared"]
    libraries = filter(None, map(read_interface, built.build.linked_files(shared).values()))
    return {name for each in libraries for name in each.imports}


def _compiles(built: Built, baseline: Built, change: Callable[[], SourceChange]) -> Compiles | None:
    """None if both compiled the same source."""
    if not change().is_possible:
        return None
    groups = (group for target in baseline.build.graph.targets.values() for group in target.compiles)
    was_optimised = all(optimisation_flag(each.arguments) not in (None, "-O0") for each in groups)
    return Compiles(_objects(baseline), _objects(built), was_optimised)


def _objects(built: Built) -> dict[str, list[Path]]:
    """By source file."""
    found = defaultdict(list)
    for each in built.build.scoped_objects():
        found[each.source].append(each.path)
    return found


def _sentence(name: str, difference: Difference) -> str:
    return f"{name} {difference.words.replace('{}', some_of(difference.things, 5))}."


def _summary(compared: list[tuple[Interface, LinkerScript]]) -> str:
    files = [each for each, _ in compared]
    glibc = max((newest_versions(each).get("GLIBC", ()) for each in files), default=())
    counts = [
        (sum(not one.is_inline for each in files for one in each.exports.values()), "export", "exports"),
        (len({name for each in files for name in each.libraries}), "needed library", "needed libraries"),
        (sum(len(own_constructors(each)) for each in files), "constructor", "constructors"),
        (sum(len(watched_sections(*each)) for each in compared), "named section", "named sections"),
    ]
    parts = [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
    if glibc:
        parts.insert(1 + bool(counts[0][0]), f"glibc {'.'.join(map(str, glibc))}")
    if not parts:
        return "There are no exports, needed libraries, constructors or named sections to lose."
    if len(parts) == 1:
        return f"{parts[0]} {'is' if parts[0].startswith('1 ') else 'are'} kept."
    return f"{', '.join(parts[:-1])} and {parts[-1]} are kept."
