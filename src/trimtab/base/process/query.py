"""Runs a short-lived tool whose output is data, such as git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from trimtab.base.process.owner import OWNER, own_mark


class Answer(NamedTuple):
    status: int
    output: bytes
    errors: str


def query(
    argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str | None], given: bytes | Path = b""
) -> Answer:
    """`given` is its standard input. None in `env` removes a variable."""
    wanted = {**os.environ, **env, OWNER: own_mark()}
    merged = {name: value for name, value in wanted.items() if value is not None}
    if isinstance(given, Path):
        with given.open("rb") as file:
            done = subprocess.run(argv, cwd=cwd, env=merged, stdin=file, capture_output=True)
    else:
        done = subprocess.run(argv, cwd=cwd, env=merged, input=given, capture_output=True)
    return Answer(done.returncode, done.stdout, done.stderr.decode(errors="replace").strip())
