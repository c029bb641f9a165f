"""What the builders share that learn of a build by watching it."""

import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import msgspec

from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.graph import BuildGraph, ObjectFile, Target
from trimtab.base.process.compiler_wrapper import CompilerCommand
from trimtab.base.process.run import NO_OUTER_MAKE, Environment, Finished, run
from trimtab.base.store.files import write_atomically
from trimtab.systems.builder import BUILD_ENVIRONMENT, Builder, BuildRequest, LinkCommand
from trimtab.systems.wrapped.command_log import CommandLog
from trimtab.systems.wrapped.copy import copy_sources
from trimtab.systems.wrapped.wrappers import CompilerWrappers, Tool, c_tools
from trimtab.toolchain.elf import is_linked

_VARIABLES = ("CC", "CXX")


class Setup(msgspec.Struct):
    """What `configure` leaves for the later steps."""

    source: str
    options: tuple[str, ...]
    goals: tuple[str, ...]
    variables: dict[str, str]  # the compilers, by the names of their wrappers
    is_cross: bool


class WrappedCompilerBuilder(Builder):
    has_goals: ClassVar[bool] = False  # it can be asked for some files, and links again what lacks its output

    @abstractmethod
    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        """The project's own configuring, if it has any."""

    @abstractmethod
    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished: ...

    def source_folder(self, build: Path) -> Path:
        """Where a builder that copies the source puts it."""
        return build

    def source_copy(self, build: Path) -> Path | None:
        return self.source_folder(build) if self.copies_source else None

    def own_names(self, build: Path, graph: BuildGraph) -> dict[str, set[str]]:
        """The build system's names for the files, which are named by their paths."""
        return {}

    def installed_files(self, build: Path, graph: BuildGraph) -> set[str]:
        """Where nothing says which they are, any that the build leaves may be one."""
        return {name for name, each in graph.targets.items() if each.output}

    def more_wrappers(self, request: BuildRequest) -> tuple[dict[str, Tool], dict[str, object]]:
        """Those for other tools than C's, and their part of the plan."""
        return {}, {}

    def configure(self, request: BuildRequest, log: Path) -> float:
        if request.c_compiler and "clang-cl" in request.c_compiler.name:
            raise InputError("trimtab drives clang-cl through CMake alone.", "Use MinGW's GCC or Clang.")
        source = self.source_folder(request.build) if self.copies_source else request.source
        named: list[Path] = []
        options = tuple(_by_name(each, named) for each in request.options)
        given = [_by_name(f"{name}={os.environ[name]}", named) for name in _VARIABLES if os.environ.get(name)]
        own = BuildRequest(request.source, request.build) if self.compiles_rust else request
        chosen = zip(_VARIABLES, (own.c_compiler, own.cxx_compiler), strict=True)
        variables = dict(each.split("=", 1) for each in given) | {
            name: path.name for name, path in chosen if path
        }
        setup = Setup(str(source), options, request.goals, variables, bool(request.cross))
        shims = CompilerWrappers(request.build)
        tools, plan = self.more_wrappers(request)
        tools |= c_tools(own, named, strips=self.context.config.project.strip)
        shims.install(tools, _plan(own, source) | plan)
        write_atomically(shims.home / "setup.json", msgspec.json.encode(setup))
        request.build.mkdir(parents=True, exist_ok=True)
        self._update_copy(request.build)
        with shims.passive():
            return self.prepare(request, setup, log)

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        """Only the main build is recorded, so that building the tests doesn't change the scope."""
        if keep_going:
            return self.build(build, targets, log, keep_going=True)
        shims = CompilerWrappers(build)
        done = shims.home / "done"
        if not self._update_copy(build) and self.copies_source and done.exists():
            return Finished(0, 0.0, "")
        done.unlink(missing_ok=True)
        with shims.recording():
            result = self.build(build, targets, log, keep_going=False)
        if result.ok:
            done.touch()
        return result

    def graph(self, build: Path) -> BuildGraph:
        graph = self.command_log(build).graph()
        if not graph.compilers:
            raise BuildError(
                "Its build made no program or library with a compiler that trimtab could see.",
                "trimtab sees compilers that are found on PATH. If the project names one by its path, "
                "have 'configure' name it without: CC=gcc, say.",
            )
        installed = self.installed_files(build, graph)
        files = {
            name: replace(each, wrapper=_libtool_wrapper(each), installed=name in installed)
            for name, each in graph.targets.items()
        }
        names = _short_names(files.values()) | self.own_names(build, graph)
        # A goal that is no file, such as `linux`, stands for all that it built.
        phony = {goal: set(files) for goal in self.setup(build).goals if self.has_goals}
        others = {
            name: Target(name, "other", None, frozenset(each), (), ())
            for name, each in (phony | names).items()
        }
        return replace(graph, targets=others | files)

    def link_command(self, build: Path, target: Target) -> LinkCommand:
        step = self.command_log(build).step_of(target)
        return LinkCommand((step.record.tool, *step.record.arguments), Path(step.record.cwd))

    def object_files(self, build: Path, graph: BuildGraph) -> list[ObjectFile]:
        return self.command_log(build).object_files() if self.has_goals else []

    def compile_commands(self, build: Path) -> dict[str, list[str]]:
        records = (each for each in CompilerWrappers(build).records() if each.role == "compiler")
        found = ((CompilerCommand(each.arguments, each.cwd).object, each.arguments) for each in records)
        return {path: arguments for path, arguments in found if path}

    def test_environment(self, build: Path) -> dict[str, str]:
        """A test target may compile and link its own programs."""
        return {**self.setup(build).variables, "PATH": CompilerWrappers(build).path}

    def setup(self, build: Path) -> Setup:
        return msgspec.json.decode((CompilerWrappers(build).home / "setup.json").read_bytes(), type=Setup)

    def environment(self, build: Path) -> Environment:
        device = self.context.device.test_environment(build)
        return {
            **BUILD_ENVIRONMENT,
            **NO_OUTER_MAKE,
            **device,
            **WrappedCompilerBuilder.test_environment(self, build),
        }

    def run_step(self, title: str, command: Sequence[str | Path], build: Path, cwd: Path, log: Path) -> float:
        result = run(command, cwd=cwd, env=self.environment(build), log=log)
        if not result.ok:
            raise BuildError(f"{title} failed: {result.complaint}", log=log)
        return result.seconds

    def locate(self, build: Path, linked: Path) -> Path | None:
        """A build may link a file under one name, and then move it."""
        for path in (linked, linked.with_name(f"{linked.name}.exe")):
            if path.is_file() and path.is_relative_to(build):
                return path
        names = {linked.name, re.sub(r"\.(tmp|new|unstripped)$", "", linked.name)} - {"a.out", "conftest"}
        found = [path for name in names for path in _named(build, name) if is_linked(path)]
        return found[0] if len(found) == 1 else None

    def command_log(self, build: Path) -> CommandLog:
        source = Path(self.setup(build).source)
        return CommandLog(
            CompilerWrappers(build).records(), source, build, lambda path: self.locate(build, path)
        )

    def _update_copy(self, build: Path) -> bool:
        return self.copies_source and copy_sources(
            self.context.sources, self.source_folder(build), CompilerWrappers(build).home
        )


