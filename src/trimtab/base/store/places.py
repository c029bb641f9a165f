"""Where the work folder is, when no option names it."""

import os
from pathlib import Path

from trimtab.base.store.files import cache_folder, digest
from trimtab.base.store.workdir import DEFAULT_NAME, Workdir


def default_workdir(folder: Path) -> Path:
    """Beside the config. A read-only project's is in the user's cache, unless that would hide its history."""
    beside = folder / DEFAULT_NAME
    if os.access(beside if beside.exists() else folder, os.W_OK) or Workdir(beside).history.exists():
        return beside
    return cache_folder() / "work" / digest(os.fsencode(folder))[:16]
