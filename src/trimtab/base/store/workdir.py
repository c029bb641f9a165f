"""The work folder: its layout, its version, and the lock that gives it to one run at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.store.files import discard_folder, empty_folder, remove_folder, remove_partials
from trimtab.base.store.locks import lock
from trimtab.base.store.orphan_cleanup import taking_over
from trimtab.base.store.safe_build_path import open_safe_path, safe_path_of
from trimtab.base.store.stages import StageCache

MARKER = "trimtab-workdir.json"
DEFAULT_NAME = ".trimtab"
# Where history builds. All as long as each other, for projects that compile their build folder's path in.
HISTORY_SITES = ("head", "past", "base")

_FORMAT = 1
_USE_ANOTHER = "Name another folder with --workdir."


class _Marker(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Workdir:
    root: Path

    @property
    def folders(self) -> list[Path]:
        """Those that are trimtab's alone."""
        scratch = dict.fromkeys([self.scratch_root, self.safe_path / "scratch"])
        return [*scratch, *self.cached, self.report.parent]

    @property
    def safe_path(self) -> Path:
        """Where compilers work: here, unless this path would break them."""
        return safe_path_of(self.root) or self.root

    @property
    def profiles(self) -> Path:
        return self.safe_path / "profiles"

    @property
    def cached(self) -> list[Path]:
        """Records come first, so that removing these in turn never leaves one without its files."""
        return [self.root / "stages", self.profiles, self.root / "sources"]

    @property
    def scratch_root(self) -> Path:
        return self.root / "scratch"

    @property
    def history(self) -> Path:
        return self.root / "history"

    @property
    def history_store(self) -> Path:
        return self.history / "history.db"

    @property
    def footprint(self) -> Path:
        """It holds a work folder for each cell."""
        return self.root / "footprint"

    @property
    def stages(self) -> StageCache:
        return StageCache(self.root / "stages")

    @property
    def report(self) -> Path:
        return self.root / "report" / "index.html"

    @property
    def tuning_report(self) -> Path:
        return self.report.parent / "tune" / "index.html"

    @property
    def advice_report(self) -> Path:
        return self.report.parent / "advise" / "index.html"

    def profile(self, name: str) -> Path:
        return self.profiles / name

    def source_copy(self, name: str) -> Path:
        return self.root / "sources" / name

    def forget_stages(self) -> None:
        for folder in self.cached:
            discard_folder(folder, empty_folder(folder.with_name("scratch") / "bin") / "discarded")

    def scratch(self, name: str) -> Path:
        """An empty folder that lasts until the end of the run."""
        return empty_folder(self.safe_path / "scratch" / name)


@contextmanager
def open_workdir(root: Path) -> Iterator[Workdir]:
    with holding(workdir := claim_workdir(root)):
        try:
            with taking_over(workdir.scratch_root):
                remove_partials(workdir.report.parent)
                if DEFAULT_NAME in workdir.root.parts:  # a folder that the user chose is used as it is
                    open_safe_path(workdir.root)
                yield workdir
        finally:
            remove_folder(workdir.safe_path / "scratch")
            remove_folder(workdir.scratch_root)


@contextmanager
def holding(workdir: Workdir) -> Iterator[None]:
    """Its lock. It writes nothing, and so works on a full disk."""
    with (workdir.root / MARKER).open("r+b") as marker:
        if not lock(marker, wait=False):
            raise in_use(workdir.root, f" Or: {_USE_ANOTHER}")
        yield


def in_use(folder: Path, otherwise: str = "") -> InputError:
    return InputError(f"Another trimtab run is using {folder}.", f"Wait for it to finish.{otherwise}")


def claim_workdir(root: Path) -> Workdir:
    """Without its lock, for what keeps a folder of its own in there."""
    workdir = Workdir(root := root.resolve())
    if root.exists() and not root.is_dir():
        raise InputError(f"The work folder {root} is a file.", _USE_ANOTHER)
    # Before the marker is looked for, since another run may make the one and then the others meanwhile.
    taken = [folder for folder in workdir.folders if folder.exists()]
    if is_workdir(root):
        return workdir
    if taken and not (root / MARKER).exists():  # trimtab deletes inside these, so they must be its own
        raise InputError(f"{taken[0]} exists, and trimtab did not make it.", _USE_ANOTHER)
    try:
        root.mkdir(parents=True, exist_ok=True)
        if all(each.name == ".gitignore" and not each.stat().st_size for each in root.iterdir()):
            _fill(root / ".gitignore", b"*\n")
        _fill(root / MARKER, msgspec.json.encode(_Marker(_FORMAT)))
    except PermissionError:
        raise InputError(f"trimtab may not write to {root}.", _USE_ANOTHER) from None
    return workdir


def is_workdir(root: Path) -> bool:
    """Refuses one that this release can't use. An empty marker is of a claim that was not finished."""
    marker = root / MARKER
    try:
        if not (marker.is_file() and (text := marker.read_bytes())):
            return False
        found = msgspec.json.decode(text, type=_Marker).format
    except PermissionError:
        if sys.platform != "win32":
            raise
        return True  # a run is using it, and Windows lets no one read a locked file
    except msgspec.DecodeError:
        raise InputError(
            f"{marker} is damaged.", f"Empty that file, and trimtab will write it again. Or: {_USE_ANOTHER}"
        ) from None
    if found > _FORMAT:
        raise InputError(f"{root} was made by a newer trimtab.", f"Upgrade trimtab. Or: {_USE_ANOTHER}")
    return True


def _fill(path: Path, data: bytes) -> None:
    """In place: two runs that each put a new marker there would each lock their own."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(data)
