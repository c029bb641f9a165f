"""File operations that leave either the old file or the new one, whenever they are cut off."""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def fresh_copy(source: Path, destination: Path) -> None:
    """Copies to a new inode, and so to new pages in memory. The two may be the same path."""
    with replacing(destination) as partial:
        shutil.copy2(source, partial)


def empty_folder(path: Path) -> Path:
    remove_folder(path)
    path.mkdir(parents=True)
    return path


def remove_folder(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path, onerror=_make_writable_and_retry)


def _make_writable_and_retry(remove: Callable[[str], object], path: str, _: object) -> None:
    """Windows won't remove a read-only file, such as git's."""
    if sys.platform != "win32" or not os.path.lexists(path):
        raise
    os.chmod(path, stat.S_IWRITE)
    remove(path)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """A key for plain data, dataclasses and paths."""
    return hashlib.sha256(msgspec.json.encode(values, enc_hook=os.fspath, order="deterministic")).hexdigest()


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trimtab"


@contextmanager
def cache_scratch() -> Iterator[Path]:
    """A temporary folder for commands with no project. /tmp often forbids running programs."""
    cache = cache_folder()
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache if os.access(cache, os.W_OK) else None) as folder:
        yield Path(folder).resolve()
