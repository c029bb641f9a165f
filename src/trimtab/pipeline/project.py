"""A project, opened for building: what every profile's build shares."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from trimtab.builders.base import BuildRequest, SourceWriteError
from trimtab.builders.detect import builder_for
from trimtab.config.load import Config
from trimtab.errors import BuildError, InputError, ToolMissingError, some_of
from trimtab.model.builds import Stage
from trimtab.model.graph import Scope
from trimtab.model.profile import BASELINE, Flags, Profile
from trimtab.model.progress import Progress
from trimtab.model.workload import Workload
from trimtab.pipeline.flags import Outfitter, baseline_flags
from trimtab.pipeline.targets import find_scope, targets_to_build
from trimtab.pipeline.tree import Tree
from trimtab.process.machine import cores
from trimtab.process.supervise import child_seconds
from trimtab.store.files import digest
from trimtab.store.sources import scan_sources, sync_copy
from trimtab.store.workdir import Workdir, open_workdir
from trimtab.toolchain.base import Toolchain, combine, path_flags
from trimtab.toolchain.compiler import (
    find_compilers,
    first_found,
    identify,
    stamp,
    versions_on_path,
)
from trimtab.toolchain.families import toolchain_for

_BUILD_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ASMFLAGS", "CUDAFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"),
)


class Manner(NamedTuple):
    portable: bool = False  # no folder's path goes into the files, so their size is the same anywhere
    incremental: bool = False  # a change of code keeps the objects that it doesn't touch
    has_baseline: bool = True  # False where that word would be taken for a base revision or a baseline app


AS_RELEASED = Manner()
FOR_WEIGHING = Manner(portable=True, has_baseline=False)


class Project:
    def __init__(
        self, config: Config, workdir: Workdir, progress: Progress, manner: Manner = AS_RELEASED
    ) -> None:
        self.opened_at, self.child_seconds_before = time.perf_counter(), child_seconds()
        self.config = config
        self.workdir = workdir
        self.progress = progress
        self.warnings: list[str] = []
        table = config.project
        self.builder = builder_for(table.system, config.source, config.folder, table.jobs or cores())
        self.sources = scan_sources(config.source, workdir)
        self._compilers = _choose_compilers(config)
        self._manner = manner
        self._tools = digest(
            self.builder.versions(),
            {
                name: value
                for name, value in os.environ.items()
                if name in _BUILD_VARIABLES or name.startswith("CMAKE_")
            },
            [stamp(first_found([name])) for name in ("cc", "c++", "ld")],
        )
        self._inputs = digest(
            self.sources.full_digest if manner.incremental else self.sources.code_digest, self._tools
        )
        known_to_write = workdir.stages.load("writes-source", self._writes_key, bool)
        self._copy_source = bool(known_to_write) if table.copy_source is None else table.copy_source
        self.baseline = self._configure_baseline()

    @property
    def _writes_key(self) -> str:
        """Finding out again for each revision would empty the build folder each time."""
        return self._tools if self._manner.incremental else self._inputs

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

    @cached_property
    def outfitter(self) -> Outfitter:
        return Outfitter(self.config, self.toolchain, self.baseline, self.workdir)

    def configure(self, tree: Tree, profile: Profile, flags: Flags) -> bool:
        """Returns True if the tree was already configured so."""
        options = (*self.config.project.configure, *profile.configure)
        source = self.config.source
        if self._copy_source:  # profiles with other options may write other files there
            source = sync_copy(self.sources, self.workdir.source_copy(digest(options)[:12]))
        guard = self.config.project.copy_source is None and not self._copy_source
        guess = Scope() if profile.name == BASELINE else self.baseline.scope
        portable, incremental, _ = self._manner
        flags = combine(flags, path_flags(source, tree.build)) if portable else flags
        request = BuildRequest(source, tree.build, options, *self._compilers, flags, guess, guard, portable)
        tools = self._tools if incremental and not profile.pgo else None  # new counts change every object
        try:
            cached = tree.configure(request, self._inputs, partial(find_scope, self.config, profile), tools)
            if guard:
                _check_source_is_only_read(tree, source)
        except SourceWriteError as error:
            raise SourceWriteError(
                error.message, "Set copy_source = true under [project].", error.log
            ) from None
        return cached

    def compile(self, tree: Tree, stage: str) -> Stage:
        return tree.compile(targets_to_build(self.config, tree.graph, tree.build), stage)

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
            lead = "The baseline failed. " if self._manner.has_baseline else ""
            raise BuildError(lead + error.message, hint, error.log) from None

    def _configure_baseline(self) -> Tree:
        tree, profile = self.tree(BASELINE), self.config.profiles[BASELINE]
        with self.baseline_errors(), self.progress.step(f"{BASELINE}: configure") as step:
            if not self._copy_source:
                with suppress(SourceWriteError):
                    step.outcome = (
                        "cached" if self.configure(tree, profile, baseline_flags(self.config)) else ""
                    )
                    return tree
                self._copy_source = True
                self.workdir.stages.save("writes-source", self._writes_key, True)
            self.configure(tree, profile, baseline_flags(self.config))
            step.outcome = "in a copy of the source"
        return tree


@contextmanager
def open_project(
    config: Config,
    workdir: Path | None,
    progress: Progress,
    *,
    fresh: bool = False,
    manner: Manner = AS_RELEASED,
) -> Iterator[Project]:
    with open_workdir(workdir or config.folder / ".trimtab") as opened:
        if fresh:
            opened.forget_stages()
        yield Project(config, opened, progress, manner)


def _check_source_is_only_read(tree: Tree, source: Path) -> None:
    for path in tree.graph.generated:
        if path.is_relative_to(source) and not path.is_relative_to(tree.folder) and not path.exists():
            raise SourceWriteError("Its build generates files in the source tree.")
    # A recursive glob finds the files of CMake's compiler checks, when the work folder is in the source tree.
    sources = (
        file for each in tree.graph.targets.values() for group in each.compiles for file in group.sources
    )
    if any("/CompilerId" in file for file in sources):
        raise SourceWriteError("It takes the files in trimtab's work folder for its own sources.")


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
