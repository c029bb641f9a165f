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
from trimtab.base.config.targets import goals
from trimtab.base.device.base import Device
from trimtab.base.device.choose import device_for
from trimtab.base.errors import BuildError, InputError, ToolMissingError, some_of
from trimtab.base.model.builds import Stage
from trimtab.base.model.graph import Scope
from trimtab.base.model.platform import Platform
from trimtab.base.model.profile import BASELINE, Flags, Profile
from trimtab.base.model.progress import Progress, Within
from trimtab.base.model.workload import Workload
from trimtab.base.process.supervise import child_seconds
from trimtab.base.store.copies import SourceCopy
from trimtab.base.store.files import digest
from trimtab.base.store.places import default_workdir
from trimtab.base.store.sources import scan_sources
from trimtab.base.store.workdir import Workdir, open_workdir
from trimtab.build.compile import CompileStage
from trimtab.build.flags import FlagResolver, baseline_flags
from trimtab.build.folder import Build, BuildFolder
from trimtab.build.inputs import InputChecker
from trimtab.build.journal import Journal
from trimtab.build.targets import find_scope, targets_to_build
from trimtab.build.tools import choose_compilers, named_compilers, tools_key
from trimtab.systems.builder import BuildContext, BuildRequest, SourceWriteError
from trimtab.systems.registry import system_of
from trimtab.toolchain.base import Toolchain, path_flags
from trimtab.toolchain.compiler import Style, identify
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.tracer import Tracer


class BuildMode(NamedTuple):
    portable: bool = False  # no folder's path goes into the files, so their size is the same anywhere
    incremental: bool = False  # a change of code keeps the objects that it doesn't touch
    has_baseline: bool = True  # False where that word would be taken for a base revision or a baseline app
    builds: bool = True  # False where the baseline is only to be configured


AS_RELEASED = BuildMode()
REPRODUCIBLE = BuildMode(portable=True, has_baseline=False)
CONFIGURE_ONLY = BuildMode(has_baseline=False, builds=False)


