"""Finds programs, and notices when they change."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from trimtab.base.model.doctor import ToolStatus
from trimtab.base.process.run import Finished, run
from trimtab.base.store.files import digest
from trimtab.toolchain.elf import is_elf
from trimtab.toolchain.probe_cache import ProbeCache

TOOL_TIMEOUT = 120.0

_REAL_TOOL = re.compile(r"^(clang|llvm-|lld$|cmake$)")


def which(name: str | Path) -> Path | None:
    found = shutil.which(str(name)) or (shutil.which(f"{name}.exe") if sys.platform == "win32" else None)
    return Path(found).absolute() if found else None


def beside_python(name: str) -> Path | None:
    """On PATH, or else installed with pip in trimtab's own environment."""
    return first_found([name, Path(sys.executable).with_name(name)])


def first_found(names: Iterable[str | Path]) -> Path | None:
    return next(filter(None, map(which, names)), None)


def versions_on_path(name: str) -> list[Path]:
    """Programs such as clang-19 and clang-14, newest first."""
    found: dict[int, Path] = {}
    for folder in os.get_exec_path():
        for path in Path(folder).glob(f"{name}-[0-9]*"):
            version = path.name.removeprefix(f"{name}-")
            if version.isdigit() and which(path):
                found.setdefault(int(version), path)
    return [found[version] for version in sorted(found, reverse=True)]


def ask(tool: Path, *arguments: str) -> Finished:
    """For a question about the tool itself. Clang is slow to start, so what a real tool answers is kept.

    A script, or a program such as ccache or rustup, may stand for another tool each time.
    """

    def answer() -> Finished:
        return run([tool, *arguments], timeout=TOOL_TIMEOUT)

    if not (_REAL_TOOL.search(tool.resolve().name) and os.access(tool, os.R_OK) and is_elf(tool)):
        return answer()
    settings = [stamp(each) for each in sorted(tool.resolve().parent.glob("*.cfg"))]  # they may name a target
    key = digest(tool, stamp(tool), arguments, settings, os.environ.get("CCC_OVERRIDE_OPTIONS"))
    return (
        ProbeCache().remembered(key, Finished, lambda: found if (found := answer()).ok else None) or answer()
    )


def version_of(tool: Path) -> str:
    match = re.search(r"\d+\.\d+(\.\d+)?", ask(tool, "--version").output)
    return match[0] if match else "unknown"


def stamp(tool: Path | None) -> str:
    """Changes when a program is upgraded or replaced."""
    if tool is None or not tool.exists():
        return "absent"
    info = tool.stat()
    return f"{tool.resolve()}:{info.st_size}:{info.st_mtime_ns}"


def tool_status(name: str, enables: str, path: Path | None, package: str) -> ToolStatus:
    if path:
        return ToolStatus(name, enables, str(path), version_of(path))
    return ToolStatus(name, enables, None, install=f"apt install {package}")
