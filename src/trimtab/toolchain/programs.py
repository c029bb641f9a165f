"""Finds programs, and notices when they change."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from trimtab.base.model.doctor import ToolStatus
from trimtab.base.process.run import run

TOOL_TIMEOUT = 120.0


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


def version_of(tool: Path) -> str:
    match = re.search(r"\d+\.\d+(\.\d+)?", run([tool, "--version"], timeout=TOOL_TIMEOUT).output)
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
