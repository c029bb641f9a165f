"""Keeps a copy of a source tree up to date with the user's edits, and leaves what a build wrote there."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from trimtab.base.store.files import fresh_copy
from trimtab.base.store.names import printable_name
from trimtab.base.store.sources import SourceTree
from trimtab.base.store.stages import StageCache

_RECORD = "copied"


class SourceCopy:
    def __init__(self, sources: SourceTree, target: Path, notes: Path) -> None:
        self._sources, self._target, self._records = sources, target, StageCache(notes)
        self._key = str(sources.root)
        known = self._records.load(_RECORD, self._key, dict[str, str])
        self._copied = known if known and target.is_dir() else {}

    @property
    def is_new(self) -> bool:
        return not self._copied

    def update(self, set_time: Callable[[Path], None] = Path.touch) -> bool:
        """Says whether that changed it. `set_time` gets each new copy, which has its original's time."""
        current, copied = self._sources.printable_files, self._copied
        if not (changed := {name for name, _ in copied.items() ^ current.items()}):
            return False
        # If this is cut off, those could hold either content.
        self._records.save(_RECORD, self._key, copied | dict.fromkeys(changed, ""))
        for name in copied.keys() - current.keys():
            (self._target / name).unlink(missing_ok=True)
        for name in (each for each in self._sources.files if printable_name(each) in changed):
            fresh_copy(self._sources.root / name, copy := self._target / name)
            copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
            set_time(copy)
        if self.is_new:
            _copy_empty_folders(self._sources, self._target)
        self._records.save(_RECORD, self._key, current)
        return True


def _copy_empty_folders(sources: SourceTree, target: Path) -> None:
    """A build may expect its obj/ to be there."""
    folders = {parent for name in sources.files for parent in Path(name).parents}
    for folder in folders:
        for entry in os.scandir(sources.root / folder):
            if (
                folder / entry.name not in folders
                and entry.is_dir()
                and not any(f for _, _, f in os.walk(entry))
            ):
                shutil.copytree(entry, target / folder / entry.name, dirs_exist_ok=True)
