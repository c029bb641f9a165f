"""What adopt needs to know of a build system."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from trimtab.base.config.load import Config
from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.profile import Profile
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.project import AdoptedProject
from trimtab.systems.adoption.render import render
from trimtab.toolchain.bolt import INSTRUMENT
from trimtab.toolchain.compiler import compiler_variables
from trimtab.toolchain.programs import which


class BuildFileWriter(ABC):
    main_file: ClassVar[str]  # its stamp lists the profiles that have been adopted
    usual_folder: ClassVar[str] = ""  # for its files, where the user names none
    offers_only_adopted: ClassVar[bool] = False

    def __init__(self, project: AdoptedProject) -> None:
        self.project = project

    @staticmethod
    def own_options(config: Config, graph: BuildGraph) -> list[OwnOption]:
        """The project's options for optimising that are no mere switches."""
        return []

    def render(self, template: str, **values: object) -> str:
        """From the `templates` folder beside the writer's own file. A function among `values` is a filter."""
        own = type(self).__module__.rpartition(".")[0]
        return render(template, [own], {"project": self.project, "instrument": INSTRUMENT, **values})

    def environment(self, jobs: int) -> dict[str, str]:
        """What its commands need, to run here as they would for a user."""
        return {}

    def commands(self, profile: Profile) -> list[list[str]]:
        """What a user types in the source folder to build it."""
        variables = self._compiler_variables(profile)
        prefix = ["env", *(f"{name}={value}" for name, value in variables.items())] if variables else []
        return [[*prefix, *each] for each in self.build_commands(profile)]

    def _compiler_variables(self, profile: Profile) -> dict[str, str]:
        compiler = self.project.compiler_of(profile).path
        variables = compiler_variables(compiler)
        if not (profile.compiler or self.project.config.project.compiler or variables.keys() & {*os.environ}):
            return {}  # the build chose it by itself, and will again
        if (on_path := which(compiler.name)) and on_path.samefile(compiler):
            return variables
        return {name: str(compiler.with_name(value)) for name, value in variables.items()}

    @abstractmethod
    def write(self, patch: Patch) -> None: ...

    @abstractmethod
    def build_commands(self, profile: Profile) -> list[list[str]]:
        """The commands, with whatever compiler the environment names."""

    @abstractmethod
    def product(self, profile: Profile, source: Path, file: str) -> Path:
        """Where those commands leave the file that trimtab's build folder has as `file`."""

    @abstractmethod
    def notes(self) -> list[str]:
        """For the page, in Markdown."""

    @abstractmethod
    def own_training(self, profile: Profile) -> str:
        """A command that trains with the reader's script."""
