"""Picks the runner that [tests] asks for, for one build folder."""

import glob
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from trimtab.base.config.commands import split_command
from trimtab.base.device.base import with_prefix
from trimtab.base.errors import InputError
from trimtab.base.model.workload import Workload
from trimtab.base.process.run import find_program
from trimtab.systems.builder import Builder
from trimtab.systems.registry import OWN_RUNNERS
from trimtab.systems.testing.command import CommandRunner, Commands
from trimtab.systems.testing.pytest import Pytest
from trimtab.systems.testing.runner import Runner, Settings
from trimtab.toolchain.programs import which


def runner_for(builder: Builder, build: Path, log: Path, env: dict[str, str]) -> Runner:
    config, device = builder.context.config, builder.context.device
    table, prefix = config.tests, device.test_prefix(build)
    runner = table.runner if table.runner and table.runner != "none" else builder.default_runner
    given = _untranslated() | builder.test_environment(build) | device.test_environment(build)
    settings = Settings(build, log, table.timeout, table.include, table.exclude, env, prefix)

    def bound(command: str | tuple[str, ...]) -> Workload:
        plain = Workload(split_command(command), config.folder, table.env, timeout=table.timeout)
        filled = with_prefix(plain.bound(build, config.source), prefix, build)
        filled = replace(filled, env={"TRIMTAB_BUILD": str(build), **given, **filled.env})
        found = (
            filled
            if "{build}" in plain.text or builder.installs_for_python
            else _finding_the_build(filled, build)
        )
        return _located(found, build)

    if runner == "pytest":
        pytest = ("pytest",) if which("pytest") else (sys.executable, "-m", "pytest")
        pytest = ("python", "-m", "pytest") if builder.installs_for_python else pytest
        default = pytest if config.source == config.folder else (*pytest, "{source}")
        return Pytest(settings, bound(table.run or default), config.source, sets_jobs=bool(table.jobs))
    if runner == "command" and table.run:
        junit = table.junit
        for name, folder in (("{build}", build), ("{source}", config.source)):
            junit = junit and junit.replace(name, glob.escape(str(folder)))
        return CommandRunner(
            settings, Commands(bound(table.run), bound(table.rerun) if table.rerun else None, junit)
        )

    own = Workload((), config.folder, table.env).bound(build, config.source).env
    settings = replace(settings, env=given | own | env)
    if runner != builder.default_runner and not OWN_RUNNERS[runner].serves_any_build:
        raise InputError(
            f"A {builder.system} project has no {runner} tests.", "Correct 'runner' under [tests]."
        )
    return OWN_RUNNERS[runner].start(settings, builder)


def _untranslated() -> dict[str, str]:
    """Shells and Make say how a child died in the user's language. Where that is English, nothing is set."""
    languages = filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")))
    return {} if re.match(r"(?:en|C|POSIX)(?![a-zA-Z])", next(languages, "C")) else {"LANGUAGE": "C"}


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
