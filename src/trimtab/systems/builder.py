"""What trimtab needs from a build system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from trimtab.base.config.load import Config
from trimtab.base.device.base import Device
from trimtab.base.errors import BuildError
from trimtab.base.model.graph import BuildGraph, ObjectFile, Scope, Target
from trimtab.base.model.platform import Platform
from trimtab.base.model.profile import Flags
from trimtab.base.process.machine import cores
from trimtab.base.process.run import UNTRANSLATED, Environment, Finished
from trimtab.base.store.sources import SourceTree
from trimtab.base.store.workdir import Workdir

# A compiler cache could serve objects from an older profile, and would hide what a build costs.
BUILD_ENVIRONMENT: Environment = {
    **UNTRANSLATED,
    "CCACHE_DISABLE": "1",
    "SCCACHE_RECACHE": "1",
    "BUILDCACHE_DISABLE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class SourceWriteError(BuildError):
    """The project's build would write into its source tree. Nothing has been written yet."""


@dataclass(frozen=True)
class BuildContext:
    """What all of a project's builds share."""

    config: Config
    sources: SourceTree
    workdir: Workdir
    device: Device

    @property
    def jobs(self) -> int:
        return self.config.project.jobs or cores()


class ReusableObject(NamedTuple):
    """The compiler wrapper copies it, if the command and the build's own files that it reads are the same."""

    file: str
    stamp: str
    words: list[str]
    read: list[tuple[str, str]]  # each in the new build, and in the earlier one


@dataclass(frozen=True)
class EarlierObjects:
    build: Path
    objects: dict[str, ReusableObject]  # by their paths in the new build

    @property
    def plan(self) -> dict[str, object]:
        return {"reuse": {path: tuple(each) for path, each in self.objects.items()}}


@dataclass(frozen=True)
class BuildRequest:
    source: Path
    build: Path
    options: tuple[str, ...] = ()
    c_compiler: Path | None = None
    cxx_compiler: Path | None = None
    flags: Flags = field(default_factory=Flags)
    scope: Scope = field(default_factory=Scope)
    guard_source: bool = True  # raise SourceWriteError rather than let the project write there
    portable: bool = False  # programs find the build's libraries by relative paths
    cross: Platform | None = None  # set if the compilers are for another platform
    goals: tuple[str, ...] = ()  # for a builder that doesn't foresee: what `compile` will be asked for
    earlier: EarlierObjects | None = None


@dataclass(frozen=True)
class LinkCommand:
    arguments: tuple[str, ...]
    cwd: Path


class Builder(ABC):
    system: ClassVar[str]
    default_runner: ClassVar[str] = "ctest"
    has_graph_before_build: ClassVar[bool] = False  # whether `graph` works before `compile` has run
    copies_source: ClassVar[bool] = False
    compiles_rust: bool = False  # its profiles are for rustc, and not for C and C++
    can_relink: bool = True  # it can take the objects of an earlier build
    installs_for_python: ClassVar[bool] = False  # its build folder is an environment, which workloads run in

    def __init__(self, context: BuildContext) -> None:
        self.context = context
        self.compiles_rust = self.is_for_rust(context.config)

    @classmethod
    def is_for_rust(cls, config: Config) -> bool:
        return cls.compiles_rust

    @abstractmethod
    def versions(self) -> dict[str, str]:
        """The programs that it runs. A change in one makes earlier builds stale."""

    def settings(self) -> object:
        """What it takes from the config besides the request. A change makes earlier builds stale."""
        return None

    def project_name(self, build: Path) -> str | None:
        """The name that the project gives itself, which is the same in every checkout."""
        return None

    def source_copy(self, build: Path) -> Path | None:
        """Where it puts its own copy of the source, if it makes one."""
        return None

    @abstractmethod
    def configure(self, request: BuildRequest, log: Path) -> float:
        """Sets up `request.build` so that the scope gets the flags. Returns the seconds taken."""

    def forget_configuration(self, build: Path) -> None:  # noqa: B027
        """For one that foresees. Keeps what was compiled, but no option's value."""

    @abstractmethod
    def graph(self, build: Path) -> BuildGraph: ...

    @abstractmethod
    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        """Builds `targets`, or the project's default ones if there are none.

        `keep_going` is for all but the main build: it adds to what that made, as far as it can.
        """

    def compile_tests(
        self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool
    ) -> Finished | None:
        """None if there was nothing to build. `has_default` says that the default targets are there."""
        return None if has_default and not targets else self.compile(build, targets, log, keep_going=True)

    def warnings(self, build: Path) -> list[str]:
        """What the reader of any result should know of this finished build."""
        return []

    def programs(self, build: Path) -> dict[str, str]:
        """For one that doesn't foresee: by its target, the path of each program that it knows of unbuilt."""
        return {}

    @abstractmethod
    def link_command(self, build: Path, target: Target) -> LinkCommand: ...

    def object_files(self, build: Path, graph: BuildGraph) -> list[ObjectFile]:
        """What each source file compiles to, built or not. None, if objects can't be swapped."""
        return []

    def compile_commands(self, build: Path) -> dict[str, list[str]]:
        """By the path at which each object was made, the end of its command."""
        return {}

    @abstractmethod
    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        """What a user would type for `compile`."""

    def workload_environment(self, build: Path) -> dict[str, str]:
        """What makes a workload that never names {build} use it."""
        return {}

    def test_environment(self, build: Path) -> dict[str, str]:
        return self.workload_environment(build)

    def packaged_files(self, build: Path) -> list[Path] | None:
        """The linked files that ship in one package. None if they ship by themselves."""
        return None

    def package(self, build: Path, finished: dict[Path, Path], folder: Path) -> tuple[str, Path]:
        """Makes the package in `folder`, from each linked file's finished form. Gives its name and path."""
        raise NotImplementedError
