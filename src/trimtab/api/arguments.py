"""The kinds of argument that the API's functions share."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import get_args

from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.progress import Progress

AnyPath = str | PathLike[str]
Paths = AnyPath | Sequence[AnyPath]
Names = str | Sequence[str]

SILENT = Progress()


def as_path(given: AnyPath | None) -> Path | None:
    return Path(given) if given else None


def listed(given: Paths | None) -> list[str]:
    """One name stands for a list of it, and not of its letters."""
    return [fspath(each) for each in ([given] if isinstance(given, str | PathLike) else given or ())]


def check_choice(name: str, given: str | None, literal: object) -> None:
    if given is not None and given not in get_args(literal):
        raise InputError(f"There is no {name} '{given}'.", did_you_mean(given, get_args(literal)))


def check_at_least(least: int, **given: float | None) -> None:
    for name, value in given.items():
        if value is not None and not value >= least:
            raise InputError(f"'{name}' can't be {value}.", f"Give {least} or more.")
