"""Has Dask workers build the candidates that the search will reach next.

A worker gives a size, which may rule a candidate out, and PGO's counts. What is timed, tested or shipped is
built on this machine, so nothing that a worker gets wrong can reach the verdict.
"""

import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from trimtab import __version__
from trimtab.base.config import limits
from trimtab.base.config.load import Config
from trimtab.base.errors import InputError, TrimtabError
from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import empty_folder, write_atomically
from trimtab.base.store.locks import locked
from trimtab.base.store.named_files import named_files
from trimtab.build.build import build_profile
from trimtab.build.project import Project, open_project
from trimtab.workflows import cluster
from trimtab.workflows.tune.measurer import TrialSize

_SAME_BASELINE = 0.005  # the names of folders get into a file, and differ on each machine

_configs: dict[str, Config] = {}  # on a worker: the one job that it has unpacked


@dataclass(frozen=True)
class _PackedProject:
    config: Config
    root: Path
    files: dict[Path, tuple[bytes, os.stat_result]]  # by their path from the root


@dataclass(frozen=True)
class _Answer:
    compiler: str
    baseline: ProfileBuild
    candidate: ProfileBuild
    training: bytes | None


class BuildWorkers:
    """After a fault of the cluster's, it warns and takes no more work."""

    def __init__(self, client: Any, project: Project) -> None:
        self._client, self._project = client, project
        self._job = cluster.share(client, _packed(project))
        self._tasks: dict[str, Any] = {}
        self._is_broken = False

    def build_ahead(self, profiles: Iterable[Profile]) -> None:
        """The first is due now, so it goes to a worker only if one has it already. Others are called off."""
        count = 0 if self._is_broken else cluster.count_workers(self._client)
        wanted = {each.name: each for each in islice(profiles, count + 1)}
        self._tasks = {
            name: task for name, task in self._tasks.items() if name in wanted
        }  # Dask drops the rest
        for name in [*wanted][1:]:
            if name not in self._tasks:
                arguments = (__version__, self._job.key, self._job, wanted[name])
                self._tasks[name] = self._client.submit(_build, *arguments, pure=False)

    def result(self, profile: Profile, baseline: ProfileBuild) -> tuple[TrialSize, Path | None] | None:
        """Its size and its saved training. None if no worker has built it: a failure there proves nothing."""
        if not (task := self._tasks.pop(profile.name, None)):
            return None
        try:
            answer: _Answer = cluster.result_of(next(cluster.as_done(self._client, [task])))
            self._check(answer, profile, baseline)
        except TrimtabError as error:
            self._project.warn(f"The search goes on without the cluster. {error}")
            self._is_broken, self._tasks = True, {}
            return None
        if (built := answer.candidate).status != "built":
            self._project.progress.warn(f"A worker could not build {profile.name}. {built.reason}")
            return None
        training = self._project.folder(profile.name).folder / "worker-training.zip"
        if answer.training:
            write_atomically(training, answer.training)
        file = built.shipped_bytes + baseline.shipped_bytes - answer.baseline.shipped_bytes
        loaded = built.total_loaded_bytes + baseline.total_loaded_bytes - answer.baseline.total_loaded_bytes
        size = TrialSize(
            max(1, file), max(1, loaded), profile.name, True, str(built.knobs.get("linker", "")) or None
        )
        return size, training if answer.training else None

    def paused(self) -> AbstractContextManager[object]:
        """Workers on this machine would disturb a timing."""
        return locked(cluster.machine_lock())

    def _check(self, answer: _Answer, profile: Profile, baseline: ProfileBuild) -> None:
        hint, compiler = (
            "Give each worker this machine's tools.",
            self._project.toolchain_for(profile).compiler,
        )
        if answer.candidate.status == "built" and answer.compiler != compiler.title:
            raise InputError(f"A worker compiles with {answer.compiler}, not {compiler.title}.", hint)
        ours, theirs = baseline.total_loaded_bytes, answer.baseline.total_loaded_bytes
        if abs(ours - theirs) > _SAME_BASELINE * ours + 256:
            raise InputError(f"A worker's baseline has {theirs:,} loaded bytes, not {ours:,}.", hint)


@contextmanager
def workers_at(address: str, project: Project) -> Iterator[BuildWorkers]:
    with cluster.connected(address) as client:
        if not cluster.count_workers(client):
            project.warn(f"The cluster at {address} has no workers yet. Until it has, all is built here.")
        yield BuildWorkers(client, project)


def _packed(project: Project) -> _PackedProject:
    config = project.config
    root = Path(os.path.commonpath([config.folder, config.source]))
    runs = (each.bound(Path(os.devnull), config.source) for each in config.training)
    paths = {config.source / name for name in project.sources.files}
    paths |= {path for each in runs for path in named_files(config, project.workdir, each)}
    found = {path: path.stat() for path in sorted(paths) if path.is_relative_to(root)}
    if (total := sum(each.st_size for each in found.values())) > limits.CLUSTER_BYTES:
        raise InputError(
            f"The source and the training's files have {total >> 20} MiB, too much to send to workers.",
            f"The limit is {limits.CLUSTER_BYTES >> 20} MiB. Move what no build reads, or use no cluster.",
        )
    if not project.device.shares_files:  # it must stay idle, for the timings
        config = replace(config, device=None)
    return _PackedProject(
        config, root, {path.relative_to(root): (path.read_bytes(), info) for path, info in found.items()}
    )


def _build(version: str, key: str, job: bytes, profile: Profile) -> _Answer:
    with cluster.working(version):
        if key not in _configs:
            _configs.clear()
            _configs[key] = _unpacked(pickle.loads(job))
        config = _configs[key]
        # A training is known by the first profile that it fits, so later candidates share it.
        config = _configs[key] = replace(config, profiles=config.profiles | {profile.name: profile})
        with open_project(config, cluster.worker_folder("tune", config.path) / "work", Progress()) as project:
            baseline, built = (
                build_profile(project, each).result for each in (config.profiles[BASELINE], profile)
            )
            training = Path(built.training.path).read_bytes() if built.training else None
            return _Answer(built.compiler or project.toolchain.compiler.title, baseline, built, training)


def _unpacked(job: _PackedProject) -> Config:
    tree = empty_folder(cluster.worker_folder("tune", job.config.path) / "tree")
    for name, (content, info) in job.files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content)
        (tree / name).chmod(info.st_mode & 0o777)
        os.utime(tree / name, (info.st_mtime, info.st_mtime))  # or Autotools would make its files again
    config = job.config.moved(job.root, tree)
    config.folder.mkdir(parents=True, exist_ok=True)
    return config
