"""A full disk must not pass for a broken build, test, workload or commit."""

import re
import shutil
from pathlib import Path

from trimtab.base.errors import DiskFullError

_NEARLY_FULL_BYTES = 1024 * 1024
_NO_SPACE = re.compile(r"no space left on device|disk quota exceeded", re.IGNORECASE)


def check_disk(output: str, folder: Path | None) -> None:
    """A tool can't complain into a log that is on the full disk, and many don't check their writes."""
    if _NO_SPACE.search(output) or (folder and _is_nearly_full(folder)):
        raise DiskFullError(folder)


def _is_nearly_full(folder: Path) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.total > 0 and usage.free < _NEARLY_FULL_BYTES  # some file systems give no figures
