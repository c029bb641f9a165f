"""What a reader knows beyond the bytes: where they came from, and where to say what it noticed."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.base.errors import some_of


class Remarks:
    """Says a thing once, however many members of an archive it holds for."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, subject: str, remark: str) -> None:
        self._subjects.setdefault(remark, {})[subject] = None

    def lines(self) -> list[str]:
        return [f"{some_of(subjects, 1)}: {remark}" for remark, subjects in self._subjects.items()]


class Reading:
    """What all the files of one report share."""

    def __init__(self, debug_files: list[str], debug_folders: list[str]) -> None:
        self.debug_files = debug_files
        self.debug_folders = debug_folders
        self.on_symbols: Callable[[list[str]], None] = lambda names: None
        self.used_debug_files: set[str] = set()
        self.warnings = Remarks()
        self.notes = Remarks()


class Context(NamedTuple):
    reading: Reading
    name: str  # for messages
    path: str  # the file, or the archive that holds it

    def warn(self, remark: str) -> None:
        self.reading.warnings.add(self.name, remark)

    def note(self, remark: str) -> None:
        self.reading.notes.add(self.name, remark)
