"""Files that the user names for results. Imports are late, since `size` must start quickly."""

import os
from collections.abc import Iterable
from typing import BinaryIO

from trimtab.base.errors import InputError

Destination = str | os.PathLike[str] | BinaryIO | None


def check_destinations(*destinations: Destination, inputs: Iterable[str] = ()) -> None:
    """A mistyped path should not come to light after an hour of builds."""
    read = {os.path.realpath(each) for each in inputs}
    for name in (each for each in destinations if isinstance(each, str | os.PathLike)):
        nearest = path = os.path.join(os.getcwd(), name)
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.access(nearest, os.W_OK) or os.path.isdir(nearest) == (nearest == path):
            raise InputError(
                f"Can't write the file '{name}'.", "Name a file in a folder that you may write to."
            )
        if os.path.realpath(name) in read:
            raise InputError(f"'{name}' is an input, and would be overwritten.", "Name another file.")


def write_to(destination: Destination, data: bytes) -> None:
    if isinstance(destination, str | os.PathLike):
        from pathlib import Path

        from trimtab.base.store.files import write_atomically

        path = Path(destination)
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(data)
        else:
            write_atomically(path, data)
    elif destination:
        destination.write(data)
        destination.flush()
