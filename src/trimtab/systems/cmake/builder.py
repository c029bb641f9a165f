"""Configures and builds a CMake project out of its tree."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, InputError, ToolMissingError
from trimtab.base.model.graph import BuildGraph, ObjectFile, Target
from trimtab.base.model.platform import Platform
from trimtab.base.process.run import Environment, Finished, run
from trimtab.systems.builder import (
    BUILD_ENVIRONMENT,
    BuildContext,
    Builder,
    BuildRequest,
    LinkCommand,
    SourceWriteError,
)
from trimtab.systems.cmake import file_api
from trimtab.systems.cmake.cache import project_name
from trimtab.systems.cmake.inject import injection
from trimtab.systems.wrapped.wrappers import CompilerWrappers, Tool
from trimtab.toolchain.programs import version_of, which

OLDEST = (3, 24)  # the first with CMAKE_PROJECT_TOP_LEVEL_INCLUDES
INSTALL_HINT = "apt install cmake, or for a newer one: pip install cmake"

_INCLUDES = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"
_REFUSED_WRITE = re.compile(r"into\s+a\s+source\s+directory|in\s+a\s+source\s+directory")
# CMAKE_DISABLE_SOURCE_CHANGES doesn't cover these. zlib renames its zconf.h, for one.
_UNGUARDED_WRITE = re.compile(
    r"""file\s*\(\s*(?:RENAME|REMOVE|REMOVE_RECURSE|GENERATE\s+OUTPUT|COPY\s[^)]*?DESTINATION)
        \s+"?\$\{\w*(?:SOURCE_DIR|CURRENT_LIST_DIR)\}""",
    re.IGNORECASE | re.VERBOSE,
)


def find_cmake() -> tuple[Path, str]:
    cmake = which("cmake")
    if not cmake:
        raise ToolMissingError("cmake was not found.", INSTALL_HINT)
    version = version_of(cmake)
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST:
        raise ToolMissingError(f"CMake {version} is too old: trimtab needs 3.24 or later.", INSTALL_HINT)
    return cmake, version


def cross_settings(cross: Platform | None, options: Sequence[str]) -> dict[str, str]:
    """What a toolchain file would say, where the user has given none."""
    if not cross or any(
        re.search("TOOLCHAIN_FILE|--toolchain|SYSTEM_NAME|--preset", each) for each in options
    ):
        return {}
    system = {"linux": "Linux", "windows": "Windows", "macos": "Darwin"}.get(cross.system, "Generic")
    return {"CMAKE_SYSTEM_NAME": system, "CMAKE_SYSTEM_PROCESSOR": cross.processor}


