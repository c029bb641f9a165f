"""Any build command, run in a copy of the source."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.builders.base import BuildRequest
from trimtab.builders.observed.builder import Observed, Setup
from trimtab.config.commands import split_command
from trimtab.process.run import Finished, run


class Command(Observed):
    system = "command"
    copies_source = True

    def versions(self) -> dict[str, str]:
        return {}

    def inputs(self) -> str:
        return self.site.sources.unknown_build_digest + repr(self.site.config.project.build)

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        return 0.0

    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished:
        return run(self.build_command(build, targets), cwd=build, env=self.environment(build), log=log)

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> None:
        return None

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        """{source} is the copy too, so that no command can write to the original."""
        words = [*split_command(self.site.config.project.build or ()), *self.setup(build).options]
        for name, value in {"{build}": build, "{source}": build, "{jobs}": self.site.jobs}.items():
            words = [word.replace(name, str(value)) for word in words]
        return words
