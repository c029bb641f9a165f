"""The user's files that a project's commands read, which no report may replace."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trimtab.base.config.commands import split_command
from trimtab.base.config.load import Config
from trimtab.base.errors import InputError
from trimtab.base.model.workload import Workload
from trimtab.base.store.destinations import check_not_reserved, overwrites_a_file
from trimtab.base.store.workdir import DEFAULT_NAME, Workdir


def check_project_inputs(config: Config) -> Config:
    """Before any build, so that a slip costs no time."""
    check_not_reserved(config.path)
    if overwrites_a_file():
        check_not_reserved(*project_inputs(config), *_stores(config))
    return config


def _stores(config: Config) -> Iterator[Path]:
    yield Workdir(config.folder / DEFAULT_NAME).history_store
    if config.history.store:
        yield config.folder / Path(config.history.store).expanduser()


def project_inputs(config: Config) -> Iterator[Path]:
    from trimtab.base.store.named_files import named_files

    workdir = Workdir(config.folder / DEFAULT_NAME)
    for workload in _workloads(config):
        yield from named_files(config, workdir, workload.bound(workdir.profiles, config.source))
    for profile in config.profiles.values():
        yield from filter(None, [profile.training, config.expectations_for(profile)])
    yield config.path
    for pattern in config.history.files:
        named = glob.glob(
            pattern.replace("{source}", glob.escape(str(config.source))),
            root_dir=config.folder,
            recursive=True,
        )
        yield from (config.folder / each for each in named)


def _workloads(config: Config) -> Iterator[Workload]:
    yield from config.training
    yield from (each.workload for each in config.benchmarks)
    yield from (each.workload for each in config.scripts)
    for command, folder in ((config.project.build, config.source), (config.tests.run, config.folder)):
        with suppress(InputError):  # whatever runs it says what is wrong with it
            yield from [Workload(split_command(command), folder)] if command else []