class CMake(Builder):
    system = "cmake"
    has_graph_before_build = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._cmake, self._version = find_cmake()
        self._ninja = which("ninja")
        if not self._ninja and not which("make"):
            raise ToolMissingError("Neither ninja nor make was found.", "apt install ninja-build")

    def versions(self) -> dict[str, str]:
        return {"cmake": self._version} | ({"ninja": version_of(self._ninja)} if self._ninja else {})

    def configure(self, request: BuildRequest, log: Path) -> float:
        script = (request.source / "CMakeLists.txt").read_text(errors="replace")
        if request.guard_source and _UNGUARDED_WRITE.search(script):
            raise SourceWriteError("Its CMakeLists.txt changes files in the source tree.")
        file_api.ask(request.build)
        include = request.build / "trimtab-profile.cmake"
        launcher = None
        if request.earlier:
            wrappers = CompilerWrappers(request.build)
            wrappers.install({"launcher": Tool("launcher", "")}, request.earlier.plan)
            launcher = wrappers.folder / "launcher"
        include.write_bytes(os.fsencode(injection(request.flags, request.scope, launcher)))
        compilers = {"CC": request.c_compiler, "CXX": request.cxx_compiler}
        env = {
            **self._environment(request.build),
            **{name: _quoted(path) for name, path in compilers.items() if path},
        }
        result = run(
            [self._cmake, *self._options(request, include)], cwd=self.context.config.folder, env=env, log=log
        )
        if request.guard_source and not result.ok and _REFUSED_WRITE.search(log.read_text(errors="replace")):
            raise SourceWriteError("Its CMake scripts write into the source tree.", log=log)
        if not result.ok:
            raise BuildError(f"CMake could not configure it: {result.complaint}", log=log)
        return result.seconds

    def _environment(self, build: Path) -> Environment:
        """A cross build may run its own programs."""
        return {**BUILD_ENVIRONMENT, **self.context.device.test_environment(build)}

    def _options(self, request: BuildRequest, include: Path) -> list[str | Path]:
        """Defaults, then the user's options, then what a profile can't do without: the last one wins."""
        given = request.options
        if bad := next((option for option in given if option.startswith(("-S", "-B"))), None):
            raise InputError(
                f"'configure' holds {bad}, but trimtab chooses the folders.", "Use 'source' or --workdir."
            )
        options: list[str | Path] = ["-S", request.source, "-B", request.build, "--no-warn-unused-cli"]
        if not any(option.startswith("--preset") for option in given):
            options.append("-DCMAKE_BUILD_TYPE=Release")
            if not any(option.startswith("-G") for option in given):
                options.append("-GNinja" if self._ninja else "-GUnix Makefiles")
        theirs = [
            match[1]
            for option in given
            if (match := re.fullmatch(rf"(?:-D)?{_INCLUDES}(?::\w+)?=(.+)", option))
        ]
        settings = {
            _INCLUDES: ";".join([*theirs[-1:], str(include)]),
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
            "CMAKE_DISABLE_SOURCE_CHANGES": "ON" if request.guard_source else "OFF",
            "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON" if request.portable else None,
            "CMAKE_C_COMPILER": request.c_compiler,
            "CMAKE_CXX_COMPILER": request.cxx_compiler,
            "CMAKE_AR": request.flags.archiver,
            "CMAKE_RANLIB": request.flags.ranlib,
            "CMAKE_CROSSCOMPILING_EMULATOR": ";".join(self.context.device.test_prefix(request.build)),
            **cross_settings(request.cross, given),
        }
        return [
            *options,
            *given,
            *(f"-D{name}={str(value).replace(os.sep, '/')}" for name, value in settings.items() if value),
        ]

    def project_name(self, build: Path) -> str | None:
        return project_name(build)

    def forget_configuration(self, build: Path) -> None:
        (build / "CMakeCache.txt").unlink(missing_ok=True)

    def graph(self, build: Path) -> BuildGraph:
        return file_api.read_graph(build)

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        command = [*self.build_command(build, targets), "--parallel", str(self.context.jobs)]
        if keep_going:
            command += ["--", "-k", "0"] if file_api.uses_ninja(build) else ["--", "-k"]
        return run(command, cwd=build, env=self._environment(build), log=log)

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        return [str(self._cmake), "--build", str(build), *(["--target", *targets] if targets else [])]

    def object_files(self, build: Path, graph: BuildGraph) -> list[ObjectFile]:
        return [
            ObjectFile(target[1], graph.file_name(source), Path(output), tuple(words), Path(cwd))
            for source, output, words, cwd in _compiles(build)
            if (target := re.search(r".*CMakeFiles/([^/]+)\.dir/.*\.o(bj)?$", Path(output).as_posix()))
        ]

    def compile_commands(self, build: Path) -> dict[str, list[str]]:
        return {output: words[1:] for _, output, words, _ in _compiles(build)}

    def link_command(self, build: Path, target: Target) -> LinkCommand:
        assert target.output is not None
        if file_api.uses_ninja(build):
            listing = build / "trimtab-link.txt"
            listing.unlink(missing_ok=True)
            output = target.output.resolve().relative_to(build)
            run([self._ninja or "ninja", "-t", "commands", "-s", output], cwd=build, log=listing)
            script, cwd = " && ".join(listing.read_text().splitlines()[1:]), build
        else:
            files = list(build.rglob(f"CMakeFiles/{target.name}.dir/link.txt"))
            script = " && ".join(files[0].read_text().splitlines()) if files else ""
            cwd = files[0].parents[2] if files else build
        words: list[str] = []
        for word in [*file_api.split_generated(script), "&&"]:
            if word != "&&":
                words.append(word)
            elif "-o" in words and any(each.endswith((".o", ".obj")) for each in words):
                return LinkCommand(tuple(words), cwd)
            else:
                words = []
        raise BuildError(f"The link command of '{target.name}' was not found.")


def _compiles(build: Path) -> Iterator[tuple[str, str, list[str], str]]:
    """Each source file, with its object, its command and the folder that the command runs in."""
    listing = (build / "compile_commands.json").read_bytes()
    for entry in msgspec.json.decode(listing, type=list[dict[str, str]]):
        words = file_api.split_generated(entry["command"])
        output = next((after for word, after in pairwise(words) if word == "-o"), "")
        cwd = entry["directory"]
        yield entry["file"], os.path.normpath(os.path.join(cwd, output)), words, cwd


def _quoted(compiler: Path) -> str:
    """CC is for builds that the project starts itself, and is split at spaces."""
    return f'"{compiler.as_posix()}"' if sys.platform == "win32" else shlex.quote(str(compiler))
