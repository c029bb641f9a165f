"""Writers of optimize.sh, which trains and rebuilds where the build system has no way to."""

import shlex
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from trimtab.base.device.base import PLACEHOLDER
from trimtab.base.device.self_contained import self_contained
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import Workload
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.render import shell_word
from trimtab.systems.adoption.writer import BuildFileWriter

SCRIPT = "optimize.sh"

WHOLE_BUILD = (
    "The script puts wrappers for the compilers first on `PATH`, so the flags reach every C and C++ file. "
    "`CC` and `CXX` choose the compiler: GCC or Clang."
)


class ScriptWriter(BuildFileWriter):
    main_file = SCRIPT
    template: ClassVar[str]

    def write(self, patch: Patch) -> None:
        if excluding := [each.name for each in self.project.offered if each.exclude]:
            patch.hazards.append(
                f"'{excluding[0]}' excludes source files, which only a CMake project's option can say."
            )
        if not self.needs_script():
            return
        runs = [self._run(each) for each in self.project.config.training]
        values = {"runs": runs, "bolted": [self._bolted(each.name) for each in self.project.bolted]}
        paths = {
            "{raw}": '"$work/counts"',
            "{counts}": '"$work/counts"',
            "{profdata}": '"$work/counts.profdata"',
        }
        with_paths = partial(_shell_words, paths)
        text = self.render(self.template, with_paths=with_paths, **values, **self.values())
        patch.own(self.script, text)

    @property
    def script(self) -> str:
        return self.project.placed(SCRIPT)

    def needs_script(self) -> bool:
        return True

    def values(self) -> dict[str, object]:
        """What the writer's own template needs."""
        config = self.project.config
        return {"options": config.project.configure, "goals": self.project.targets}

    def placeholders(self) -> dict[str, str]:
        return {"{build}": '"$build"', "{source}": '"$source"', PLACEHOLDER: '"$RUNNER"'}

    def _bolted(self, file: str) -> str:
        return shell_word(f"{{build}}/{file}", self.placeholders())

    def _run(self, workload: Workload) -> str:
        values, workload = self.placeholders(), self_contained(workload, runs_here=not self.project.prefix)
        words = ["$RUNNER" if each == PLACEHOLDER else shell_word(each, values) for each in workload.argv]
        if workload.argv[0].startswith("{build}") and self.project.prefix:
            suffix = self.project.compiler.platform.program_suffix
            words[:1] = ["$RUNNER", words[0].removesuffix(suffix) + suffix]
        settings = [f"{name}={shell_word(value, values)}" for name, value in workload.env.items()]
        return " ".join(
            [*settings, *words, *([f"<{shell_word(workload.stdin, values)}"] if workload.stdin else [])]
        )

    def build_commands(self, profile: Profile) -> list[list[str]]:
        return [["sh", self.script, profile.name]]

    def own_training(self, profile: Profile) -> str:
        return f"TRAINING=$PWD/train.sh {shlex.join(self.commands(profile)[0])}"


def _shell_words(values: dict[str, str], words: Iterable[str]) -> str:
    return " ".join(shell_word(each, values) for each in words)
