"""A project, opened for building: what every profile's build shares."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from trimtab.builders.base import BuildRequest, SourceWriteError
from trimtab.builders.detect import builder_for
from trimtab.config.load import Config
from trimtab.errors import BuildError, InputError, ToolMissingError, did_you_mean, some_of
from trimtab.model.graph import BuildGraph, Scope
from trimtab.model.profile import BASELINE, Flags, Profile
from trimtab.model.progress import Progress
from trimtab.model.workload import Workload
from trimtab.pipeline.tree import Tree
from trimtab.process.machine import cores
from trimtab.process.supervise import child_seconds
from trimtab.store.files import digest
from trimtab.store.sources import scan_sources, sync_copy
from trimtab.store.workdir import Workdir, open_workdir
from trimtab.toolchain.arguments import settings, strips_symbols
from trimtab.toolchain.base import Habits, Linker, PgoStage, Toolchain, combine, symbol_flags
from trimtab.toolchain.compiler import (
    compiler_stamp,
    find_compilers,
    first_found,
    identify,
    stamp,
    versions_on_path,
)
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.probe import bare, working_linker

_BUILD_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ASMFLAGS", "CUDAFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"),
)


class Project:
    def __init__(self, config: Config, workdir: Workdir, progress: Progress) -> None:
        self.opened_at, self.child_seconds_before = time.perf_counter(), child_seconds()
        self.config = config
        self.workdir = workdir
        self.progress = progress
        self.warnings: list[str] = []
        table = config.project
        self.builder = builder_for(table.system, config.source, config.folder, table.jobs or cores())
        self.sources = scan_sources(config.source, workdir)
        self._compilers = _choose_compilers(config)
        self._symbols = symbol_flags(table.debug_info and table.strip)
        self._inputs = digest(
            self.sources.code_digest,
            self.builder.versions(),
            table.targets,
            {
                name: value
                for name, value in os.environ.items()
                if name in _BUILD_VARIABLES or name.startswith("CMAKE_")
            },
            [stamp(first_found([name])) for name in ("cc", "c++", "ld")],
        )
        known_to_write = workdir.stages.load("writes-source", self._inputs, bool)
        self._copy_source = bool(known_to_write) if table.copy_source is None else table.copy_source
        for warning in config.warnings:
            self.warn(warning)
        self.baseline = self._configure_baseline()

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.progress.warn(message)

    def tree(self, name: str) -> Tree:
        return Tree(self.workdir.profile(name), self.builder)

    def bind(self, workload: Workload, tree: Tree) -> Workload:
        return workload.bound(tree.build, self.config.source)

    @cached_property
    def toolchain(self) -> Toolchain:
        compilers = self.baseline.graph.compilers
        if not compilers:
            raise InputError(
                "The project compiles no C or C++.", "trimtab's profiles are for C and C++ code."
            )
        toolchain = toolchain_for(compilers[0])
        for other in map(identify, compilers[1:]):
            if other.title != toolchain.compiler.title:
                raise InputError(
                    f"The project compiles C with {toolchain.compiler.title} and C++ with {other.title}.",
                    "LTO and PGO need one compiler for both: set 'compiler' under [project].",
                )
        return toolchain

    def flags(self, profile: Profile, stage: PgoStage = None) -> Flags:
        if profile.name == BASELINE:
            return self._symbols
        return combine(
            self._symbols, self.toolchain.flags(profile, self._habits, self.linker(profile), stage)
        )

    def linker(self, profile: Profile) -> Linker:
        """Raises ToolMissingError if the toolchain can't build the profile. Only a success is remembered."""
        tools = [stamp(tool.path) for tool in self.toolchain.companions().values()]
        name = f"probe-{digest(bare(profile))[:12]}"
        key = digest(self._compiler_stamp, tools, self._habits.linker, self._habits.ships_archives)
        found = self.workdir.stages.load(name, key, tuple[Linker])
        if found is None:
            found = (working_linker(self.toolchain, profile, self._habits, self.workdir.scratch("probe")),)
            self.workdir.stages.save(name, key, found)
        return found[0]

    def configure(self, tree: Tree, profile: Profile, flags: Flags) -> bool:
        """Returns True if the tree was already configured so."""
        options = (*self.config.project.configure, *profile.configure)
        source = self.config.source
        if self._copy_source:  # profiles with other options may write other files there
            source = sync_copy(self.sources, self.workdir.source_copy(digest(options)[:12]))
        guard = self.config.project.copy_source is None and not self._copy_source
        guess = Scope() if profile.name == BASELINE else self.baseline.scope
        request = BuildRequest(source, tree.build, options, *self._compilers, flags, guess, guard)
        try:
            cached = tree.configure(request, self._inputs, self._find_scope)
        except SourceWriteError as error:
            raise SourceWriteError(
                error.message, "Set copy_source = true under [project].", error.log
            ) from None
        inside = (path for path in tree.graph.generated if not path.is_relative_to(self.workdir.root))
        if guard and any(path.is_relative_to(source) and not path.exists() for path in inside):
            raise SourceWriteError(
                "Its build generates files in the source tree.", "Set copy_source = true under [project]."
            )
        return cached

    @contextmanager
    def watching_source(self, doer: str) -> Iterator[None]:
        """For writes that could not be foreseen, such as those of a script that the build runs."""
        before = scan_sources(self.config.source, self.workdir)
        yield
        if changed := scan_sources(self.config.source, self.workdir).changes_since(before):
            self.warn(
                f"The source tree changed while {doer} ran: {some_of(changed)}. "
                "If that was their doing, set copy_source = true under [project]."
            )

    @contextmanager
    def baseline_errors(self) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            hint = error.hint or "Check that the project builds by hand with the options in 'configure'."
            if self._copy_source:
                hint += " It was built from a copy of the source; copy_source = false builds it in place."
            raise BuildError(f"The baseline failed. {error.message}", hint, error.log) from None

    def _configure_baseline(self) -> Tree:
        tree, profile = self.tree(BASELINE), self.config.profiles[BASELINE]
        with self.baseline_errors(), self.progress.step(f"{BASELINE}: configure") as step:
            if not self._copy_source:
                with suppress(SourceWriteError):
                    step.outcome = "cached" if self.configure(tree, profile, self._symbols) else ""
                    return tree
                self._copy_source = True
                self.workdir.stages.save("writes-source", self._inputs, True)
            self.configure(tree, profile, self._symbols)
            step.outcome = "in a copy of the source"
        return tree

    def _find_scope(self, graph: BuildGraph) -> Scope:
        table = self.config.project
        named = {"targets": table.targets, "scope": table.scope, "tests.targets": self.config.tests.targets}
        for key, names in named.items():
            for name in names:
                if name not in graph.targets and name != "all":
                    outputs = {each.output.name: each.name for each in graph.targets.values() if each.output}
                    hint = (
                        f"That file is built by '{outputs[name]}'."
                        if name in outputs
                        else did_you_mean(name, graph.targets)
                    )
                    raise InputError(f"The project has no target '{name}', which '{key}' names.", hint)
        roots = table.scope or self.targets
        return graph.scope(roots if roots and "all" not in roots else graph.targets)

    @property
    def targets(self) -> tuple[str, ...]:
        """What to build. None at all stands for the project's default."""
        return () if "all" in self.config.project.targets else self.config.project.targets

    @cached_property
    def _compiler_stamp(self) -> str:
        return compiler_stamp(self.toolchain.compiler.path)

    @cached_property
    def _habits(self) -> Habits:
        graph, table = self.baseline.graph, self.config.project
        scoped = [graph.targets[name] for name in self.baseline.scope.inside]
        links = [
            word
            for name in (*self.baseline.scope.outside_linkers, *self.baseline.scope.inside)
            for word in graph.targets[name].link_arguments
        ]
        words = {word for target in scoped for group in target.compiles for word in group.arguments}
        shipped = table.artifacts or [str(graph.targets[name].output) for name in self.targets]
        return Habits(
            linker=settings(links).get("linker", "").removeprefix("-fuse-ld=") or None,
            strips=strips_symbols(links),
            macros=frozenset(word[2:].split("=")[0] for word in words if word.startswith("-D")),
            ships_archives=any(name.endswith(".a") for name in shipped),
        )


@contextmanager
def open_project(
    config: Config, workdir: Path | None, progress: Progress, *, fresh: bool = False
) -> Iterator[Project]:
    with open_workdir(workdir or config.folder / ".trimtab") as opened:
        if fresh:
            opened.forget_stages()
        yield Project(config, opened, progress)


def _choose_compilers(config: Config) -> tuple[Path | None, Path | None]:
    """With no compiler named, the project's build picks its own."""
    if config.project.compiler:
        return find_compilers(config.project.compiler)
    named = "CC" in os.environ or any(
        "COMPILER" in each or "TOOLCHAIN" in each for each in config.project.configure
    )
    if not (named or first_found(["cc", "gcc", "clang", *versions_on_path("clang")])):
        raise ToolMissingError("No C compiler was found.", "Install one: apt install g++")
    return None, None
