"""Picks the runner that [tests] asks for, for one build folder."""

import glob
import os
import sys
from dataclasses import replace
from pathlib import Path

from trimtab.config.commands import split_command
from trimtab.config.load import Config
from trimtab.model.workload import Workload
from trimtab.process.stopwatch import find_program
from trimtab.testing.base import Runner, Settings
from trimtab.testing.command import Command, Commands
from trimtab.testing.ctest import CTest
from trimtab.testing.pytest import Pytest
from trimtab.toolchain.compiler import which


def runner_for(config: Config, build: Path, log: Path, env: dict[str, str]) -> Runner:
    table = config.tests
    settings = Settings(build, log, table.timeout, table.include, table.exclude, env)

    def bound(command: str | tuple[str, ...]) -> Workload:
        plain = Workload(split_command(command), config.folder, table.env, timeout=table.timeout)
        filled = plain.bound(build, config.source)
        filled = replace(filled, env={"TRIMTAB_BUILD": str(build), **filled.env})
        return filled if "{build}" in plain.text else _finding_the_build(filled, build)

    if table.runner == "pytest":
        pytest = ("pytest",) if which("pytest") else (sys.executable, "-m", "pytest")
        default = pytest if config.source == config.folder else (*pytest, "{source}")
        return Pytest(settings, _located(bound(table.run or default), build), sets_jobs=bool(table.jobs))
    if table.runner == "command" and table.run:
        junit = table.junit
        for name, folder in (("{build}", build), ("{source}", config.source)):
            junit = junit and junit.replace(name, glob.escape(str(folder)))
        rerun = _located(bound(table.rerun), build) if table.rerun else None
        return Command(settings, Commands(_located(bound(table.run), build), rerun, junit))
    own = Workload((), config.folder, table.env).bound(build, config.source).env
    return CTest(replace(settings, env=own | env))


def _finding_the_build(command: Workload, build: Path) -> Workload:
    """Without this, a command that never names {build} would test an installed copy, and always pass."""
    env = dict(command.env)
    for name in ("PATH", "PYTHONPATH"):
        env[name] = os.pathsep.join(filter(None, [str(build), env.get(name, os.environ.get(name))]))
    return replace(command, env=env)


def _located(command: Workload, build: Path) -> Workload:
    """A program that the build makes may be missing under one profile: that is a test's failure."""
    if command.argv[0].startswith(str(build)) or "{test}" in command.argv[0]:
        return command
    return replace(command, argv=(os.path.abspath(find_program(command)), *command.argv[1:]))
