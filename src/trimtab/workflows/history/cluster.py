"""Spreads commits and matrix cells over Dask workers."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from trimtab import __version__
from trimtab.base.config.load import Config
from trimtab.base.model.history import Commit
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import empty_folder, write_atomically
from trimtab.workflows import cluster
from trimtab.workflows.history.context import History
from trimtab.workflows.history.git.trees import CommitPack, local_objects, pack_commits, unpack_commits
from trimtab.workflows.history.measure.checkout import PastTree, files_to_lend
from trimtab.workflows.history.measure.parts import Part
from trimtab.workflows.history.measure.take import Taken, Work, take_past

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
    with cluster.connected(address) as client:
        with history.progress.step(f"pack {len(work)} commits"):
            pack = pack_commits(root, local_objects(history.repository), [each.revision for each, _ in work])
            lent = {
                name: (path.read_bytes(), path.stat().st_mode)
                for name, path in files_to_lend(history.config, history.workdir, root).items()
            }
        job = cluster.share(client, _Job(history.config, root, pack, lent, incremental))
        tasks = {
            client.submit(_run, __version__, job.key, job, commit, list(group), pure=False): commit
            for commit, parts in work
            for _, group in groupby(parts, lambda part: part.folder)
        }
        with history.progress.step(f"{len(tasks)} builds on the cluster"):
            total = len(tasks)
            for task in cluster.as_done(client, tasks):
                yield from _result(history, task, tasks.pop(task))
                task.release()
                history.progress.update(f"{total - len(tasks)} done")


def _result(history: History, task: Any, commit: Commit) -> list[Taken]:
    try:
        found: list[Taken] = cluster.result_of(task)
    except cluster.WorkersDied:
        history.warn(
            f"{commit.short} was not recorded: each worker that tried it died. Run this again to retry."
        )
        return []
    return found


def _run(version: str, key: str, job: bytes, commit: Commit, parts: list[Part]) -> list[Taken]:
    with cluster.working(version) as machine:
        if key not in _trees:
            _trees.clear()
            _trees[key] = _unpacked(pickle.loads(job))
        taken = list(take_past(_trees[key], commit, parts, Progress(), machine.alone))
    for record in (each.record for each in taken if each.record.setting.machine):
        shared = f"{record.setting.machine}, as a worker"  # its builds share the cores
        record.setting = msgspec.structs.replace(record.setting, machine=shared)
    return taken


def _unpacked(job: _Job) -> PastTree:
    folder = cluster.worker_folder(job.config.path)
    given, lent = empty_folder(folder / "given"), {}
    for number, (name, (content, mode)) in enumerate(job.lent.items()):
        write_atomically(path := given / f"file-{number}", content)
        path.chmod(mode & 0o777)
        lent[name] = path
    return PastTree(
        job.config, job.root, unpack_commits(job.pack, given / "git"), folder, lent, job.incremental
    )
