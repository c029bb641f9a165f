"""A project, opened for building: what every profile's build shares."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from trimtab.base.config.load import Config
from trimtab.base.device.base import Device
from trimtab.base.device.choose import device_for
from trimtab.base.errors import BuildError, InputError, ToolMissingError, some_of
from trimtab.base.model.builds import Stage
from trimtab.base.model.graph import Scope
from trimtab.base.model.platform import Platform
from trimtab.base.model.profile import BASELINE, Flags, Profile
from trimtab.base.model.progress import Progress
from trimtab.base.model.workload import Workload
from trimtab.base.process.supervise import child_seconds
from trimtab.base.store.copies import SourceCopy
from trimtab.base.store.files import digest
from trimtab.base.store.places import default_workdir
from trimtab.base.store.sources import scan_sources
from trimtab.base.store.workdir import Workdir, open_workdir
from trimtab.build.flags import FlagResolver, baseline_flags
from trimtab.build.targets import find_scope, named_targets, targets_to_build
from trimtab.build.tools import choose_compilers, tools_key
from trimtab.build.tree import Tree
from trimtab.systems.builder import BuildContext, BuildRequest, SourceWriteError
from trimtab.systems.registry import builder_for
from trimtab.toolchain.base import Toolchain, combine, path_flags
from trimtab.toolchain.compiler import Style, identify
from trimtab.toolchain.families import toolchain_for


class BuildMode(NamedTuple):
    portable: bool = False  # no folder's path goes into the files, so their size is the same anywhere
    incremental: bool = False  # a change of code keeps the objects that it doesn't touch
    has_baseline: bool = True  # False where that word would be taken for a base revision or a baseline app
    builds: bool = True  # False where the baseline is only to be configured


AS_RELEASED = BuildMode()
REPRODUCIBLE = BuildMode(portable=True, has_baseline=False)
CONFIGURE_ONLY = BuildMode(has_baseline=False, builds=False)


class Project:
    def __init__(
        self, config: Config, workdir: Workdir, device: Device, progress: Progress, mode: BuildMode
    ) -> None:
        self.opened_at, self.child_seconds_before = time.perf_counter(), child_seconds()
        self.config = config
        self.workdir = workdir
        self.progress = progress
        self.warnings: list[str] = []
        table = config.project
        self.device = device
        self.sources = scan_sources(config.source, workdir)
        self.builder = builder_for(BuildContext(config, self.sources, workdir, device))
        self._compilers = choose_compilers(config, self.builder.system)
        self._mode = mode._replace(incremental=mode.incremental and self.builder.has_graph_before_build)
        self._tools = tools_key(config, self.builder)
        self._inputs = digest(
            self.sources.full_digest if mode.incremental else self.builder.inputs(), self._tools
        )
        known_to_write = workdir.stages.load("writes-source", self._writes_key, bool)
        self._copy_source = bool(known_to_write) if table.copy_source is None else table.copy_source
        self.early_build: Stage | None = None  # the baseline's, if opening the project took one
        self.baseline = self._open_baseline()

    @property
    def _writes_key(self) -> str:
        """Finding out again for each revision would empty the build folder each time."""
        return self._tools if self._mode.incremental else self._inputs

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.progress.warn(message)

    def tree(self, name: str) -> Tree:
        return Tree(self.workdir.profile(name), self.builder)

    def bind(self, workload: Workload, tree: Tree) -> Workload:
        bound = workload.bound(tree.build, self.config.source)
        program, *arguments = bound.argv
        if not os.path.exists(program) and os.path.isfile(f"{program}.exe"):  # one config serves both systems
            program += ".exe"
        env = self.builder.workload_environment(tree.build) | bound.env
        return replace(bound, argv=(program, *arguments), env=env)

    def require_device(self, purpose: str) -> None:
        platform = self.toolchain.compiler.platform
        if not self.device.can_run(platform):
            example = (
                "wine"
                if platform.system == "windows"
                else f"qemu-{platform.processor} -L /usr/{platform.triple}"
            )
            raise InputError(
                f"{purpose} must run programs for {platform.triple}, which this machine can't.",
                f'Say how under [runner]: prefix = "{example}", say.',
            )

    @cached_property
    def toolchain(self) -> Toolchain:
        graph = self.baseline.graph
        compilers = graph.compilers
        if not compilers:
            raise InputError(
                "The project compiles no C, C++ or Rust.", "trimtab's profiles are for those languages."
            )
        scoped = [graph.targets[name] for name in self.baseline.scope.inside]
        compiled = next((group.arguments for target in scoped for group in target.compiles), ())
        linked = next((target.link_arguments for target in scoped if target.is_linked), ())
        toolchain = toolchain_for(compilers[0], [*graph.platform_flags, *compiled, *linked])
        for other in map(identify, compilers[1:]):
            if other.title != toolchain.compiler.title:
                raise InputError(
                    f"The project compiles C with {toolchain.compiler.title} and C++ with {other.title}.",
                    "LTO and PGO need one compiler for both: set 'compiler' under [project].",
                )
        return toolchain

    @cached_property
    def resolver(self) -> FlagResolver:
        return FlagResolver(self.config, self.toolchain, self.baseline, self.workdir, self.device)

    def configure(self, tree: Tree, profile: Profile, flags: Flags) -> bool:
        """Returns True if the tree was already configured so."""
        options = (*self.config.project.configure, *profile.configure)
        source = self.config.source
        if self._copy_source and not self.builder.copies_source:
            # Profiles with other options may write other files there.
            folder = self.workdir.source_copy(digest(options)[:12])
            SourceCopy(self.sources, source := folder / source.name, folder).update()
        guard = self.config.project.copy_source is None and not self._copy_source
        guess = Scope() if profile.name == BASELINE else self.baseline.scope
        if profile.exclude and not self.builder.has_graph_before_build:
            guess = find_scope(self.config, profile, self.baseline.graph)
        portable, incremental = self._mode.portable, self._mode.incremental
        flags = combine(flags, path_flags(self._style, source, tree.build)) if portable else flags
        request = BuildRequest(source, tree.build, options, *self._compilers, flags, guess, guard, portable)
        request = replace(
            request,
            cross=self._cross,
            goals=() if self.builder.has_graph_before_build else named_targets(self.config),
        )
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
        return tree.compile(targets_to_build(self.config, tree), stage)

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
            lead = "The baseline failed. " if self._mode.has_baseline else ""
            raise BuildError(lead + error.message, hint, error.log) from None

    def _open_baseline(self) -> Tree:
        """The baseline's few flags depend on the compiler, which only a configured build knows for sure."""
        named = None
        with suppress(ToolMissingError):  # its build will say what is wrong with it
            named = identify(self._compilers[0]) if self._compilers[0] else None
        self._cross: Platform | None = None if not named or named.platform.runs_here else named.platform
        key = digest(self._tools, self._compilers, self.config.project.configure)
        guess: Style = "rust" if self.builder.system == "cargo" else named.style if named else "elf"
        self._style: Style = (self.workdir.stages.load("style", key, tuple[Style]) or (guess,))[0]
        self.baseline = self._configure_baseline()
        if self.baseline.graph.compilers:
            if self.toolchain.compiler.style != self._style:
                self._style = self.toolchain.compiler.style
                self.workdir.stages.save("style", key, [self._style])
                self.baseline = self._configure_baseline()
            self.device.use_libraries(self.toolchain.library_folders())
        return self.baseline

    def _configure_baseline(self) -> Tree:
        tree, profile = self.tree(BASELINE), self.config.profiles[BASELINE]
        flags, self.early_build = baseline_flags(self.config, self._style), None
        with self.baseline_errors():
            with self.progress.step(f"{BASELINE}: configure") as step:
                try:
                    step.outcome = "cached" if self.configure(tree, profile, flags) else ""
                except SourceWriteError:
                    if self._copy_source:
                        raise
                    self._copy_source = True
                    self.workdir.stages.save("writes-source", self._writes_key, True)
                    self.configure(tree, profile, flags)
                if self._copy_source:
                    step.outcome = "in a copy of the source"
            # Its targets and its compiler are known only once it is built.
            if not self.builder.has_graph_before_build and self._mode.builds:
                with (
                    self.progress.step(f"{BASELINE}: build") as step,
                    self.watching_source("the build scripts"),
                ):
                    self.early_build = self.compile(tree, "build")
                    step.outcome = "cached" if self.early_build.cached else ""
        return tree


@contextmanager
def open_project(
    config: Config,
    workdir: Path | None,
    progress: Progress,
    *,
    fresh: bool = False,
    mode: BuildMode = AS_RELEASED,
) -> Iterator[Project]:
    with (
        open_workdir(workdir or default_workdir(config.folder)) as opened,
        closing(
            device_for(
                config.device,
                config.folder,
                [*dict.fromkeys([opened.root, opened.safe_path, config.source, config.folder])],
            )
        ) as device,
    ):
        if fresh:
            opened.forget_stages()
        yield Project(config, opened, device, progress, mode)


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
