"""What trimtab needs from a build system."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from trimtab.errors import BuildError
from trimtab.model.graph import BuildGraph, ObjectFile, Scope, Target
from trimtab.model.profile import Flags
from trimtab.process.run import UNTRANSLATED, Environment, Finished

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


@dataclass(frozen=True)
class LinkCommand:
    arguments: tuple[str, ...]
    cwd: Path


class Builder(Protocol):
    def versions(self) -> dict[str, str]:
        """The programs that it runs. A change in one makes earlier builds stale."""

    def configure(self, request: BuildRequest, log: Path) -> float:
        """Sets up `request.build` so that the scope gets the flags. Returns the seconds taken."""

    def forget_configuration(self, build: Path) -> None:
        """Keeps what was compiled, but no option's value, so that `configure` takes new defaults."""

    def graph(self, build: Path) -> BuildGraph: ...

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        """Builds `targets`, or the project's default ones if there are none."""

    def link_command(self, build: Path, target: Target) -> LinkCommand: ...

    def object_files(self, build: Path, graph: BuildGraph) -> list[ObjectFile]:
        """What each source file compiles to, built or not."""

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        """What a user would type for `compile`."""
