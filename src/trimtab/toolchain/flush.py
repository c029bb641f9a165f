"""Builds flush_on_exit.c, which keeps a training process's counts, and reads the marks that it leaves."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.process.run import Finished, run
from trimtab.base.store.files import digest, file_digest, write_atomically
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.programs import TOOL_TIMEOUT, first_found, stamp, versions_on_path

BOLT_COUNTS = "TRIMTAB_BOLT_COUNTS"
LINKED_SOURCE = Path(__file__).with_name("flush_on_exit.c")

_PRELOADED_SOURCE = Path(__file__).with_name("flush_preloaded.c")


def host_compiler() -> Path | None:
    return first_found(["cc", "gcc", "clang", *versions_on_path("clang")])


def compile_object(command: Sequence[str | Path], output: Path, counts: Path) -> None:
    folder = "".join(f"\\{byte:03o}" for byte in os.fsencode(counts))
    result = _compile(command, [f'-DFOLDER="{folder}"', "-c", LINKED_SOURCE], output)
    if not result.ok:
        raise BuildError(f"Could not compile trimtab's helper for training runs: {result.complaint}")


def provide_library(library: Path) -> Path | None:
    """Puts the library to preload at that path, if it builds on this machine."""
    compiler = host_compiler() if sys.platform == "linux" else None
    if not compiler:
        return None

    def built() -> bytes | None:
        result = _compile([compiler], ["-shared", "-pthread", _PRELOADED_SOURCE, "-ldl"], library)
        return library.read_bytes() if result.ok else None

    key = digest(stamp(compiler), file_digest(LINKED_SOURCE), file_digest(_PRELOADED_SOURCE))
    if not (code := ProbeCache().remembered(key, bytes, built)):
        return None
    if not (library.exists() and library.read_bytes() == code):
        write_atomically(library, code)
    return library


def take_lost(counts: Path) -> set[str]:
    """The programs that have left a mark in the folder. It removes the marks."""
    marks = list(counts.glob("unwritten.*.*"))
    marks = [mark for mark in marks if mark.is_file() and not mark.stat().st_size]
    for mark in marks:
        mark.unlink(missing_ok=True)
    return {mark.name.split(".", 2)[2] or "a program with no name" for mark in marks}


def _compile(command: Sequence[str | Path], words: Sequence[str | Path], output: Path) -> Finished:
    output.parent.mkdir(parents=True, exist_ok=True)
    return run([*command, "-x", "c", "-O1", "-fPIC", "-w", *words, "-o", output], timeout=TOOL_TIMEOUT)
