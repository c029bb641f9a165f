"""Each lock is an flock on the file itself, which is what earlier releases take."""

import errno
import fcntl
import os

import pytest
from portalocker.portalocker import FlockLocker

from trimtab.base.errors import InputError
from trimtab.base.store.locks import SharedLock, lock, locked


def is_free(path, kind):
    with path.open("rb") as file:
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_lock_excludes_flock_and_leaves_its_file_as_it_was(tmp_path):
    (path := tmp_path / "marker").write_text("kept")
    with locked(path):
        assert not is_free(path, fcntl.LOCK_SH)
    with path.open("rb") as theirs, path.open("r+b") as ours:
        fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert not lock(ours, wait=False)
    assert path.read_text() == "kept"


def test_a_shared_lock_is_shared_again_after_it_was_held_alone(tmp_path):
    def free():
        return is_free(path, fcntl.LOCK_SH), is_free(path, fcntl.LOCK_EX)

    shared = SharedLock(path := tmp_path / "lock")
    assert free() == (True, False)
    with shared.alone():
        assert free() == (False, False)
    assert free() == (True, False)
    shared.close()
    assert free() == (True, True)


def test_a_disk_with_no_locks_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(FlockLocker, "_locker", refuse)
    with pytest.raises(InputError, match=r"Can't lock .*No locks available"), locked(tmp_path / "lock"):
        pass
