"""One module and one include."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.device.base import PLACEHOLDER
from trimtab.base.device.self_contained import self_contained
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import Workload
from trimtab.base.store.named_files import named_files
from trimtab.base.store.names import relative_name
from trimtab.base.store.workdir import DEFAULT_NAME, Workdir
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.systems.adoption.patch import Patch, Unsafe, inserted, read_text
from trimtab.systems.adoption.project import GNU_DIALECTS
from trimtab.systems.adoption.render import filled
from trimtab.systems.adoption.writer import BuildFileWriter
from trimtab.systems.cmake.builder import cross_settings
from trimtab.systems.cmake.cache import build_type, configuration, optimisation_options
from trimtab.systems.cmake.scope_patterns import scope_patterns
from trimtab.toolchain.programs import which
from trimtab.toolchain.recipe import Dialect
from trimtab.toolchain.strip import LTO_SECTIONS

_BUILD = "build"
_REST_OF_CALL = r'(?:"(?:[^"\\]|\\.)*"|#.*|[^")#])*\).*\n?'
_DIALECTS = (*GNU_DIALECTS, Dialect("clang-cl", "msvc"), Dialect("cl", "msvc"))


class CMakeWriter(BuildFileWriter):
    main_file = "OptimizationProfile.cmake"
    usual_folder = "cmake"

    @staticmethod
    def own_options(config: Config, graph: BuildGraph) -> list[OwnOption]:
        return list(optimisation_options(graph))

    @property
    def _option(self) -> str:
        own = self.project.extends
        return own.name if own else f"{self.project.slug.upper()}_OPTIMIZATION_PROFILE"

    def write(self, patch: Patch) -> None:
        project = self.project
        outputs = {name: each.output.resolve() for name, each in project.graph.targets.items() if each.output}
        bolted = [project.graph.build / file.name for file in project.bolted]
        module = self.render(
            "OptimizationProfile.cmake",
            cmake=cmake_word,
            cmake_options=cmake_options,
            with_paths=_with_paths,
            dialects=_DIALECTS,
            name=project.slug,
            NAME=project.slug.upper(),
            option=self._option,
            roots=scope_patterns(project),
            lto_sections=LTO_SECTIONS,
            programs=list(self._programs().values()),
            runs=[self._run(each) for each in project.config.training],
            inputs=self._inputs(),
            bolted=[name for name, path in outputs.items() if path in bolted],
        )
        patch.own(project.placed(self.main_file), module)
        if project.extends:
            patch.hazards += self._taken_values(project.extends)
        patch.edit("CMakeLists.txt", self._include)

    def _include(self, text: str) -> str:
        line = f"include({self.project.placed(self.main_file)})\n"
        if re.search(rf"^[^#\n]*{re.escape(self.project.placed(self.main_file))}", text, re.MULTILINE):
            return text
        if self.project.extends:  # before the project reads the option, and refuses a value that is new to it
            starts = (rf"set\s*\(\s*{re.escape(self._option)}\s", r"project\s*\(")
            calls = (re.search(rf"(?mi)^{each}{_REST_OF_CALL}", text) for each in starts)
            if not (call := next(filter(None, calls), None)):
                raise Unsafe("its project() call was not found")
            return inserted(text, line, call.end())
        if self._option in text:
            raise Unsafe(f"it has an option {self._option} of its own")
        return inserted(text, line)

    def _taken_values(self, own: OwnOption) -> list[str]:
        """The module would hide such a value from the project, and so change what it means."""
        source = self.project.config.source
        files = (*source.rglob("CMakeLists.txt"), *source.rglob("*.cmake"))
        text = "".join(
            read_text(each) or ""
            for each in files
            if each.name != self.main_file and DEFAULT_NAME not in each.parts
        )
        compared = re.findall(r'(?i)PROFILE\w*\}?"?\s+(?:STREQUAL|MATCHES)\s+"?\^?([\w+-]+)', text)
        taken = {*compared, *(name.removeprefix("own-") for name in own.settings)}
        return [
            f"{own.name} has a value '{each.name}' already. Evaluate that, or give yours another name."
            for each in self.project.adopted
            if each.name in taken
        ]

    def _programs(self) -> dict[str, str]:
        """Each target that training names, by its spelling there. Another generator puts it elsewhere."""
        graph = self.project.graph
        return {
            "{build}/"
            + os.path.relpath(graph.targets[name].output or "", graph.build).removesuffix(".exe"): name
            for name in self.project.trained_programs
        }

    def _run(self, workload: Workload) -> str:
        """The arguments of execute_process."""
        workload = self_contained(workload, runs_here=not self.project.prefix)
        values = {"{build}": "${BUILD}", "{source}": "${SOURCE}", PLACEHOLDER: "${RUNNER_LINE}"}
        for spelling, name in self._programs().items():
            values |= dict.fromkeys([spelling, f"{spelling}.exe"], f"${{PROGRAM_{name}}}")
        words = ["${RUNNER}" if each == PLACEHOLDER else cmake_word(each, values) for each in workload.argv]
        if workload.argv[0].startswith("{build}"):
            words.insert(0, "${RUNNER}")
        if workload.env:
            settings = [cmake_word(f"{name}={value}", values) for name, value in workload.env.items()]
            words = ['"${CMAKE_COMMAND}" -E env', *settings, *words]
        if stdin := workload.stdin:
            is_relative = not (stdin.startswith("{") or os.path.isabs(stdin))
            words += [
                "INPUT_FILE",
                cmake_word("{data}/" * is_relative + stdin, values | {"{data}": "${DATA}"}),
            ]
        return " ".join(words)

    def _inputs(self) -> list[str]:
        """The files that training reads, from the folder that it runs in."""
        config = self.project.config
        runs = (each.bound(Path(os.devnull), config.source) for each in config.training)
        files = {
            path for each in runs for path in named_files(config, Workdir(config.folder / DEFAULT_NAME), each)
        }
        own = (
            path for path in files if path.is_relative_to(config.source) or path.is_relative_to(config.folder)
        )
        return sorted(relative_name(path, config.folder) for path in own)

    def build_commands(self, profile: Profile) -> list[list[str]]:
        project, config = self.project, self.project.config
        given = [*config.project.configure, *profile.configure]
        chosen, of_several = build_type(project.graph.build), configuration(project.graph.build)
        is_given = of_several or not chosen or any("CMAKE_BUILD_TYPE" in each for each in given)
        platform = project.compiler.platform
        settings = cross_settings(None if platform.runs_here else platform, given)
        if settings:
            settings["CMAKE_C_COMPILER"] = project.compiler.path.name
        if project.prefix and profile.trains:
            settings["CMAKE_CROSSCOMPILING_EMULATOR"] = ";".join(project.prefix)
        settings = (
            ({} if is_given else {"CMAKE_BUILD_TYPE": str(chosen)}) | settings | {self._option: profile.name}
        )
        targets = project.targets
        # With BOLT the files are rewritten after they are linked, by a target of its own.
        goals = [f"{project.slug}-optimized"] if profile.bolt and targets else targets
        return [
            [
                "cmake",
                "-S",
                ".",
                "-B",
                _BUILD,
                *given,
                *(f"-D{key}={value}" for key, value in settings.items()),
            ],
            [
                "cmake",
                "--build",
                _BUILD,
                *(["--config", of_several] if of_several else []),
                *(["--target", *goals] if goals else []),
            ],
        ]

    def environment(self, jobs: int) -> dict[str, str]:
        return {} if which("make") else {"CMAKE_GENERATOR": "Ninja"}

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        """trimtab moves an output folder in the source tree into its own build folder."""
        return source / _BUILD / file if (source / _BUILD / file).exists() else source / file

    def notes(self) -> list[str]:
        name, notes = (
            self.project.slug,
            [f"`{self._option}` chooses the profile. By default it chooses none of these."],
        )
        notes.append(
            "It is written for CMake 3.19 or later. It has flags for GCC, Clang, clang-cl and MSVC, but was "
            f"tested only with {self.project.compiler.title}. If one refuses them, configuring stops."
        )
        if self.project.installs_archives:
            notes.append(
                "On ELF platforms, static libraries are installed with their machine code and no LTO form. "
                "With Clang, that needs version 18 or later."
            )
        if any(each.pgo for each in self.project.offered):
            notes.append(
                f"With PGO the build first makes an instrumented copy and trains it: `{name}-train`. "
                "It trains again when the code or the training changes. "
                f"`{name}-optimized` trains and builds."
            )
        return notes

    def own_training(self, profile: Profile) -> str:
        configure, build = self.commands(profile)
        option = f"-D{self.project.slug.upper()}_TRAINING=$PWD/train.sh"
        return f"{shlex.join(configure)} {option}\n{shlex.join(build)}"


def cmake_word(text: str, values: Mapping[str, str] | None = None) -> str:
    return '"' + filled(text, values or {}, lambda part: re.sub(r'[\\"$]', r"\\\g<0>", part)) + '"'


def cmake_options(flags: Iterable[str]) -> str:
    """To append to a SHELL: group within a generator expression."""
    # CMake's splitter, unlike a shell, takes a backslash as an escape within single quotes too.
    text = "".join(" " + shlex.quote(flag).replace("\\", "\\\\") for flag in flags)
    return cmake_word(text, {">": "$<ANGLE-R>", ";": r"\\$<SEMICOLON>", "$<": "$<1:$><"})


def _with_paths(flags: Iterable[str], raw: str = "${counts}") -> str:
    """For a SHELL: group, in which a path must be quoted."""
    paths = {"{raw}": raw, "{counts}": "${counts}", "{profdata}": "${counts}.profdata"}
    paths |= {"{build}": "${CMAKE_BINARY_DIR}", "{runtime}": "${tools}/../lib/clang/${major}/lib/windows"}
    return cmake_word("".join(f' "{flag}"' if "{" in flag else f" {flag}" for flag in flags), paths)
