"""Configures and builds a CMake project out of its tree."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from trimtab.systems.cmake.cache import CONFIGURATIONS, build_type, configuration, project_name
from trimtab.systems.cmake.inject import hook_setting, injection
from trimtab.systems.launcher import install_launcher
from trimtab.toolchain.arguments import settings
from trimtab.toolchain.programs import version_of, which

OLDEST = (3, 24)  # the first with CMAKE_PROJECT_TOP_LEVEL_INCLUDES
INSTALL_HINT = "apt install cmake, or for a newer one: pip install cmake"

# The variables through which project() includes a file, the least used first. Conan takes the last.
_HOOKS = ("CMAKE_PROJECT_INCLUDE_BEFORE", "CMAKE_PROJECT_INCLUDE", "CMAKE_PROJECT_TOP_LEVEL_INCLUDES")
_INJECTION, _INITIAL_CACHE = "trimtab-profile.cmake", "trimtab-hook.cmake"
_RELEASE = "-DCMAKE_BUILD_TYPE=Release"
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
    # On bare metal, no program links without the project's own start-up code.
    checks = {"CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY"} if cross.is_bare_metal else {}
    return {"CMAKE_SYSTEM_NAME": system, "CMAKE_SYSTEM_PROCESSOR": cross.processor, **checks}


class CMake(Builder):
    system = "cmake"
    has_graph_before_build = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._cmake, self._version = find_cmake()
        self._ninja = which("ninja")
        self._hooks: tuple[str, ...] = _HOOKS
        if not self._ninja and not which("make"):
            raise ToolMissingError("Neither ninja nor make was found.", "apt install ninja-build")

    def versions(self) -> dict[str, str]:
        return {"cmake": self._version} | ({"ninja": version_of(self._ninja)} if self._ninja else {})

    def configure(self, request: BuildRequest, log: Path) -> float:
        script = (request.source / "CMakeLists.txt").read_text(errors="replace")
        if request.guard_source and _UNGUARDED_WRITE.search(script):
            raise SourceWriteError("Its CMakeLists.txt changes files in the source tree.")
        file_api.ask(request.build)
        may_reuse = request.earlier or request.scope.outside_linkers
        launcher = install_launcher(request.build, request.earlier) if may_reuse else None
        (request.build / _INJECTION).write_bytes(os.fsencode(injection(request, launcher)))
        seconds = self._configure_with_hook(request, log)
        if configuration(request.build) and not file_api.uses_ninja(request.build):
            raise InputError(
                "trimtab can't read the commands of this generator.",
                "Use Ninja, Ninja Multi-Config or Unix Makefiles.",
            )
        if not (build_type(request.build) or _is_optimised(request.build)):  # a preset may give no build type
            release = replace(request, options=(*request.options, _RELEASE))
            seconds += self._run_cmake(release, log)
        return seconds

    def _configure_with_hook(self, request: BuildRequest, log: Path) -> float:
        """The project, a preset or a toolchain file may have a hook's variable for itself."""
        while True:
            (request.build / CONFIGURATIONS).unlink(missing_ok=True)
            setting = hook_setting(self._hooks[0], request.build / _INJECTION)
            (request.build / _INITIAL_CACHE).write_bytes(os.fsencode(setting))
            seconds = self._run_cmake(request, log)
            if (request.build / CONFIGURATIONS).exists():
                return seconds
            if len(self._hooks) == 1:
                raise BuildError(
                    f"trimtab can't add flags to it: it calls no project(), or sets {', '.join(_HOOKS)}.",
                    "Leave one of them unset.",
                    log,
                )
            self._hooks = self._hooks[1:]

    def _run_cmake(self, request: BuildRequest, log: Path) -> float:
        compilers = {"CC": request.c_compiler, "CXX": request.cxx_compiler}
        env = {
            **self._environment(request.build),
            **{name: _quoted(path) for name, path in compilers.items() if path},
        }
        result = run([self._cmake, *self._options(request)], cwd=self.context.config.folder, env=env, log=log)
        if request.guard_source and not result.ok and _REFUSED_WRITE.search(log.read_text(errors="replace")):
            raise SourceWriteError("Its CMake scripts write into the source tree.", log=log)
        if not result.ok:
            raise BuildError(f"CMake could not configure it: {result.complaint}", log=log)
        return result.seconds

    def _environment(self, build: Path) -> Environment:
        """A cross build may run its own programs."""
        return {**BUILD_ENVIRONMENT, **self.context.device.test_environment(build)}

    def _options(self, request: BuildRequest) -> list[str | Path]:
        """Defaults, then the user's options, then what a profile can't do without: the last one wins."""
        given = request.options
        if bad := next((option for option in given if option.startswith(("-S", "-B"))), None):
            raise InputError(
                f"'configure' holds {bad}, but trimtab chooses the folders.", "Use 'source' or --workdir."
            )
        options: list[str | Path] = ["-S", request.source, "-B", request.build, "--no-warn-unused-cli"]
        if not any(option.startswith("--preset") for option in given):
            options += [] if any("Multi-Config" in option for option in given) else [_RELEASE]
            if not any(option.startswith("-G") for option in given):
                options.append("-GNinja" if self._ninja else "-GUnix Makefiles")
        variables = {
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
            *("-C", request.build / _INITIAL_CACHE),
            *(f"-D{name}={str(value).replace(os.sep, '/')}" for name, value in variables.items() if value),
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
        command = [str(self._cmake), "--build", str(build)]
        command += ["--config", chosen] if (chosen := configuration(build)) else []
        return [*command, *(["--target", *targets] if targets else [])]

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
            file = f"build-{chosen}.ninja" if (chosen := configuration(build)) else "build.ninja"
            run([self._ninja or "ninja", "-f", file, "-t", "commands", "-s", output], cwd=build, log=listing)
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


def _is_optimised(build: Path) -> bool:
    """Also true where nothing is compiled."""
    if not (build / "compile_commands.json").exists():
        return True
    return any("optimisation" in settings(words) for _, _, words, _ in _compiles(build))


def _compiles(build: Path) -> Iterator[tuple[str, str, list[str], str]]:
    """Each source file, with its object, its command and the folder that the command runs in."""
    listing = (build / "compile_commands.json").read_bytes()
    chosen = configuration(build)
    for entry in msgspec.json.decode(listing, type=list[dict[str, str]]):
        if chosen and f".dir/{chosen}/" not in entry["command"].replace("\\", "/"):
            continue
        words = file_api.split_generated(entry["command"])
        output = next((after for word, after in pairwise(words) if word == "-o"), "")
        cwd = entry["directory"]
        yield entry["file"], os.path.normpath(os.path.join(cwd, output)), words, cwd


def _quoted(compiler: Path) -> str:
    """CC is for builds that the project starts itself, and is split at spaces."""
    return f'"{compiler.as_posix()}"' if sys.platform == "win32" else shlex.quote(str(compiler))
