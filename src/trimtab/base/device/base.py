"""What the pipeline needs from the place where programs run. This class is this machine itself."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from trimtab.base.model.platform import Platform
from trimtab.base.model.workload import Argv, Workload

PLACEHOLDER = "{runner}"


class Device:
    emulated = False  # its times are no evidence of speed
    is_native = True  # programs run as processes of this machine, with nothing in between
    shares_files = True

    def can_run(self, platform: Platform) -> bool:
        return platform.runs_here

    def prepare(
        self, workload: Workload, build: Path, files: Iterable[Path], counts: Path | None = None
    ) -> Workload:
        """The command that runs a bound workload there, once `files` are in place.

        `counts` is the folder that an instrumented program was built to write to.
        """
        return with_prefix(workload, ())

    def make_folder(self, folder: Path) -> PurePath:
        """Makes an empty folder's twin, and gives its path there."""
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def fetch(self, folder: Path) -> None:
        """Brings back what programs wrote into a folder's twin."""

    def test_prefix(self, build: Path) -> tuple[str, ...]:
        """What a test runner puts before each program of the build."""
        return ()

    def test_environment(self, build: Path) -> dict[str, str]:
        return {}

    def use_libraries(self, folders: Sequence[Path]) -> None:
        """The compiler's own shared libraries, which its programs need."""

    def close(self) -> None:
        """Removes what was sent."""


def with_prefix(workload: Workload, prefix: Sequence[str], build: Path | None = None) -> Workload:
    """Before a program of `build`, and wherever a script asks for it."""

    def prefixed(command: Argv) -> Argv:
        argv: list[str] = list(prefix) if build and Path(command[0]).is_relative_to(build) else []
        for word in command:
            argv += prefix if word == PLACEHOLDER else [word.replace(PLACEHOLDER, shlex.join(prefix))]
        return tuple(argv)

    env = {name: value.replace(PLACEHOLDER, shlex.join(prefix)) for name, value in workload.env.items()}
    return replace(workload.with_commands(prefixed), env=env)
