"""A place in the user's cache for the builds of a work folder whose own path would break them.

GCC's LTO, libtool and many makefiles can't work under a path with a space, a quote or a dollar sign.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trimtab.base.store.files import cache_folder, digest, empty_folder

_HOME = "annex"  # released work folders link to this name
_LINK = "profiles"
_OWNER = "owner"
_TROUBLE = re.compile(r"[^\w/.+~@-]")


def safe_path_of(root: Path) -> Path | None:
    """A copy of a work folder has the original's link, but not its name."""
    target = _linked_safe_path(root)
    return target if target and target.name == _name_for(root) else None


def open_safe_path(root: Path) -> None:
    """Call with the work folder's lock held. Builds that are in place stay there, as all do if this fails."""
    link, safe_path = root / _LINK, cache_folder().resolve() / _HOME / _name_for(root)
    if (own := safe_path_of(root)) and own.is_dir():
        return
    if _linked_safe_path(root):
        link.unlink()
    if _is_plain(root) or not _is_plain(safe_path) or os.path.lexists(link):
        return
    with suppress(OSError):
        (empty_folder(safe_path) / _OWNER).symlink_to(root)
        link.symlink_to(safe_path / _LINK, target_is_directory=True)


def safe_paths() -> Iterator[tuple[Path, Path]]:
    """Each, with the work folder that it was made for."""
    for safe_path in sorted((cache_folder().resolve() / _HOME).glob("*")):
        if (safe_path / _OWNER).is_symlink():
            yield safe_path, (safe_path / _OWNER).readlink()


def _linked_safe_path(root: Path) -> Path | None:
    link = root / _LINK
    target = link.readlink().parent if link.is_symlink() else None
    return target if target and target.parent.name == _HOME else None


def _name_for(root: Path) -> str:
    return digest(os.fsencode(root))[:16]


def _is_plain(path: Path) -> bool:
    return not _TROUBLE.search(path.as_posix().removeprefix(path.drive))
