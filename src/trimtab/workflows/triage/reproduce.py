"""A command that shows a failure again, from a shell that has nothing set."""

import os
import shlex
from pathlib import Path

from trimtab.base.model.triage import Finding
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.elf import is_elf
from trimtab.toolchain.programs import which

_INHERITED = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")


def reproduce_command(suite: Suite, finding: Finding) -> str:
    build, first = suite.built.build, suite.outcomes.get(finding.name)
    if first and first.unbuilt and (suite.build_error or suite.missing_targets(finding.name, first)):
        targets = suite.missing_targets(finding.name, first) or suite.made.targets
        return _line(build.path, {}, build.builder.build_command(build.path, targets), needs_path=True)
    command = suite.runner.invocation(finding.name)
    if first and finding.verdict == "parallel":
        crowd = [name for name in suite.outcomes if name == finding.name or name in first.beside]
        command = suite.runner.invocation_together(crowd, suite.jobs)
    program = Path(command.argv[0])
    is_own = program.is_relative_to(build.path) and program.is_file() and is_elf(program)
    limit = ["timeout", f"{command.timeout:g}"] if first and first.hung else []
    with suite.addresses() as fixed:
        layout = ["setarch", "-R"] if fixed and which("setarch") else []
    return _line(command.cwd, command.env, [*limit, *layout, *command.argv], needs_path=not is_own)


def _line(folder: Path, own: dict[str, str], argv: list[str], *, needs_path: bool) -> str:
    names = (*_INHERITED, "PATH") if needs_path else _INHERITED
    env = {name: os.environ[name] for name in names if os.environ.get(name)} | own
    if "=" in argv[0]:  # env would take it for a variable
        argv = ["sh", "-c", 'exec "$@"', "sh", *argv]
    return shlex.join(["env", "-C", str(folder), *(f"{name}={value}" for name, value in env.items()), *argv])
