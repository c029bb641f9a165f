"""Has the loader put one of trimtab's helper libraries into a workload's processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trimtab.base.model.workload import Workload


@contextmanager
def preloading(library: Path, workload: Workload) -> Iterator[dict[str, str]]:
    """Gives the variable to set. The loader splits paths at spaces, so such a path goes by descriptor."""
    with library.open("rb") as file:
        name = f"/proc/{os.getpid()}/fd/{file.fileno()}" if re.search(r"[\s:]", str(library)) else library
        theirs = workload.env.get("LD_PRELOAD", os.environ.get("LD_PRELOAD", ""))
        yield {"LD_PRELOAD": f"{theirs} {name}".strip()}
