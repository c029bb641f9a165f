"""Builds trimtab's helper libraries, and has the loader put one into a workload's processes."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.workload import Workload
from trimtab.base.process.run import run
from trimtab.base.store.files import digest, file_digest, write_atomically
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.programs import TOOL_TIMEOUT, first_found, stamp, versions_on_path

C_OPTIONS = ("-x", "c", "-O1", "-fPIC", "-w", "-fno-stack-protector", "-U_FORTIFY_SOURCE")


def host_compiler() -> Path | None:
    return first_found(["cc", "gcc", "clang", *versions_on_path("clang")])


def helper_library(source: str, output: Path, probes: ProbeCache, compiler: Path | None = None) -> Path:
    """Puts the library of that C file at `output`. Raises ToolMissingError if it doesn't build here."""
    folder, found = Path(__file__).parent, compiler or host_compiler()
    if sys.platform != "linux" or not found:
        raise ToolMissingError(f"trimtab's {source} needs Linux and a C compiler.", "apt install gcc")

    def built() -> bytes:
        output.parent.mkdir(parents=True, exist_ok=True)
        words: list[str | Path] = [*C_OPTIONS, "-shared", "-pthread", folder / source, "-o", output, "-ldl"]
        if not (result := run([found, *words], timeout=TOOL_TIMEOUT)).ok:
            raise ToolMissingError(f"trimtab's {source} does not build here: {result.complaint}")
        return output.read_bytes()

    sources = [*map(file_digest, sorted(folder.glob("*.c")))]  # one includes another
    code = probes.remembered(digest(source, stamp(found), sources), bytes, built)
    if code and not (output.exists() and output.read_bytes() == code):
        write_atomically(output, code)
    return output


@contextmanager
def preloading(library: Path, workload: Workload) -> Iterator[dict[str, str]]:
    """Gives the variable to set. The loader splits paths at spaces, so such a path goes by descriptor."""
    with library.open("rb") as file:
        name = f"/proc/{os.getpid()}/fd/{file.fileno()}" if re.search(r"[\s:]", str(library)) else library
        theirs = workload.env.get("LD_PRELOAD", os.environ.get("LD_PRELOAD", ""))
        yield {"LD_PRELOAD": f"{theirs} {name}".strip()}
