"""Copies a source tree for a build that writes into it."""

import os
import shutil
from functools import partial
from pathlib import Path

from trimtab.base.store.copies import SourceCopy
from trimtab.base.store.sources import SourceTree
from trimtab.toolchain.elf import is_archive, is_linked

_PRODUCT_SUFFIXES = (".o", ".obj", ".lo", ".la", ".gch", ".pch")
_LONG_AGO = (1_000_000, 1_000_000)


def copy_sources(sources: SourceTree, target: Path, notes: Path) -> bool:
    """Brings the copy up to date, and says whether that changed it."""
    copy = SourceCopy(sources, target, notes)
    changed = copy.update(partial(_set_time, is_update=not copy.is_new))
    if copy.is_new:
        _copy_repository(sources.root / ".git", target / ".git")
    return changed


def _set_time(copy: Path, *, is_update: bool) -> None:
    """Times are kept, since Automake would otherwise want to write `configure` again.

    What the user's own build left is made older than any source. So Make builds it afresh, and a
    binary that has no rule stays.
    """
    if copy.suffix in _PRODUCT_SUFFIXES or is_linked(copy) or is_archive(copy):
        os.utime(copy, _LONG_AGO)
    elif is_update:
        copy.touch()


def _copy_repository(original: Path, copy: Path) -> None:
    """Builds ask git for their version. This borrows the objects, so that git never writes to the user's."""
    if not (original / "objects").is_dir():
        return
    (copy / "objects" / "info").mkdir(parents=True, exist_ok=True)
    (copy / "objects" / "info" / "alternates").write_bytes(os.fsencode(original / "objects") + b"\n")
    shutil.copytree(original / "refs", copy / "refs", dirs_exist_ok=True)
    for name in ("HEAD", "index", "packed-refs", "shallow"):
        if (original / name).is_file():
            shutil.copyfile(original / name, copy / name)
