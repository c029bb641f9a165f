"""Runs a tool or a workload to its end."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.workload import ONLY_SUCCESS, Workload
from trimtab.base.process.disk import check_disk
from trimtab.base.process.supervise import Family

Environment = Mapping[str, str | None]  # changes to this process's own; None removes a variable
Adjust = Callable[[dict[str, str]], dict[str, str]]

# trimtab reads what tools print, so their messages must be untranslated.
UNTRANSLATED: Environment = {"LANGUAGE": "C"}
# What a Make that started trimtab would pass to one that trimtab starts.
NO_OUTER_MAKE: Environment = dict.fromkeys(["MAKEFLAGS", "MFLAGS", "MAKELEVEL"])

_ADJUST: ContextVar[Adjust] = ContextVar("adjust", default=dict)
_KEPT_BYTES = 64 * 1024
_LAST_BYTES = 4096
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(
    r"\berror(?:\[E\d+\])?:(?!:)|\bERROR: |: error\b|^CMake Error|^BOLT-ERROR|\*\*\* No rule "
    r"|undefined reference|multiple definition|\bld[.\w]*: cannot "
)
# As bash, dash and Make say it.
_NO_PROGRAM = re.compile(
    r": (?:command )?not found$|^g?make(?:\[\d+\])?: [^\s:]+: No such file or directory$"
)


@dataclass(frozen=True)
class Finished:
    status: int  # negative for a signal
    seconds: float
    output: str  # the end of standard output and error together
    first_error: str | None = None
    timeout: float | None = None  # set if it ran out of time

    @property
    def ok(self) -> bool:
        return self.exited_with(ONLY_SUCCESS)

    def exited_with(self, exit_codes: Container[int]) -> bool:
        return self.status in exit_codes and self.timeout is None

    @property
    def ending(self) -> str:
        """How it ended and its last words, to follow the command's name in a message."""
        if self.timeout is not None:
            return f"did not finish in {self.timeout:g} s and was ended"
        if self.status < 0:
            names = {member.value: member.name for member in signal.Signals}
            how = f"died of {names.get(-self.status, f'signal {-self.status}')}"
        else:
            how = f"exited with status {self.status}"
        last = self.output.strip().splitlines()[-1:]
        return f"{how}: {last[0].strip()[:300]}" if last else how

    @property
    def complaint(self) -> str:
        return self.first_error or f"it {self.ending}"


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Environment = UNTRANSLATED,
    log: Path | None = None,
    stdin: Path | None = None,
    timeout: float | None = None,
    linger: float = 0.0,
    exit_codes: Container[int] = ONLY_SUCCESS,
    family: Family | None = None,
) -> Finished:
    """Runs `argv` with no shell, appending its output to `log`.

    If it exits with one of `exit_codes`, what it leaves in the background gets `linger` seconds more before
    it is ended. Another thread can end it through `family`.
    """
    words = [str(word) for word in argv]
    family = family or Family()
    with ExitStack() as stack:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        output = (
            stack.enter_context(log.open("a+b")) if log else stack.enter_context(tempfile.TemporaryFile())
        )
        output.write(os.fsencode(f"$ {shlex.join(words)}\n"))
        output.flush()
        start = output.tell()
        stack.callback(family.end)
        started = time.perf_counter()
        try:
            child = subprocess.Popen(
                words,
                cwd=cwd,
                env=environment({**env, **family.mark}),
                stdin=stack.enter_context(stdin.open("rb")) if stdin else subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return Finished(127, 0.0, f"{error.filename or words[0]}: {error.strerror}")
        family.session = child.pid
        stack.callback(child.poll)
        with family.waiting(timeout):
            status = child.wait()
            if linger and status in exit_codes:
                family.outlasts(linger)
        seconds = time.perf_counter() - started

        output.seek(max(start, os.fstat(output.fileno()).st_size - _KEPT_BYTES))
        tail = plain_text(output.read(_KEPT_BYTES))
        if status == 0 and not family.timed_out:
            check_disk("", log.parent if log else None)
            return Finished(0, seconds, tail)
        check_disk(tail, log.parent if log else cwd)
        output.seek(start)
        lines = map(plain_text, iter(lambda: output.readline(_KEPT_BYTES), b""))
        return Finished(status, seconds, tail, first_error(lines), timeout if family.timed_out else None)


def find_program(workload: Workload) -> str:
    """The file that a workload starts. Refuses one that could not start."""
    name = workload.argv[0]
    is_path = bool(os.path.dirname(name))
    found = shutil.which(str(workload.cwd / name) if is_path else name, path=workload.env.get("PATH"))
    if not found:
        problem = "is not executable" if is_path and (workload.cwd / name).exists() else "was not found"
        raise InputError(
            f"The program '{name}' {problem}.",
            f"Check its name: a path is relative to {workload.cwd}, and a bare name is looked up on PATH.",
        )
    if workload.stdin_path and not workload.stdin_path.is_file():
        raise InputError(f"The input {workload.stdin_path} is not a file.", "Correct 'stdin'.")
    return str(found)


def last_output(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LAST_BYTES))
        return plain_text(file.read())
    return ""


def environment(changes: Environment) -> dict[str, str]:
    env = {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
    return _ADJUST.get()(env)


@contextmanager
def adjusting_environment(adjust: Adjust = dict) -> Iterator[None]:
    """For every program that is started meanwhile. With no argument, it suspends an outer adjustment."""
    token = _ADJUST.set(adjust)
    try:
        yield
    finally:
        _ADJUST.reset(token)


def plain_text(data: bytes) -> str:
    return _COLOUR.sub("", data.decode(errors="replace"))


def first_error(output: Iterable[str]) -> str | None:
    """Or else the last program that was missing. Builds often go on without one, such as git."""
    lines, missing = iter(output), None
    for line in lines:
        if _NO_PROGRAM.search(line):
            missing = line.strip()[:600]
        if _ERROR.search(line) and not line.startswith("FAILED:"):
            found = line.strip()
            if found.startswith("CMake Error") and found.endswith(":"):  # the message follows, indented
                while more := next(lines, "").strip():
                    found += f" {more}"
            return found[:600]
    return missing
