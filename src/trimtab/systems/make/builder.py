"""Make and Autotools, built in a copy of the source."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.process.run import Finished, run
from trimtab.systems.builder import BuildContext, BuildRequest
from trimtab.systems.wrapped.builder import Setup, WrappedCompilerBuilder
from trimtab.toolchain.programs import first_found, version_of, which

MAKE_FILES = ("Makefile", "configure", "GNUmakefile", "makefile", "configure.ac")


def find_make() -> Path:
    if not (make := first_found(["make", "gmake", "mingw32-make"])):
        raise ToolMissingError("make was not found.", "Install it: apt install make")
    return make


def configures(source: Path) -> bool:
    """If so, the project's options are its script's, and otherwise Make's."""
    return (source / "configure").is_file() or (source / "configure.ac").is_file()


class Make(WrappedCompilerBuilder):
    system = "make"
    default_runner = "make"
    copies_source = True
    has_goals = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._make = find_make()

    def versions(self) -> dict[str, str]:
        return {"make": version_of(self._make)}

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        build, seconds = request.build, 0.0
        if not configures(build):
            return seconds
        if not (build / "configure").is_file():
            if not which("autoreconf"):
                raise ToolMissingError(
                    "The project has no configure script, and autoreconf was not found.",
                    "Install it: apt install autoconf automake libtool",
                )
            seconds += self.run_step("autoreconf", ["autoreconf", "--install"], build, build, log)
        script = ["./configure"] if which(build / "configure") else ["sh", "./configure"]
        if request.cross and not any(each.startswith("--host") for each in setup.options):
            script.append(f"--host={request.cross.triple}")
        return seconds + self.run_step("Its configure script", [*script, *setup.options], build, build, log)

    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished:
        options = [f"-j{self.context.jobs}", *(["-k"] if keep_going else [])]
        return run(
            [*self.build_command(build, targets), *options], cwd=build, env=self.environment(build), log=log
        )

    def compile_tests(
        self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool
    ) -> Finished | None:
        """`make check` builds what it needs. The default goal may be for another platform, as Lua's is."""
        return self.compile(build, targets, log, keep_going=True) if targets else None

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        setup, options = self.setup(build), list[str]()
        if not configures(build):  # a makefile's own CC would win over the environment's
            options += [f"{name}={value}" for name, value in setup.variables.items() if setup.is_cross]
            options += setup.options
        return [str(self._make), *options, *targets]
