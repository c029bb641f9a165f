"""Writes results where options say. Writers are imported late, since `size` must start quickly."""

import os
import sys
from collections.abc import Iterable

from trimtab.base.errors import InputError

STDOUT = "-"


def check_outputs(*destinations: str | None) -> None:
    """A mistyped path should not come to light after an hour of builds."""
    if destinations.count(STDOUT) > 1:
        raise InputError("Only one report can go to standard output.", "Name a file for the other.")
    for destination in destinations:
        if destination is None or destination == STDOUT:
            continue
        nearest = path = os.path.join(os.getcwd(), destination)
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.access(nearest, os.W_OK) or os.path.isdir(nearest) == (nearest == path):
            raise InputError(
                f"Can't write the file '{destination}'.", "Name a file in a folder that you may write to."
            )


def check_not_inputs(destinations: Iterable[str | None], inputs: Iterable[str]) -> None:
    read = {os.path.realpath(each) for each in inputs}
    for destination in destinations:
        if destination and destination != STDOUT and os.path.realpath(destination) in read:
            raise InputError(f"'{destination}' is an input, and would be overwritten.", "Name another file.")


def write_output(destination: str | None, data: bytes) -> None:
    if destination == STDOUT:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif destination:
        from pathlib import Path

        from trimtab.base.store.files import write_atomically

        path = Path(destination)
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(data)
        else:
            write_atomically(path, data)


def write_json(destination: str | None, result: object) -> None:
    if destination:
        from trimtab.report.json import as_json

        write_output(destination, as_json(result))
