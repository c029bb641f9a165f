"""Works out what a build made, and from what, from the commands that it ran."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.model.graph import BuildGraph, CompileGroup, ObjectFile, Target, TargetKind
from trimtab.base.process.compiler_wrapper import C_SUFFIXES, CUDA_HOST_SUFFIX, CompilerCommand, absolute
from trimtab.systems.wrapped.wrappers import RecordedCommand

# Where CMake and Meson leave the programs with which they try a compiler.
_COMPILER_CHECK = re.compile(
    r"/CMakeFiles/(?:[\d.]+|CMakeScratch|CMakeTmp|_CMakeLTOTest[^/]*)/|/meson-private/"
)

Locate = Callable[[Path], Path | None]  # from where a file was linked to where it is now


@dataclass(frozen=True)
class LinkStep:
    """The last command that wrote a file."""

    record: RecordedCommand
    kind: TargetKind
    inputs: list[str]
    sources: list[str]


class CommandLog:
    def __init__(self, records: Iterable[RecordedCommand], source: Path, build: Path, locate: Locate) -> None:
        self._empty = BuildGraph.unbuilt(source, build)
        self._objects: dict[str, tuple[RecordedCommand, str]] = {}
        self._cuda_objects: dict[str, str] = {}
        self._steps: dict[str, LinkStep] = {}
        for record in records:
            if record.role == "archiver":
                self._note_archive(record)
            elif record.role == "compiler":
                self._note_compiler(record)
        self._places = {
            path: place
            for path in self._steps
            if not _COMPILER_CHECK.search(Path(path).as_posix()) and (place := locate(Path(path)))
        }
        self._kept = self._with_inputs(self._places)

    def graph(self) -> BuildGraph:
        targets = {self._name(path): self._target(path) for path in sorted(self._kept)}
        drivers: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        for path in self._kept:
            for record, file in self._compiles(self._steps[path]):
                drivers[file.endswith(C_SUFFIXES)][record.tool] += 1
        compilers = tuple(Path(each.most_common(1)[0][0]) for each in drivers.values() if each)
        return BuildGraph(
            targets, compilers, frozenset(), self._empty.source, self._empty.build, by_file=True
        )

    def step_of(self, target: Target) -> LinkStep:
        return next(self._steps[path] for path in self._kept if self._name(path) == target.name)

    def object_files(self) -> list[ObjectFile]:
        return [
            self._object_file(self._name(path), each)
            for path in sorted(self._kept)
            for each in self._steps[path].inputs
            if each in self._objects
        ]

    def _object_file(self, target: str, path: str) -> ObjectFile:
        record, source = self._objects[path]
        command = (record.tool, *record.arguments)
        return ObjectFile(target, self._empty.file_name(source), Path(path), command, Path(record.cwd))

    def _note_compiler(self, record: RecordedCommand) -> None:
        command = CompilerCommand(record.arguments, record.cwd)
        if command.links and command.output:
            kind: TargetKind = "executable"
            if command.is_shared:
                kind = "shared"
            elif "-r" in command.words:
                kind = "objects"
            inputs = [*map(self._known, command.inputs), *self._libraries(command)]
            self._steps[command.output] = LinkStep(record, kind, inputs, command.sources)
        elif command.cuda_host and command.output:
            self._cuda_objects[command.output] = _cuda_name(command.cuda_host)
        elif command.makes_code:
            for file in command.sources:
                self._objects[command.output or absolute(f"{Path(file).stem}.o", record.cwd)] = (record, file)

    def _note_archive(self, record: RecordedCommand) -> None:
        words = [each for each in record.arguments if not each.startswith("--")]
        files = [absolute(each, record.cwd) for each in words[1:] if not each.startswith("-")]
        if files and re.search("[rq]", words[0]):
            earlier = self._steps[files[0]].inputs if files[0] in self._steps else []
            members = [*dict.fromkeys([*earlier, *map(self._known, files[1:])])]
            self._steps[files[0]] = LinkStep(record, "static", members, [])

    def _known(self, path: str) -> str:
        """A library may be named by a link, and libtool unpacks objects from an archive elsewhere."""
        if path in self._steps or path in self._objects:
            return path
        if (real := os.path.realpath(path)) in self._steps or real in self._objects:
            return real
        name = os.sep + re.sub(r"^lt\d+-", "", os.path.basename(path))
        moved = [each for each in self._objects if each.endswith(name)] if path.endswith(".o") else []
        return moved[-1] if moved else path

    def _libraries(self, command: CompilerCommand) -> Iterator[str]:
        for name in command.libraries:
            files = [name[1:]] if name[:1] == ":" else [f"lib{name}{end}" for end in (".so", ".dll", ".a")]
            paths = (self._known(os.path.join(folder, file)) for folder in command.folders for file in files)
            yield from [path for path in paths if path in self._steps][:1]

    def _with_inputs(self, paths: Iterable[str]) -> set[str]:
        """An archive counts even if the build has since removed it."""
        found: set[str] = set()
        pending = list(paths)
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                pending += [each for each in self._steps[path].inputs if each in self._steps]
        return found

    def _compiles(self, step: LinkStep) -> list[tuple[RecordedCommand, str]]:
        objects = [self._objects[each] for each in step.inputs if each in self._objects]
        return [*objects, *((step.record, file) for file in step.sources)]

    def _name(self, path: str) -> str:
        """A temporary folder's name would differ in each build."""
        build = self._empty.build
        return (
            Path(path).relative_to(build).as_posix() if Path(path).is_relative_to(build) else Path(path).name
        )

    def _target(self, path: str) -> Target:
        step = self._steps[path]
        compiles = tuple(
            CompileGroup(
                (self._empty.file_name(file),),
                tuple(record.arguments),
                tuple(CompilerCommand(record.arguments, record.cwd).includes),
            )
            for record, file in self._compiles(step)
        )
        links = frozenset(self._name(each) for each in step.inputs if each in self._steps and each != path)
        arguments = tuple(step.record.arguments) if step.kind != "static" else ()
        cuda = tuple(self._cuda_objects[each] for each in step.inputs if each in self._cuda_objects)
        output = self._places.get(path)
        return Target(self._name(path), step.kind, output, links, compiles, arguments, cuda_sources=cuda)


def _cuda_name(host_file: str) -> str:
    """nvcc's temporary name holds only the stem of the CUDA file's."""
    stem = os.path.basename(host_file).removesuffix(CUDA_HOST_SUFFIX)
    return re.sub(r"^tmpxft_\w+-\d+_|\.compute_\w+$", "", stem) + ".cu"
