"""The builds of one site that several parts share. Each is made when a part first needs it."""

import os
import platform
import shlex
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Self, TypeVar

from trimtab.base.config.footprint import CellPlan
from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.history import Setting
from trimtab.base.model.progress import Prefixed, Progress
from trimtab.base.model.workload import Benchmark, Script
from trimtab.base.process.machine import describe_machine
from trimtab.base.process.redact import redact
from trimtab.build.build import Built, build_or_raise
from trimtab.build.project import REPRODUCIBLE, Project, open_project
from trimtab.toolchain.programs import version_of, which
from trimtab.workflows.footprint.cell import cell_config
from trimtab.workflows.history.measure.checkout import Checkout
from trimtab.workflows.history.measure.parts import Part

_FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")

_Runs = TypeVar("_Runs", Benchmark, Script)


class BuildCache:
    def __init__(self, site: Checkout, part: Part, progress: Progress) -> None:
        self.site, self.progress = site, progress
        self.config = (
            cell_config(site.config, part.subject) if isinstance(part.subject, CellPlan) else site.config
        )
        self._folder = site.work / part.folder
        self._stack = ExitStack()
        self._project: Project | BuildError | InputError | None = None
        self._builds: dict[str, Built | BuildError | InputError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def project(self) -> Project:
        if self._project is None:
            mode = REPRODUCIBLE._replace(incremental=self.site.incremental)
            try:
                self._project = self._stack.enter_context(
                    open_project(self.config, self._folder, self.progress, mode=mode)
                )
            except (BuildError, InputError) as error:
                self._project = error
        if isinstance(self._project, Exception):
            raise self._project
        return self._project

    def built(self, profile: str) -> Built:
        if profile not in self._builds:
            try:
                self._builds[profile] = build_or_raise(self.project, self.config.profiles[profile])
            except (BuildError, InputError) as error:
                self._builds[profile] = error
        if isinstance(found := self._builds[profile], Exception):
            raise found
        return found

    def here(self, subject: _Runs) -> _Runs:
        """Parts are planned from the user's config, and must not run in the user's folder."""
        return replace(subject, workload=replace(subject.workload, cwd=self.config.folder))

    def setting(self, part: Part) -> Setting:
        machine, words = describe_machine(), []
        system = machine.system.partition(", kernel")[0]
        if isinstance(part.subject, Benchmark | Script):
            workload = part.subject.workload
            words += [*(f"{name}={value}" for name, value in workload.env.items()), *workload.words]
            words += [f"({part.subject.metric} time)"] if isinstance(part.subject, Benchmark) else []
        described = f"{machine.processor}, {machine.cores} cores, {system}"
        if not part.profile:
            return Setting(options=_options(words), machine=described)
        profile, compiles = self.config.profiles[part.profile], self.built(part.profile).build.scoped_compiles
        words += [f"{name}={os.environ[name]}" for name in _FLAG_VARIABLES if os.environ.get(name)]
        words += [
            *self.config.project.configure,
            *profile.configure,
            *profile.defines,
            *profile.cflags,
            *profile.ldflags,
        ]
        words += [
            f"{name}={value}" for name, value in sorted(profile.knobs.items()) if name in profile.own_knobs
        ]
        words += [] if self.config.project.strip else ["strip=false"]
        is_native = any(word.endswith("=native") for group in compiles for word in group.arguments)
        target = machine.processor if is_native else platform.machine()
        compiler = self.project.toolchain_for(profile).compiler.title
        return Setting(f"{compiler}{self._linker}, {system}, {target}", _options(words), described)

    @cached_property
    def _linker(self) -> str:
        linker = which("ld")
        return f", ld {version_of(linker)}" if linker else ""


class BuildCaches:
    """A site's, each opened once."""

    def __init__(self, site: Checkout, progress: Progress) -> None:
        self._site, self._progress = site, progress
        self._stack = ExitStack()
        self._opened: dict[str, BuildCache] = {}

    def for_part(self, part: Part) -> BuildCache:
        if part.folder not in self._opened:
            cell, progress = part.subject, self._progress
            builds = BuildCache(
                self._site, part, Prefixed(progress, cell.variant) if isinstance(cell, CellPlan) else progress
            )
            self._opened[part.folder] = self._stack.enter_context(builds)
        return self._opened[part.folder]

    def close(self) -> None:
        self._stack.close()


def _options(words: list[str]) -> str:
    """The store is shared, and a token that is renewed is no change of options."""
    return shlex.join(map(redact, words))
