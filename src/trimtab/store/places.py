"""Where the work folder is, when no option names it."""

import os
from pathlib import Path

from trimtab.store.files import cache_folder, digest
from trimtab.store.workdir import DEFAULT_NAME


def default_workdir(folder: Path) -> Path:
    """Beside the config. For a folder that is read-only, it is in the user's cache."""
    beside = folder / DEFAULT_NAME
    if os.access(beside if beside.exists() else folder, os.W_OK):
        return beside
    return cache_folder() / "work" / digest(os.fsencode(folder))[:16]
