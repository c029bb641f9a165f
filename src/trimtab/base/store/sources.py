"""Fingerprints a source tree by content."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trimtab.base.store.files import digest, file_digest
from trimtab.base.store.names import printable_name
from trimtab.base.store.workdir import MARKER, Workdir

_TOOL_FOLDERS = {".git", ".hg", ".svn", ".trimtab", "__pycache__"}
# A folder that holds one of these is a tool's output, not source.
_OUTPUT_MARKS = {MARKER, "CMakeCache.txt", "CACHEDIR.TAG", "pyvenv.cfg", "meson-private"}
_CODE_SUFFIXES = {
    *(".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".cu", ".m", ".mm", ".s", ".asm"),
    *(".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def", ".in", ".cmake"),
    *(".rs", ".mk", ".mak", ".ac", ".am", ".m4", ".wrap"),
}
_CODE_NAMES = {
    *("CMakeLists.txt", "CMakePresets.json", "CMakeUserPresets.json"),
    *("Makefile", "makefile", "GNUmakefile", "configure"),
    *("meson.build", "meson.options", "meson_options.txt", "Cargo.toml", "Cargo.lock", "rust-toolchain.toml"),
}
_LARGEST_HASHED = 32 * 1024 * 1024  # a model or a data set is known by its size and time


@dataclass(frozen=True)
class SourceTree:
    root: Path
    files: dict[str, str]  # relative path: digest of the content

    @cached_property
    def code_digest(self) -> str:
        """A guess by names. No result rests on it: `build/inputs.py` learns what is really read."""
        return digest({name: value for name, value in self.printable_files.items() if is_code(name)})

    @cached_property
    def full_digest(self) -> str:
        return digest(self.printable_files)

    def changes_since(self, earlier: "SourceTree") -> list[str]:
        return sorted({name for name, _ in self.files.items() ^ earlier.files.items()})

    @cached_property
    def printable_files(self) -> dict[str, str]:
        return {printable_name(name): value for name, value in self.files.items()}


def scan_sources(root: Path, workdir: Workdir) -> SourceTree:
    """Reads only the files whose inode changed since the last scan."""
    known = workdir.stages.load("sources", str(root), dict[str, str]) or {}
    seen: dict[str, str] = {}
    files: dict[str, str] = {}
    prefix = len(os.path.join(root, ""))
    for path in walk_files(root, skip=workdir.folders):
        with suppress(OSError):  # unreadable, or gone since it was listed
            stamp = inode_stamp(path.stat())
            seen[stamp] = files[str(path)[prefix:]] = known.get(stamp) or content_mark(path)
    if seen != known:
        workdir.stages.save("sources", str(root), seen)
    return SourceTree(root, files)


def inode_stamp(info: os.stat_result) -> str:
    """No edit can keep it, since no program can set a file's ctime."""
    return f"{info.st_dev}:{info.st_ino}:{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


def content_mark(path: Path) -> str:
    info = path.stat()
    if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_HASHED:
        return file_digest(path)[:32]
    return f"{info.st_size}:{info.st_mtime_ns}"


def walk_files(root: Path, skip: Collection[Path] = ()) -> Iterator[Path]:
    """The regular files below `root`. Links are followed, unless they lead back to an enclosing folder."""

    def walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        real = folder.resolve()
        if real in above or real in skip:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            return
        if folder != root and any(entry.name in _OUTPUT_MARKS for entry in entries):
            return
        for entry in entries:
            if entry.name in _TOOL_FOLDERS:
                continue
            if os.path.isdir(entry):
                yield from walk(Path(entry), above | {real})
            elif os.path.isfile(entry):
                yield Path(entry)

    return walk(root, frozenset(root.resolve().parents))


def is_code(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _CODE_SUFFIXES or os.path.basename(name) in _CODE_NAMES
