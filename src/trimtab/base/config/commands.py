"""Splits the user's command lines as a shell would, though none runs them."""

import difflib
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.workload import ANY_EXIT_CODE, ONLY_SUCCESS, Workload

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_OPERATOR = re.compile(r"(?:^|\s)(\|\|?|&&?|;|\d?>>?|<)")
_PLACEHOLDERS = ("build", "source")


def split_command(command: str | Sequence[str]) -> tuple[str, ...]:
    if isinstance(command, str):
        try:
            words = tuple(shlex.split(command))
        except ValueError as error:
            raise InputError(f"Can't split `{command}`: {str(error).lower()}.", "Check its quotes.") from None
        if operator := _OPERATOR.search(_QUOTED.sub("_", command)):
            raise InputError(
                f"`{command}` holds the shell's '{operator[1]}', but commands run with no shell.",
                f"Ask for one: sh -c {shlex.quote(command)}",
            )
    else:
        words = tuple(map(str, command))
    if not words or not words[0]:
        raise InputError("A command is empty.", "Give a program and its arguments.")
    return words


def parse_commands(
    commands: Iterable[str | Sequence[str]], cwd: Path, timeout: float, ignore_failure: bool = False
) -> list[tuple[str, Workload]]:
    """Each command with its label, which is the command as the user wrote it."""
    if not timeout > 0:
        raise InputError(f"The timeout is {timeout:g}.", "Give a number of seconds above zero.")
    codes = ANY_EXIT_CODE if ignore_failure else ONLY_SUCCESS
    workloads = [
        (each, Workload(split_command(each), cwd, timeout=timeout, exit_codes=codes)) for each in commands
    ]
    return [(command if isinstance(command, str) else each.command, each) for command, each in workloads]


def check_placeholders(words: tuple[str, ...], more: tuple[str, ...] = ()) -> None:
    """Other braces stay as they are, since awk and JSON need them, but a near miss is a typo."""
    known = (*_PLACEHOLDERS, *more)
    for name in re.findall(r"(?<!\$)\{(\w+)\}", " ".join(words)):
        near = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.7)
        if near and name not in known:
            raise InputError(f"Unknown placeholder {{{name}}}.", f"Did you mean {{{near[0]}}}?")
