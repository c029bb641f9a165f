"""What adopt needs to know of a build system."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from trimtab.base.model.profile import Profile
from trimtab.workflows.adopt.patch import Patch
from trimtab.workflows.adopt.recipe import Recipe


class BuildFileWriter(ABC):
    main_file: ClassVar[str]  # its stamp lists the profiles that have been adopted
    offers_only_adopted: ClassVar[bool] = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @abstractmethod
    def write(self, patch: Patch) -> None: ...

    @abstractmethod
    def commands(self, profile: Profile) -> list[list[str]]:
        """What a user types in the source folder to build it."""

    @abstractmethod
    def product(self, profile: Profile, source: Path, file: str) -> Path:
        """Where those commands leave the file that trimtab's build folder has as `file`."""

    @abstractmethod
    def notes(self) -> list[str]:
        """For the page, in Markdown."""

    @abstractmethod
    def own_training(self, profile: Profile) -> str:
        """A command that trains with the reader's script."""
