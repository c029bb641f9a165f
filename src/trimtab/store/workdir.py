"""The work folder: its layout, its version, and the lock that gives it to one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trimtab.errors import InputError
from trimtab.store.files import empty_folder, remove_folder, write_atomically
from trimtab.store.locks import lock
from trimtab.store.stages import StageCache

MARKER = "trimtab-workdir.json"

_FORMAT = 1
_FOLDERS = ("profiles", "report", "scratch", "sources", "stages")
_USE_ANOTHER = "Name another folder with --workdir."


class _Marker(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Workdir:
    root: Path

    @property
    def folders(self) -> list[Path]:
        return [self.root / name for name in _FOLDERS]

    @property
    def stages(self) -> StageCache:
        return StageCache(self.root / "stages")

    @property
    def report(self) -> Path:
        return self.root / "report" / "index.html"

    def profile(self, name: str) -> Path:
        return self.root / "profiles" / name

    def source_copy(self, name: str) -> Path:
        return self.root / "sources" / name

    def forget_stages(self) -> None:
        for name in ("stages", "profiles", "sources"):
            remove_folder(self.root / name)

    def scratch(self, name: str) -> Path:
        """An empty folder that lasts until the end of the run."""
        return empty_folder(self.root / "scratch" / name)


@contextmanager
def open_workdir(root: Path) -> Iterator[Workdir]:
    workdir = claim_workdir(root)
    with (workdir.root / MARKER).open("r+b") as marker:
        if not lock(marker, wait=False):
            raise InputError(
                f"Another trimtab run is using {workdir.root}.", f"Wait for it to finish. Or: {_USE_ANOTHER}"
            )
        try:
            yield workdir
        finally:
            remove_folder(workdir.root / "scratch")


def claim_workdir(root: Path) -> Workdir:
    """Without its lock, for what keeps a folder of its own in there."""
    _claim(workdir := Workdir(root.resolve()))
    return workdir


def _claim(workdir: Workdir) -> None:
    root, marker = workdir.root, workdir.root / MARKER
    if root.exists() and not root.is_dir():
        raise InputError(f"The work folder {root} is a file.", _USE_ANOTHER)
    if marker.exists():
        try:
            found = msgspec.json.decode(marker.read_bytes(), type=_Marker).format
        except msgspec.DecodeError:
            raise InputError(f"{marker} is damaged.", f"Delete {root}. Or: {_USE_ANOTHER}") from None
        if found > _FORMAT:
            raise InputError(f"{root} was made by a newer trimtab.", f"Upgrade trimtab. Or: {_USE_ANOTHER}")
        return
    # trimtab deletes inside these folders, so they must be its own.
    if taken := [folder for folder in workdir.folders if folder.exists()]:
        raise InputError(f"{taken[0]} exists, and trimtab did not make it.", _USE_ANOTHER)
    try:
        root.mkdir(parents=True, exist_ok=True)
        if not any(root.iterdir()):
            (root / ".gitignore").write_text("*\n")
        write_atomically(marker, msgspec.json.encode(_Marker(_FORMAT)))
    except PermissionError:
        raise InputError(f"trimtab may not write to {root}.", _USE_ANOTHER) from None
