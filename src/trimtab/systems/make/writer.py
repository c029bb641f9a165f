"""optimize.sh, and a makefile that runs it."""

from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.script import WHOLE_BUILD, ScriptWriter
from trimtab.systems.make.builder import configures
from trimtab.systems.make.variables import optimisation_variables
from trimtab.systems.wrapped.writing import LATER_COMMANDS, archive_values


class MakeWriter(ScriptWriter):
    template = "make.sh"

    @staticmethod
    def own_options(config: Config, graph: BuildGraph) -> list[OwnOption]:
        if configures(config.source):
            return []
        return list(optimisation_variables(config.source, config.project.configure))

    def write(self, patch: Patch) -> None:
        super().write(patch)
        patch.own(self._makefile, self.render("optimize.mk", script=self.script))

    @property
    def _makefile(self) -> str:
        return self.project.placed("optimize.mk")

    def values(self) -> dict[str, object]:
        return (
            super().values()
            | archive_values(self.project)
            | {"configures": configures(self.project.config.source)}
        )

    def build_commands(self, profile: Profile) -> list[list[str]]:
        return [["make", "-f", self._makefile, profile.name]]

    def environment(self, jobs: int) -> dict[str, str]:
        return {"MAKEFLAGS": f"-j{jobs}"}

    def product(self, profile: Profile, source: Path, file: str) -> Path:
        return source / file

    def notes(self) -> list[str]:
        in_place = "It builds everything again, in place, so that `make install` can follow."
        return [in_place, WHOLE_BUILD, f"{LATER_COMMANDS} For example: `.optimize/run make check`."]
