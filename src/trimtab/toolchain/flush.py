"""Builds flush_on_exit.c, which keeps a training process's counts, and reads the marks that it leaves."""

import os
from collections.abc import Sequence
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.process.run import run
from trimtab.toolchain.preload import C_OPTIONS
from trimtab.toolchain.programs import TOOL_TIMEOUT

BOLT_COUNTS = "TRIMTAB_BOLT_COUNTS"
LINKED_SOURCE = Path(__file__).with_name("flush_on_exit.c")


def compile_object(command: Sequence[str | Path], output: Path, counts: Path) -> None:
    folder = "".join(f"\\{byte:03o}" for byte in os.fsencode(counts))
    output.parent.mkdir(parents=True, exist_ok=True)
    words: list[str | Path] = [*C_OPTIONS, f'-DFOLDER="{folder}"', "-c", LINKED_SOURCE, "-o", output]
    result = run([*command, *words], timeout=TOOL_TIMEOUT)
    if not result.ok:
        raise BuildError(f"Could not compile trimtab's helper for training runs: {result.complaint}")


def take_lost(counts: Path) -> set[str]:
    """The programs that have left a mark in the folder. It removes the marks."""
    marks = list(counts.glob("unwritten.*.*"))
    marks = [mark for mark in marks if mark.is_file() and not mark.stat().st_size]
    for mark in marks:
        mark.unlink(missing_ok=True)
    return {mark.name.split(".", 2)[2] or "a program with no name" for mark in marks}