def _plan(request: BuildRequest, source: Path) -> dict[str, object]:
    """The baseline is built before any scope is known. Its flags, which change no code, go everywhere."""

    def paths(names: Iterable[str]) -> set[str]:
        return {os.path.normpath(source / name.replace("{build}", str(request.build))) for name in names}

    flags, scope = request.flags, request.scope
    return {
        "files": paths(scope.files) if scope.inside else None,
        "excluded": paths(scope.excluded),
        "linked": {os.path.basename(name) for name in scope.inside},
        "compile": list(flags.compile),
        "macros": list(flags.macros),
        "without_macros": paths([*scope.unrelated_files, *scope.excluded]),
        "link": list(flags.link),
        "program_link": list(flags.program_link),
        "outside_link": list(flags.outside_link),
        "excluded_compile": list(flags.excluded_compile),
        **(request.earlier.plan if request.earlier else {}),
    }


def _by_name(option: str, named: list[Path]) -> str:
    """CC=/some/gcc would pass the wrappers by, so it becomes CC=gcc, and that wrapper runs it."""
    name, _, value = option.partition("=")
    words = [value] if os.path.isfile(value) else shlex.split(value) if name in _VARIABLES else []
    if name not in _VARIABLES or not words or not os.path.isabs(words[0]):
        return option
    named.append(Path(words[0]))
    return f"{name}={shlex.join([named[-1].name, *words[1:]])}"


def _named(folder: Path, name: str) -> list[Path]:
    return [Path(parent, name) for parent, _, files in os.walk(folder) if name in files]


def _libtool_wrapper(target: Target) -> Path | None:
    if target.output and target.output.parent.name == ".libs":
        script = target.output.parent.with_name(target.output.name)
        return script if script.is_file() else None
    return None


def _short_names(targets: Iterable[Target]) -> dict[str, set[str]]:
    """`src/.libs/libz.so.1` is also `libz.so.1`, `libz.so`, `src/libz.la`, and so on."""
    names: dict[str, set[str]] = {}
    for target in targets:
        path = target.name.replace(".libs/", "")
        forms = {path, re.sub(r"\.exe$|(?<=\.so)[.\d]+$", "", path)}
        forms |= {re.sub(r"\.(a|so[.\d]*)$", ".la", path)} if path != target.name else set()
        for name in (*forms, *map(os.path.basename, forms)):
            names.setdefault(name, set()).add(target.name)
    return names
