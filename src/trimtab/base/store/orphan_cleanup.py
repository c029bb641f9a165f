"""Takes over a folder from the run that held its lock before, however that run ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trimtab.base.process.owner import own_mark
from trimtab.base.store.stages import StageCache

_NOTE = "owner"


@contextmanager
def taking_over(folder: Path) -> Iterator[None]:
    """Call with the lock held. A note in `folder` tells the next run whose programs may still be running."""
    end_leftovers(folder)
    notes = StageCache(folder)
    notes.save(_NOTE, _identity(folder), own_mark())
    try:
        yield
    finally:
        notes.forget(_NOTE)


def end_leftovers(folder: Path) -> None:
    """Call with the lock held. A killed run's watchdog may have been killed too, or be at work still."""
    mark = StageCache(folder).load(_NOTE, _identity(folder), str)
    if mark and mark != own_mark():
        from trimtab.base.process.supervise import end_orphans  # slow to import, and seldom needed

        end_orphans(mark)


def _identity(folder: Path) -> str:
    """A copy of the folder has a lock of its own, and the note of a run that may be alive."""
    info = folder.parent.stat()
    return f"{info.st_dev}:{info.st_ino}"
