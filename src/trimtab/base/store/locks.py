"""Locks that the system frees when their holder ends, however it ends."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _FAIL_AT_ONCE, _EXCLUSIVE = 1, 2

    def _far_byte() -> "ctypes.Array[ctypes.c_uint64]":
        """An OVERLAPPED for a byte far past the end: Windows lets no one read a locked byte."""
        return (ctypes.c_uint64 * 4)(0, 0, 1 << 40, 0)

    def lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> bool:
        flags = (0 if shared else _EXCLUSIVE) | (0 if wait else _FAIL_AT_ONCE)
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))
        return bool(ctypes.windll.kernel32.LockFileEx(handle, flags, 0, 1, 0, _far_byte()))

    def _unlock(file: BinaryIO) -> None:
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))
        ctypes.windll.kernel32.UnlockFileEx(handle, 0, 1, 0, _far_byte())

else:
    import fcntl

    def lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> bool:
        """Returns False if another holds it, and `wait` is off."""
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def _unlock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


def lock_beside(folder: Path) -> Path:
    """The lock of a folder that may be removed while it is held."""
    return folder.with_name(f"{folder.name}.lock")


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if not lock(file, wait=False):
            on_wait()
            lock(file)
        yield


class SharedLock:
    """Many hold it at once, and each may ask to have it alone for a while."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b")
        lock(self._file, shared=True)

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def alone(self) -> Iterator[None]:
        _unlock(self._file)  # two that each kept their share would wait for ever
        lock(self._file)
        try:
            yield
        finally:
            _unlock(self._file)
            lock(self._file, shared=True)
