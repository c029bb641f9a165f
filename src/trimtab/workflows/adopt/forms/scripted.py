"""Forms built on optimize.sh, which trains and rebuilds where the build system has no way to."""

import os
import shlex
import zipfile
from pathlib import Path
from typing import ClassVar

from trimtab.base.config.commands import split_command
from trimtab.base.device.base import PLACEHOLDER
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import Workload
from trimtab.build.targets import named_targets
from trimtab.systems.make.builder import configures
from trimtab.systems.wheel.builder import fixed_build_folder
from trimtab.workflows.adopt.forms.base import BuildFileWriter
from trimtab.workflows.adopt.patch import Patch
from trimtab.workflows.adopt.render import render, shell_word

SCRIPT = "optimize.sh"

_WHOLE_BUILD = (
    "The script puts stand-ins for the compilers first on `PATH`, so the flags reach every C and C++ file. "
    "`CC` and `CXX` choose the compiler: GCC or Clang."
)


class Scripted(BuildFileWriter):
    main_file = SCRIPT
    template: ClassVar[str]

    def write(self, patch: Patch) -> None:
        if excluding := [each.name for each in self.recipe.offered if each.exclude]:
            patch.hazards.append(f"'{excluding[0]}' excludes source files, which only CMake's form can say.")
        if not self.needs_script():
            return
        runs = [self._run(each) for each in self.recipe.config.training]
        values = {"runs": runs, "bolted": [self._bolted(each.name) for each in self.recipe.bolted]}
        patch.own(SCRIPT, render(self.template, self.recipe, **values, **self.values()))

    def needs_script(self) -> bool:
        return True

    def values(self) -> dict[str, object]:
        """What the form's own template needs."""
        config = self.recipe.config
        return {"options": config.project.configure, "goals": named_targets(config)}

    def placeholders(self) -> dict[str, str]:
        return {"{build}": '"$build"', "{source}": '"$source"', PLACEHOLDER: '"$RUNNER"'}

    def _bolted(self, file: str) -> str:
        return shell_word(f"{{build}}/{file}", self.placeholders())

    def _run(self, workload: Workload) -> str:
        values = self.placeholders()
        words = ["$RUNNER" if each == PLACEHOLDER else shell_word(each, values) for each in workload.argv]
        if workload.argv[0].startswith("{build}") and self.recipe.prefix:
            suffix = self.recipe.compiler.platform.program_suffix
            words[:1] = ["$RUNNER", words[0].removesuffix(suffix) + suffix]
        settings = [f"{name}={shell_word(value, values)}" for name, value in workload.env.items()]
        return " ".join(
            [*settings, *words, *([f"<{shell_word(workload.stdin, values)}"] if workload.stdin else [])]
        )

    def commands(self, profile: Profile) -> list[list[str]]:
        return [["sh", SCRIPT, profile.name]]

    def own_training(self, profile: Profile) -> str:
        return f"TRAINING=$PWD/train.sh {shlex.join(self.commands(profile)[0])}"


class MakeForm(Scripted):
    template = "make.sh"

    def write(self, patch: Patch) -> None:
        super().write(patch)
        patch.own("optimize.mk", render("optimize.mk", self.recipe))

    def values(self) -> dict[str, object]:
        return super().values() | {"configures": configures(self.recipe.config.source)}

    def commands(self, profile: Profile) -> list[list[str]]:
        return [["make", "-f", "optimize.mk", profile.name]]

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / file

    def notes(self) -> list[str]:
        return ["It builds everything again, in place, so that `make install` can follow.", _WHOLE_BUILD]


class CommandForm(Scripted):
    template = "command.sh"

    def values(self) -> dict[str, object]:
        table = self.recipe.config.project
        values = {"{build}": '"$build"', "{source}": '"$build"', "{jobs}": '"$(getconf _NPROCESSORS_ONLN)"'}
        words = [*split_command(table.build or ()), *table.configure]
        return {"command": " ".join(shell_word(each, values) for each in words)}

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / ".optimize" / "build" / file

    def notes(self) -> list[str]:
        return ["It builds a fresh copy of the source, in `.optimize/build`.", _WHOLE_BUILD]


class WheelForm(Scripted):
    template = "wheel.sh"

    def values(self) -> dict[str, object]:
        config = self.recipe.config
        return {"options": [*fixed_build_folder(config.source), *config.project.configure]}

    def placeholders(self) -> dict[str, str]:
        return super().placeholders() | dict.fromkeys(["{build}/bin/python", "{build}/bin/python3"], "python")

    def _bolted(self, file: str) -> str:
        """A module's name holds the Python's version, which differs from wheel to wheel."""
        folder, name = os.path.split(_in_wheel(file))
        return f'"$build"/{shlex.quote(os.path.join(folder, name.partition(".")[0]))}.*so'

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        unpacked = source / ".optimize" / "unpacked"
        for wheel in sorted(source.glob("dist/*.whl"), key=os.path.getmtime)[-1:]:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(unpacked)
        return next(unpacked.glob(f"*.data/*/{_in_wheel(file)}"), unpacked / _in_wheel(file))

    def notes(self) -> list[str]:
        name = self.recipe.adopted[-1].name
        repair = f"rm -rf /tmp/optimized && sh {SCRIPT} {name} /tmp/optimized"
        repair += " && auditwheel repair -w {dest_dir} /tmp/optimized/*.whl"
        return [
            "The wheel lands in `dist/`, or in the script's second argument. `PYTHON` picks the Python.",
            _WHOLE_BUILD,
            f"To make `{name}` the default of the Linux wheels that cibuildwheel releases, add this to "
            "`pyproject.toml`. It builds and trains once for each Python. The image needs the tools.\n\n"
            f'```toml\n[tool.cibuildwheel.linux]\nrepair-wheel-command = "{repair}"\n```',
        ]


def _in_wheel(file: str) -> str:
    return file.partition("site-packages/")[2] or file
