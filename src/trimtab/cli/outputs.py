"""Writes results where options say. Writers are imported late, since `size` must start quickly."""

import sys
from collections.abc import Iterable
from os import PathLike

from trimtab.base.errors import InputError
from trimtab.base.store.destinations import Destination, check_not_reserved, reserve_outputs, write_to

STDOUT = "-"


def destination(name: str | None) -> Destination:
    return sys.stdout.buffer if name == STDOUT else name


def files(*names: str | None) -> list[str]:
    return [name for name in names if name and name != STDOUT]


def check_outputs(*names: str | None, inputs: Iterable[str | PathLike[str] | None] = ()) -> None:
    """Every command calls this first. Inputs that only a config or a binary names are checked when found."""
    if names.count(STDOUT) > 1:
        raise InputError("Only one report can go to standard output.", "Name a file for the other.")
    reserve_outputs(*files(*names))
    check_not_reserved(*filter(None, inputs))


def write_output(name: str | None, data: bytes) -> None:
    write_to(destination(name or None), data)


def write_json(name: str | None, result: object) -> None:
    if name:
        from trimtab.report.json import as_json

        write_output(name, as_json(result))
