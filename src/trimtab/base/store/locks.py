"""Locks that the system frees when their holder ends, however it ends."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from trimtab.base.errors import InputError


def lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> bool:
    """Until the file is closed. Returns False if another holds it, and `wait` is off."""
    from portalocker import LOCK_EX, LOCK_NB, LOCK_SH, AlreadyLocked, LockException, portalocker  # slow

    # Its default for Windows gives up after ten seconds.
    locker = portalocker.Win32Locker() if sys.platform == "win32" else portalocker.FlockLocker()
    kind = LOCK_SH if shared else LOCK_EX
    try:
        locker.lock(file, kind if wait else kind | LOCK_NB)
    except AlreadyLocked:
        return False
    except LockException as error:
        raise InputError(f"Can't lock {file.name}: {error.strerror}.", "Use a local disk.") from None
    return True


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
        self._path = path
        self._share()

    def _share(self) -> None:
        self._file = self._path.open("a+b")
        lock(self._file, shared=True)

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def alone(self) -> Iterator[None]:
        self.close()  # two that each kept their share would wait for ever
        try:
            with locked(self._path):
                yield
        finally:
            self._share()
