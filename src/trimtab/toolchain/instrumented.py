"""Counts the functions that an instrumented build has counters for, whether or not they ever run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trimtab.base.process.run import run

_FILES_AT_ONCE = 100
_IS_SHARED = re.compile(r"_Z(?!L|.*_GLOBAL__N_)")  # C++, and not static


def distinct_functions(found: Iterable[tuple[str, str]]) -> int:
    """Of (source, name). Every user of an inline function or a template compiles it, so those count once."""
    return len({("", name) if _IS_SHARED.match(name) else (source, name) for source, name in found})


def distinct_linked_functions(found: Iterable[tuple[Path, str]]) -> int:
    """Of (linked file, name). Programs share their libraries' functions, but each has its own main."""
    return len({(file if name == "main" else None, name) for file, name in found})


def output_lines(tool: Sequence[str | Path], files: Sequence[Path], listing: Path) -> Iterator[str]:
    """All that the tool prints of the files. It may fail on some."""
    for start in range(0, len(files), _FILES_AT_ONCE):
        listing.unlink(missing_ok=True)
        run([*tool, *files[start : start + _FILES_AT_ONCE]], log=listing)
        with listing.open(errors="surrogateescape") as lines:
            next(lines)  # the command
            yield from lines
        listing.unlink()


def symbols(nm: Path | None, files: Sequence[Path], pattern: str, listing: Path) -> list[tuple[Path, str]]:
    """Each file with each name that the pattern's group takes from one of its symbols."""
    wanted = re.compile(rf"(.+): {pattern} \S .*")
    lines = output_lines([nm, "-a", "-A", "-P"], files, listing) if nm else ()
    return [(Path(found[1]), found[2]) for line in lines if (found := wanted.match(line))]