class Project:
    baseline: Build

    def __init__(
        self,
        config: Config,
        workdir: Workdir,
        device: Device,
        progress: Progress,
        mode: BuildMode,
        fresh: bool,
    ) -> None:
        self.opened_at, self.child_seconds_before = time.perf_counter(), child_seconds()
        self.config = config
        self.workdir = workdir
        self.progress = progress
        self.warnings: list[str] = []
        table = config.project
        self.device = device
        self.sources = scan_sources(config.source, workdir)
        self.builder = system_of(config).builder(BuildContext(config, self.sources, workdir, device))
        self._compilers = choose_compilers(config, self.builder)
        self._mode = mode._replace(incremental=mode.incremental and self.builder.has_graph_before_build)
        self._tools = tools_key(config, self.builder)
        self.probes = ProbeCache(fresh)
        self.tracer = Tracer(workdir, self.probes)
        self.inputs = InputChecker(self.sources, workdir, config.folder / config.path.name)
        known_to_write = workdir.stages.load("writes-source", self._writes_key, bool)
        self._copy_source = bool(known_to_write) if table.copy_source is None else table.copy_source
        self._early_build: Stage | None = None  # the baseline's, if opening the project took one
        self._resolvers: dict[str, FlagResolver] = {}  # for the compilers that profiles name
        self.tests_need_default_targets = False  # the programs that they name turned out not to be enough
        self._open_baseline()

    @property
    def _writes_key(self) -> str:
        """Finding out again for each revision would empty the build folder each time."""
        return self._tools if self._mode.incremental else digest(self._tools, self.sources.code_digest)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.progress.warn(message)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Within one step, such as a trial, the stages are only details."""
        outer, self.progress = self.progress, Within(self.progress)
        try:
            yield
        finally:
            self.progress = outer

    def folder(self, name: str) -> BuildFolder:
        return BuildFolder(self.workdir.profile(name))

    def journal(self, place: BuildFolder) -> Journal:
        return Journal(BuildFolder(place.folder), self.inputs, self.tracer)

    def bind(self, workload: Workload, build: BuildFolder) -> Workload:
        def with_suffix(argv: tuple[str, ...]) -> tuple[str, ...]:
            """One config serves both systems."""
            is_windows = not os.path.exists(argv[0]) and os.path.isfile(f"{argv[0]}.exe")
            return (argv[0] + ".exe" * is_windows, *argv[1:])

        bound = workload.bound(build.path, self.config.source).with_commands(with_suffix)
        return replace(bound, env=self.builder.workload_environment(build.path) | bound.env)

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
        """The baseline's."""
        compilers = self.baseline.graph.compilers
        if not compilers:
            raise InputError(
                "The project compiles no C, C++ or Rust.", "trimtab's profiles are for those languages."
            )
        toolchain = self._toolchain_of(compilers[0])
        for other in map(identify, compilers[1:]):
            if other.title != toolchain.compiler.title:
                raise InputError(
                    f"The project compiles C with {toolchain.compiler.title} and C++ with {other.title}.",
                    "LTO and PGO need one compiler for both: set 'compiler' under [project].",
                )
        return toolchain

    @cached_property
    def resolver(self) -> FlagResolver:
        return FlagResolver(self.builder.context, self.toolchain, self.baseline, self.probes, self._tools)

    def resolver_for(self, profile: Profile) -> FlagResolver:
        if not (name := profile.compiler):
            return self.resolver
        if name not in self._resolvers:
            toolchain = self._toolchain_of(named_compilers(self.config, self.builder, name)[0])
            ours, theirs = toolchain.compiler, self.toolchain.compiler
            if (
                len({(each.style, each.platform.system, each.platform.processor) for each in (ours, theirs)})
                > 1
            ):
                raise ToolMissingError(
                    f"{name} builds for {ours.platform.triple}, not {theirs.platform.triple}.",
                    "Name a compiler for the same platform.",
                )
            context = self.builder.context
            self._resolvers[name] = FlagResolver(context, toolchain, self.baseline, self.probes, self._tools)
        return self._resolvers[name]

    def toolchain_for(self, profile: Profile) -> Toolchain:
        return self.resolver_for(profile).prober.toolchain if profile.compiler else self.toolchain

    def _toolchain_of(self, compiler: Path) -> Toolchain:
        graph = self.baseline.graph
        scoped = [graph.targets[name] for name in self.baseline.scope.inside]
        compiled = next((group.arguments for target in scoped for group in target.compiles), ())
        linked = next((target.link_arguments for target in scoped if target.is_linked), ())
        return toolchain_for(compiler, [*graph.platform_flags, *compiled, *linked])

    def compile(
        self, folder: str, profile: Profile, flags: Flags, stage: str = "build"
    ) -> tuple[Build, Stage]:
        job = self._compile_stage(folder, profile, flags)
        build = self._configure(job)[0]
        return job.compile(build, targets_to_build(self.config, build), stage)

    def compile_baseline(self) -> tuple[Build, Stage]:
        if self._early_build:
            self.baseline.hold({})
            return self.baseline, self._early_build
        with self.progress.step(f"{BASELINE}: build") as step:
            targets = targets_to_build(self.config, self.baseline)
            self.baseline, stage = self._baseline_stage().compile(self.baseline, targets, "build")
            step.outcome = "cached" if stage.cached else ""
        return self.baseline, stage

    def _baseline_stage(self) -> CompileStage:
        return self._compile_stage(
            BASELINE, self.config.profiles[BASELINE], baseline_flags(self.config, self._style)
        )

    def _compile_stage(self, name: str, profile: Profile, flags: Flags) -> CompileStage:
        config, place, foresees = self.config, self.folder(name), self.builder.has_graph_before_build
        options, source = (*config.project.configure, *profile.configure), config.source
        copy = self.builder.source_copy(place.path)
        if self._copy_source and not copy:
            # Profiles with other options may write other files there.
            folder = self.workdir.source_copy(digest(options)[:12])
            source = copy = folder / source.name
            SourceCopy(self.sources, copy, folder).update()
        guess = Scope() if name == BASELINE else self.baseline.scope
        if profile.sets_macros or profile.exclude:
            # A file that it excludes may come only with its own options.
            guess = find_scope(
                config, replace(profile, exclude=()) if foresees else profile, self.baseline.graph
            )
        named = named_compilers(config, self.builder, profile.compiler) if profile.compiler else None
        request = BuildRequest(
            source,
            place.path,
            options,
            *(named or self._compilers),
            flags + path_flags(self._style, source, place.path) if self._mode.portable else flags,
            guess,
            guard_source=config.project.copy_source is None and not self._copy_source,
            portable=self._mode.portable,
            cross=self._cross,
            goals=() if foresees else goals(config.project.targets),
        )
        # For rustc, LTO is a flag of the link that changes the objects too.
        tools = digest(self._tools, self.builder.settings(), profile.knobs.get("lto"), config.project.strip)
        incremental = self._mode.incremental and not profile.pgo  # new counts change every object
        scope_of = partial(find_scope, config, profile)
        return CompileStage(self.journal(place), self.builder, request, tools, scope_of, copy, incremental)

    def _configure(self, job: CompileStage) -> tuple[Build, bool]:
        try:
            build, cached = job.configure()
            if job.request.guard_source:
                _check_source_is_only_read(build, job.request.source)
        except SourceWriteError as error:
            raise SourceWriteError(
                error.message, "Set copy_source = true under [project].", error.log
            ) from None
        if not build.was_watched:
            self.warn(
                "An earlier build is reused, and trimtab could not watch all of its tools. "
                "If you have changed a file outside the source folder that they read, use --fresh."
            )
        return build, cached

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

    def _open_baseline(self) -> None:
        """The baseline's few flags depend on the compiler, which only a configured build knows for sure."""
        named = None
        with suppress(ToolMissingError):  # its build will say what is wrong with it
            named = identify(self._compilers[0]) if self._compilers[0] else None
        self._cross: Platform | None = None if not named or named.platform.runs_here else named.platform
        key = digest(self._tools, self._compilers, self.config.project.configure)
        guess: Style = "rust" if self.builder.compiles_rust else named.style if named else "elf"
        self._style: Style = (self.workdir.stages.load("style", key, tuple[Style]) or (guess,))[0]
        self._configure_baseline()
        if self.baseline.graph.compilers:
            if self.toolchain.compiler.style != self._style:
                self._style = self.toolchain.compiler.style
                self.workdir.stages.save("style", key, [self._style])
                self._configure_baseline()
            self.device.use_libraries(self.toolchain.library_folders())

    def _configure_baseline(self) -> None:
        self._early_build = None
        with self.baseline_errors():
            with self.progress.step(f"{BASELINE}: configure") as step:
                try:
                    self.baseline, cached = self._configure(self._baseline_stage())
                except SourceWriteError:
                    if self._copy_source:
                        raise
                    self._copy_source = True
                    self.workdir.stages.save("writes-source", self._writes_key, True)
                    self.baseline, cached = self._configure(self._baseline_stage())
                step.outcome = "cached" if cached else "in a copy of the source" * self._copy_source
            # Its targets and its compiler are known only once it is built.
            if not self.builder.has_graph_before_build and self._mode.builds:
                with self.watching_source("the build scripts"):
                    self._early_build = self.compile_baseline()[1]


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
        yield Project(config, opened, device, progress, mode, fresh)


def _check_source_is_only_read(build: Build, source: Path) -> None:
    for path in build.graph.generated:
        if path.is_relative_to(source) and not path.is_relative_to(build.folder) and not path.exists():
            raise SourceWriteError("Its build generates files in the source tree.")
    # A recursive glob finds the files of CMake's compiler checks, when the work folder is in the source tree.
    sources = (
        file for each in build.graph.targets.values() for group in each.compiles for file in group.sources
    )
    if any("/CompilerId" in file for file in sources):
        raise SourceWriteError("It takes the files in trimtab's work folder for its own sources.")
