"""File operations that leave either the old file or the new one, whenever they are cut off."""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from trimtab.base.store.locks import lock_beside, locked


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


def remove_partials(folder: Path) -> None:
    """What a killed `replacing` left. Only for a folder that no other run may be writing to."""
    for path in folder.glob(".*.partial"):
        path.unlink()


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
    """Of a link, only the link goes."""
    if path.is_symlink():
        path.unlink()
        return
    with suppress(FileNotFoundError):
        try:
            shutil.rmtree(path)
        except PermissionError:
            _make_writable(path)
            shutil.rmtree(path)


def discard_folder(path: Path, bin: Path) -> None:
    """Moves it to `bin` first, so that a removal that is cut off leaves no half of it in its place."""
    remove_folder(bin)
    try:
        path.rename(bin)
    except OSError:  # it is absent, or on another disk, or the disk is too full even for this
        remove_folder(path)
    remove_folder(bin)


def _make_writable(folder: Path) -> None:
    """A build may leave read-only folders. Windows won't remove a read-only file either, such as git's."""
    folder.chmod(stat.S_IRWXU)
    for path in (each for each in folder.iterdir() if not each.is_symlink()):
        if path.is_dir():
            _make_writable(path)
        elif sys.platform == "win32":
            path.chmod(stat.S_IWRITE)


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
        scratch = Path(folder).resolve() / "scratch"
        with locked(lock_beside(scratch)):  # or `clean` would take it for a killed run's
            yield empty_folder(scratch)
