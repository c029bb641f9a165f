"""Runs the training workloads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from trimtab.base.errors import BuildError, InputError, ToolMissingError, some_of
from trimtab.base.model.workload import DISCARD_COUNTS, Workload
from trimtab.base.process.disk import check_disk
from trimtab.base.process.run import Environment, find_program, run
from trimtab.base.process.server import serving
from trimtab.base.process.supervise import Family
from trimtab.base.store.files import cache_folder, digest
from trimtab.base.store.locks import locked
from trimtab.base.store.named_files import named_files
from trimtab.base.store.sources import content_mark
from trimtab.build.folder import Build
from trimtab.build.project import Project
from trimtab.toolchain.preload import helper_library, preloading
from trimtab.toolchain.probe import COUNT_REDIRECTS

_BACKGROUND_SECONDS = 10.0  # a child that outlives its parent writes its counts when it ends
_NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
# A client that the build makes would add its counts to the server's, or hide that the server wrote none.
_FOR_CLIENTS = DISCARD_COUNTS | _NO_BYTECODE


def training_runs(project: Project, build: Build) -> list[Workload]:
    return [project.bind(workload, build) for workload in project.config.training]


def on_device(project: Project, build: Build, workload: Workload, counts: Path | None = None) -> Workload:
    """The command that runs a bound workload where the project's programs run."""
    files: list[Path] = []
    if not project.device.shares_files:
        files += named_files(project.config, project.workdir, workload)
        files += build.linked_files(build.scope.inside).values()
    return project.device.prepare(workload, build.path, files, counts)


def run_training(
    project: Project,
    build: Build,
    workload: Workload,
    log: Path,
    *,
    counts: Path | None = None,
    prefix: Sequence[str | Path] = (),
    library: Path | None = None,
    env: Mapping[str, str] | None = None,
    watched: bool = False,
) -> None:
    """`prefix`, `library` and `env` are for its subject. With `watched`, BOLT's watcher writes the counts."""
    command = on_device(project, build, workload, counts)
    try:
        program, subject = find_program(command), find_program(command.subject)
    except InputError as error:
        raise BuildError(f"The training run can't start. {error.message}", error.hint) from None
    redirects = COUNT_REDIRECTS if project.device.shares_files else {}
    recorded, family = (*map(str, prefix), subject, *command.subject.argv[1:]), Family()
    with ExitStack() as stack:
        preload = stack.enter_context(preloading(library, command)) if library else {}
        argv, changes = recorded, {**redirects, **preload, **(env or {}), **_NO_BYTECODE}
        if command.server:
            served = replace(
                command, server=replace(command.server, argv=recorded, label=command.server.command)
            )
            stack.enter_context(_serving(served, changes, family, log, watched))
            argv, changes = (program, *command.argv[1:]), {**_FOR_CLIENTS}
        result = run(
            argv,
            cwd=command.cwd,
            env={**command.env, **changes},
            stdin=workload.stdin_path,
            timeout=workload.timeout,
            linger=_BACKGROUND_SECONDS,
            exit_codes=workload.exit_codes,
            family=family,
            log=log,
        )
    check_disk(result.output, log.parent)  # a program that can't write its counts still exits 0
    if not result.exited_with(workload.exit_codes):
        hint = (
            "Raise its timeout: instrumented code is slower."
            if result.timeout
            else "Check its [[train]] table."
            + " If that status is normal, list it in 'exit_codes'." * (result.status >= 0)
        )
        raise BuildError(f"The training run `{workload.command}` {result.ending.rstrip('.')}.", hint, log)


@contextmanager
def _serving(command: Workload, env: Environment, load: Family, log: Path, watched: bool) -> Iterator[None]:
    log.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            # A cluster's workers on one machine would want the same port.
            locked(cache_folder() / "server.lock"),
            serving(command, log.parent, env, _FOR_CLIENTS, log=log, spares_helpers=watched) as server,
            server.watching(load),
        ):
            yield
    except InputError as error:
        raise BuildError(f"Training failed. {error.message}", error.hint, log) from None


def flush_library(project: Project, build: Build) -> Path | None:
    """For `run_training` to preload into instrumented runs."""
    with suppress(ToolMissingError):
        if project.device.is_native:
            return helper_library("flush_preloaded.c", build.folder / "flush.so", project.probes)
    return None


def loss_warning(kind: str, programs: Sequence[str]) -> str:
    return (
        f"Training lost {kind}'s counts of {some_of(programs, 10)}: a process was killed, crashed, or was "
        "still running when its command ended. Have the command end it by SIGTERM, SIGINT or SIGHUP, and "
        "wait for it."
    )


def training_key(project: Project, build: Build) -> str:
    """Changes with the training commands, and with each file that they name."""
    runs = training_runs(project, build)
    return digest(
        runs,
        [
            [content_mark(path) for path in named_files(project.config, project.workdir, each)]
            for each in runs
        ],
    )


def warn_of_training_on_benchmarks(project: Project) -> None:
    def essence(workload: Workload) -> str:
        bound = project.bind(workload, project.baseline)
        words = [*bound.words, bound.stdin or ""]
        return digest(
            [content_mark(bound.cwd / word) if os.path.isfile(bound.cwd / word) else word for word in words],
            bound.env,
        )

    trained = {essence(workload) for workload in project.config.training}
    for benchmark in project.config.benchmarks:
        if essence(benchmark.workload) in trained:
            project.warn(
                f"The benchmark '{benchmark.name}' is also a training run, so PGO and BOLT will look better "
                "than they are. Give it held-out input."
            )
