"""The three places where history builds. A run waits for one that another run is using."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.history.context import History
from trimtab.history.git.trees import local_supply
from trimtab.history.measure.site import PastTree, Site, files_to_lend
from trimtab.model.history import Commit
from trimtab.store.locks import lock_beside, locked
from trimtab.store.sources import is_code, walk_files
from trimtab.store.succession import taking_over
from trimtab.store.workdir import HISTORY_SITES

HEAD, PAST, BASE = HISTORY_SITES  # take them in this order


@contextmanager
def users_tree(history: History) -> Iterator[Site]:
    with _holding(history, HEAD):
        yield Site(history.config, history.folder / HEAD / "work")


@contextmanager
def private_tree(history: History, place: str, *, incremental: bool = True) -> Iterator[PastTree]:
    config, repository = history.config, history.repository
    with _holding(history, place):
        lent = files_to_lend(config, history.workdir, repository.root)
        yield PastTree(
            config, repository.root, local_supply(repository), history.folder / place, lent, incremental
        )


def current_commit(history: History) -> Commit:
    files = walk_files(history.config.source, skip=[history.workdir.root])
    return history.repository.current({path for path in files if is_code(path.name)})


@contextmanager
def _holding(history: History, place: str) -> Iterator[None]:
    folder, waiting = history.folder / place, "Waiting for another run to finish its build."
    with locked(lock_beside(folder), lambda: history.progress.warn(waiting)), taking_over(folder):
        yield
