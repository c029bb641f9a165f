"""Spreads commits and matrix cells over Dask workers. They need no shared disk: only the client writes."""

import logging
import pickle
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from trimtab import __version__
from trimtab.base.config.load import Config
from trimtab.base.errors import InputError, ToolMissingError, TrimtabError
from trimtab.base.model.history import Commit
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import cache_folder, digest, empty_folder, write_atomically
from trimtab.base.store.locks import SharedLock
from trimtab.workflows.history.context import History
from trimtab.workflows.history.git.trees import CommitPack, local_objects, pack_commits, unpack_commits
from trimtab.workflows.history.measure.checkout import PastTree, files_to_lend
from trimtab.workflows.history.measure.parts import Part
from trimtab.workflows.history.measure.take import Taken, Work, take_past

try:
    _dask: Any = import_module("distributed")  # most of it has no types
except ImportError:
    raise ToolMissingError(
        "--cluster needs Dask.", 'In trimtab\'s checkout: pip install ".[cluster]"'
    ) from None

_CONNECT_SECONDS = 10
_WITHOUT_WORKERS_SECONDS = 120
_SEE_DOCS = "docs/history.md says how to start a cluster."

_one_at_a_time = threading.Lock()  # a process can supervise only one build, however many threads it has
_trees: dict[str, PastTree] = {}


@dataclass(frozen=True)
class _Job:
    config: Config
    root: Path
    pack: CommitPack
    lent: dict[str, tuple[bytes, int]]  # each file's content and mode
    incremental: bool


def on_cluster(history: History, address: str, work: Work, incremental: bool) -> Iterator[Taken]:
    root = history.repository.root
    with _connected(address) as client:
        with history.progress.step(f"pack {len(work)} commits"):
            pack = pack_commits(root, local_objects(history.repository), [each.revision for each, _ in work])
            lent = {
                name: (path.read_bytes(), path.stat().st_mode)
                for name, path in files_to_lend(history.config, history.workdir, root).items()
            }
        # Dask warns of a large graph. But as a task, unlike scattered data, the job outlives a worker.
        with warnings.catch_warnings(action="ignore"):
            job = client.submit(bytes, pickle.dumps(_Job(history.config, root, pack, lent, incremental)))
        tasks = {
            client.submit(_run, __version__, job.key, job, commit, list(group), pure=False): commit
            for commit, parts in work
            for _, group in groupby(parts, lambda part: part.folder)
        }
        with history.progress.step(f"{len(tasks)} builds on the cluster"):
            total = len(tasks)
            for task in _as_done(client, tasks):
                yield from _result(history, task, tasks.pop(task))
                task.release()
                history.progress.update(f"{total - len(tasks)} done")


def _connected(address: str) -> Any:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        _dask.comm.resolve_address(address)  # a client with a malformed one hangs as it is cleared away
        return _dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Can't reach a Dask scheduler at {address}: {str(error)[:200]}.", _SEE_DOCS
        ) from None


def _as_done(client: Any, tasks: dict[Any, Commit]) -> Iterator[Any]:
    finished, last_seen = _dask.as_completed(list(tasks), loop=client.loop), time.monotonic()
    while tasks:
        if ready := finished.next_batch(block=False):
            yield from ready
            continue
        time.sleep(0.2)
        with suppress(OSError):
            last_seen = time.monotonic() if client.status == "running" and client.nthreads() else last_seen
        if time.monotonic() - last_seen > _WITHOUT_WORKERS_SECONDS:
            raise InputError(
                "The cluster has had no workers for two minutes.", f"Run this again to carry on. {_SEE_DOCS}"
            )


def _result(history: History, task: Any, commit: Commit) -> list[Taken]:
    try:
        found: list[Taken] = task.result()
    except _dask.KilledWorker:
        history.warn(
            f"{commit.short} was not recorded: each worker that tried it died. Run this again to retry."
        )
        return []
    except TrimtabError as error:
        error.message = f"On a worker: {error.message}"
        raise
    except Exception as error:  # Dask's own, of many kinds
        raise InputError(
            f"The cluster failed: {str(error)[:300] or type(error).__name__}.",
            "The scheduler and each worker need this trimtab and Python. Run this again to carry on.",
        ) from None
    return found


def _run(version: str, key: str, job: bytes, commit: Commit, parts: list[Part]) -> list[Taken]:
    if version != __version__:
        raise ToolMissingError(f"It has trimtab {__version__}.", f"Install {version} there.")
    with _one_at_a_time, closing(SharedLock(cache_folder() / "builds.lock")) as machine:
        if key not in _trees:
            _trees.clear()
            _trees[key] = _unpacked(pickle.loads(job))
        taken = list(take_past(_trees[key], commit, parts, Progress(), machine.alone))
    for record in (each.record for each in taken if each.record.setting.machine):
        shared = f"{record.setting.machine}, as a worker"  # its builds share the cores
        record.setting = msgspec.structs.replace(record.setting, machine=shared)
    return taken


def _unpacked(job: _Job) -> PastTree:
    folder = Path(_dask.get_worker().local_directory, "trimtab", digest(job.config.path)[:10]).resolve()
    given, lent = empty_folder(folder / "given"), {}
    for number, (name, (content, mode)) in enumerate(job.lent.items()):
        write_atomically(path := given / f"file-{number}", content)
        path.chmod(mode & 0o777)
        lent[name] = path
    return PastTree(
        job.config, job.root, unpack_commits(job.pack, given / "git"), folder, lent, job.incremental
    )
