"""One module and one include."""

import os
import re
import shlex
from pathlib import Path

from trimtab.base.device.base import PLACEHOLDER
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import Workload
from trimtab.base.store.names import relative_name
from trimtab.base.store.workdir import DEFAULT_NAME, Workdir
from trimtab.build.targets import named_targets
from trimtab.build.workloads import named_files
from trimtab.systems.cmake.builder import cross_settings
from trimtab.workflows.adopt.forms.base import BuildFileWriter
from trimtab.workflows.adopt.patch import Patch, Unsafe, inserted
from trimtab.workflows.adopt.render import cmake_word, render

_BUILD = "build"


class CMakeForm(BuildFileWriter):
    main_file = "cmake/OptimizationProfile.cmake"

    @property
    def _option(self) -> str:
        return f"{self.recipe.slug.upper()}_OPTIMIZATION_PROFILE"

    def write(self, patch: Patch) -> None:
        recipe, table = self.recipe, self.recipe.config.project
        roots = table.scope or table.targets
        outputs = {name: each.output.resolve() for name, each in recipe.graph.targets.items() if each.output}
        bolted = [recipe.graph.build / file.name for file in recipe.bolted]
        module = render(
            "OptimizationProfile.cmake",
            recipe,
            name=recipe.slug,
            NAME=recipe.slug.upper(),
            roots=() if "all" in roots else roots,
            programs=list(self._programs().values()),
            runs=[self._run(each) for each in recipe.config.training],
            inputs=self._inputs(),
            bolted=[name for name, path in outputs.items() if path in bolted],
        )
        patch.own(self.main_file, module)
        patch.edit("CMakeLists.txt", self._include)

    def _include(self, text: str) -> str:
        if re.search(rf"^[^#\n]*{re.escape(self.main_file)}", text, re.MULTILINE):
            return text
        if self._option in text:
            raise Unsafe(f"it has an option {self._option} of its own")
        return inserted(text, f"include({self.main_file})\n")

    def _programs(self) -> dict[str, str]:
        """Each target that training names, by its spelling there. Another generator puts it elsewhere."""
        graph = self.recipe.graph
        return {
            "{build}/"
            + os.path.relpath(graph.targets[name].output or "", graph.build).removesuffix(".exe"): name
            for name in self.recipe.trained_programs
        }

    def _run(self, workload: Workload) -> str:
        """The arguments of execute_process."""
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
        config = self.recipe.config
        runs = (each.bound(Path(os.devnull), config.source) for each in config.training)
        files = {
            path for each in runs for path in named_files(config, Workdir(config.folder / DEFAULT_NAME), each)
        }
        own = (
            path for path in files if path.is_relative_to(config.source) or path.is_relative_to(config.folder)
        )
        return sorted(relative_name(path, config.folder) for path in own)

    def commands(self, profile: Profile) -> list[list[str]]:
        recipe, config = self.recipe, self.recipe.config
        given = [*config.project.configure, *profile.configure]
        chooses = any("CMAKE_BUILD_TYPE" in each or each.startswith("--preset") for each in given)
        platform = recipe.compiler.platform
        settings = cross_settings(None if platform.runs_here else platform, given)
        if settings:
            settings["CMAKE_C_COMPILER"] = recipe.compiler.path.name
        if recipe.prefix and profile.pgo:
            settings["CMAKE_CROSSCOMPILING_EMULATOR"] = ";".join(recipe.prefix)
        settings = (
            ({} if chooses else {"CMAKE_BUILD_TYPE": "Release"}) | settings | {self._option: profile.name}
        )
        targets = named_targets(config)
        # With BOLT the files are rewritten after they are linked, by a target of its own.
        goals = [f"{recipe.slug}-optimized"] if profile.bolt and targets else targets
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
            ["cmake", "--build", _BUILD, *(["--target", *goals] if goals else [])],
        ]

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        """trimtab moves an output folder in the source tree into its own build folder."""
        return source / _BUILD / file if (source / _BUILD / file).exists() else source / file

    def notes(self) -> list[str]:
        name, notes = self.recipe.slug, [f"`{self._option}` chooses the profile, and is off by default."]
        notes.append(
            "It needs CMake 3.19, and serves GCC, Clang, clang-cl and MSVC. "
            "Where a compiler can't build a profile, configuring stops and says so."
        )
        if self.recipe.trains:
            notes.append(
                f"With PGO the build first makes an instrumented copy and trains it: `{name}-train`. "
                "It trains again when the code or the training changes. "
                f"`{name}-optimized` trains and builds."
            )
        return notes

    def own_training(self, profile: Profile) -> str:
        configure, build = self.commands(profile)
        option = f"-D{self.recipe.slug.upper()}_TRAINING=$PWD/train.sh"
        return f"{shlex.join(configure)} {option}\n{shlex.join(build)}"
