"""The three places where history builds. A run waits for one that another run is using."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.base.model.history import Commit
from trimtab.base.store.locks import lock_beside, locked
from trimtab.base.store.orphan_cleanup import taking_over
from trimtab.base.store.sources import is_code, walk_files
from trimtab.base.store.workdir import HISTORY_SITES
from trimtab.workflows.history.context import History
from trimtab.workflows.history.git.trees import local_objects
from trimtab.workflows.history.measure.checkout import Checkout, PastTree, files_to_lend

HEAD, PAST, BASE = HISTORY_SITES  # take them in this order


@contextmanager
def users_tree(history: History) -> Iterator[Checkout]:
    with _holding(history, HEAD):
        yield Checkout(history.config, history.folder / HEAD / "work")


@contextmanager
def private_tree(history: History, place: str, *, incremental: bool = True) -> Iterator[PastTree]:
    config, repository = history.config, history.repository
    with _holding(history, place):
        lent = files_to_lend(config, history.workdir, repository.root)
        yield PastTree(
            config, repository.root, local_objects(repository), history.folder / place, lent, incremental
        )


def current_commit(history: History) -> Commit:
    files = walk_files(history.config.source, skip=[history.workdir.root])
    return history.repository.current({path for path in files if is_code(path.name)})


@contextmanager
def _holding(history: History, place: str) -> Iterator[None]:
    folder, waiting = history.folder / place, "Waiting for another run to finish its build."
    with locked(lock_beside(folder), lambda: history.progress.warn(waiting)), taking_over(folder):
        yield
