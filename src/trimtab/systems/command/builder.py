"""Any build command, run in a copy of the source."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.base.config.commands import split_command
from trimtab.base.process.run import Finished, run
from trimtab.systems.builder import BuildRequest
from trimtab.systems.wrapped.builder import Setup, WrappedCompilerBuilder


class CommandBuilder(WrappedCompilerBuilder):
    system = "command"
    copies_source = True

    def versions(self) -> dict[str, str]:
        return {}

    def settings(self) -> object:
        return self.context.config.project.build

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        return 0.0

    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished:
        return run(self.build_command(build, targets), cwd=build, env=self.environment(build), log=log)

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> None:
        return None

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        """{source} is the copy too, so that no command can write to the original."""
        words = [*split_command(self.context.config.project.build or ()), *self.setup(build).options]
        for name, value in {"{build}": build, "{source}": build, "{jobs}": self.context.jobs}.items():
            words = [word.replace(name, str(value)) for word in words]
        return words
