"""A place in the user's cache for the builds of a work folder whose own path would break them.

GCC's LTO, libtool and many makefiles can't work under a path with a space, a quote or a dollar sign.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trimtab.store.files import cache_folder, digest, empty_folder

_HOME = "annex"
_LINK = "profiles"
_OWNER = "owner"
_TROUBLE = re.compile(r"[^\w/.+~@-]")


def annex_of(root: Path) -> Path | None:
    """A copy of a work folder has the original's link, but not its name."""
    target = _linked_annex(root)
    return target if target and target.name == _name_for(root) else None


def open_annex(root: Path) -> None:
    """Call with the work folder's lock held. Builds that are in place stay there, as all do if this fails."""
    link, annex = root / _LINK, cache_folder().resolve() / _HOME / _name_for(root)
    if (own := annex_of(root)) and own.is_dir():
        return
    if _linked_annex(root):
        link.unlink()
    if _is_plain(root) or not _is_plain(annex) or os.path.lexists(link):
        return
    with suppress(OSError):
        (empty_folder(annex) / _OWNER).symlink_to(root)
        link.symlink_to(annex / _LINK, target_is_directory=True)


def annexes() -> Iterator[tuple[Path, Path]]:
    """Each, with the work folder that it was made for."""
    for annex in sorted((cache_folder().resolve() / _HOME).glob("*")):
        if (annex / _OWNER).is_symlink():
            yield annex, (annex / _OWNER).readlink()


def _linked_annex(root: Path) -> Path | None:
    link = root / _LINK
    target = link.readlink().parent if link.is_symlink() else None
    return target if target and target.parent.name == _HOME else None


def _name_for(root: Path) -> str:
    return digest(os.fsencode(root))[:16]


def _is_plain(path: Path) -> bool:
    return not _TROUBLE.search(path.as_posix().removeprefix(path.drive))
