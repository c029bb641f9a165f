"""The shared libraries that a program loads, found without running it, as a cross build needs."""

import os
from collections.abc import Iterator
from pathlib import Path

from trimtab.base.process.run import run
from trimtab.build.folder import Build
from trimtab.toolchain.elf import is_elf, read_needs
from trimtab.toolchain.programs import TOOL_TIMEOUT


def loaded_libraries(program: Path, build: Build, link_arguments: tuple[str, ...]) -> dict[str, Path | None]:
    """Each one's real file by the name that is asked for, directly or not. None where it wasn't found."""
    linked = [Path(word[2:]) if word[:2] == "-L" else Path(word).parent for word in link_arguments]
    folders = [path.parent for path in build.linked_files(build.graph.targets).values()]
    folders += [build.path / each for each in linked if each != Path()]
    return find_libraries(program, folders, build.graph.compilers[0])


def find_libraries(program: Path, folders: list[Path], compiler: Path | None) -> dict[str, Path | None]:
    found: dict[str, Path | None] = {}
    pending = [program]
    while pending:
        needs = read_needs(user := pending.pop())
        own = [
            Path(each.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", str(user.parent)))
            for each in needs.folders
        ]
        for name in (each for each in needs.libraries if each not in found):
            places = _places(name, [*own, *folders], compiler)
            found[name] = next((each.resolve() for each in places if each.is_file() and is_elf(each)), None)
            pending += filter(None, [found[name]])
    return found


def _places(name: str, folders: list[Path], compiler: Path | None) -> Iterator[Path]:
    yield from (folder / name for folder in folders)
    answer = (
        run([compiler, f"-print-file-name={name}"], timeout=TOOL_TIMEOUT).output.strip() if compiler else ""
    )
    if os.path.isabs(answer):
        yield Path(answer)
    for folder in filter(None, [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), "/usr/local/lib"]):
        yield Path(folder, name)
