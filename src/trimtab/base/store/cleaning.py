"""Frees the disk that can be filled again by a run. It goes by marks that only trimtab leaves."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.model.cleanup import Cleanup, Holding
from trimtab.base.store.files import cache_folder, discard_folder, remove_folder
from trimtab.base.store.locks import lock, lock_beside
from trimtab.base.store.orphan_cleanup import end_leftovers
from trimtab.base.store.safe_build_path import safe_path_of, safe_paths
from trimtab.base.store.workdir import HISTORY_SITES, Workdir, holding, in_use, is_workdir

_WHAT = {
    "scratch": "what a killed run left",
    "stages": "stage records",
    "profiles": "builds",
    "sources": "source copies and environments",
    "report": "reports",
}


@dataclass(frozen=True)
class _Item:
    path: Path
    what: str
    goes: bool
    bin: Path | None = None  # where it is moved first, if half of it could pass for the whole


def clean(root: Path, *, reports: bool, dry_run: bool) -> Cleanup:
    """Every lock is taken before anything goes. It writes nothing, since the disk may be full."""
    root = root.resolve()
    with ExitStack() as locks:
        inventory = _Inventory(locks, reports, dry_run)
        items = [*inventory.workdir(root), *inventory.workdir(root / "demo"), *inventory.cache()]
        items += _abandoned_safe_paths([each.path for each in items if each.goes])
        freed, kept = (
            [Holding(str(each.path), each.what, _bytes_in(each.path)) for each in items if each.goes == goes]
            for goes in (True, False)
        )
        for item in (each for each in items if each.goes and not dry_run):
            if item.bin:
                discard_folder(item.path, item.bin)
            else:
                remove_folder(item.path)
    return Cleanup(
        workdir=str(root),
        dry_run=dry_run,
        freed_bytes=sum(each.bytes for each in freed),
        freed=freed,
        kept=kept,
    )


@dataclass(frozen=True)
class _Inventory:
    locks: ExitStack
    reports: bool
    dry_run: bool

    def workdir(self, root: Path) -> Iterator[_Item]:
        if root.is_symlink() or not is_workdir(root):
            return
        self.locks.enter_context(holding(workdir := Workdir(root)))
        self._quieten(bin := workdir.scratch_root)
        if workdir.safe_path != root:  # once that link has gone, nothing can use what is left there
            yield _Item(root / "profiles", "the link to its builds", True)
        for folder in (each for each in workdir.folders if each.parent == root):
            goes = self.reports or folder != workdir.report.parent
            yield from _found(_Item(folder, _WHAT[folder.name], goes, None if folder == bin else bin))
        for cell in _inside(workdir.footprint):
            yield from self.workdir(cell)
        for path in _inside(workdir.history):
            if path.name in HISTORY_SITES and lock_beside(path).is_file():
                if not self._lock(path):
                    raise in_use(path)
                self._quieten(path)
                yield from _found(_Item(path, "history's builds", True, bin))
            elif path.suffix != ".lock":
                yield _Item(path, "history", False)

    def cache(self) -> Iterator[_Item]:
        """Other projects share it, so what a run is using simply stays."""
        for path in _inside(cache_folder().resolve()):
            is_wine = path.name == "wine"
            if is_wine or lock_beside(path / "scratch").is_file():
                is_free = self._lock(path if is_wine else path / "scratch")
                what = "Wine's files" if is_wine else _WHAT["scratch"]
                yield from _found(_Item(path, what if is_free else "in use", is_free))

    def _lock(self, folder: Path) -> bool:
        try:
            return lock(self.locks.enter_context(lock_beside(folder).open("r+b")), wait=False)
        except FileNotFoundError:
            return True

    def _quieten(self, folder: Path) -> None:
        if not self.dry_run:
            end_leftovers(folder)


def _abandoned_safe_paths(going: list[Path]) -> list[_Item]:
    return [
        _Item(safe_path, _WHAT["profiles"], True)
        for safe_path, owner in safe_paths()
        if safe_path_of(owner) != safe_path
        or any((owner / "profiles").is_relative_to(path) for path in going)
    ]


def _found(item: _Item) -> Iterator[_Item]:
    if item.path.is_symlink():
        yield _Item(item.path, "a link, which is not followed", False)
    elif item.path.is_dir():
        yield item


def _inside(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() and not folder.is_symlink() else []


def _bytes_in(path: Path) -> int:
    """A link counts as itself, and a file with several names once."""
    files = [path] if path.is_symlink() or not path.is_dir() else _files_below(path)
    sizes = {}
    for file in files:
        with suppress(OSError):
            info = os.lstat(file)
            sizes[info.st_ino] = info.st_size
    return sum(sizes.values())


def _files_below(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        yield from (os.path.join(parent, name) for name in names)
        yield from filter(os.path.islink, (os.path.join(parent, name) for name in folders))
