"""Files that the user names for results. Imports are late, since `size` must start quickly."""

import os
from collections.abc import Iterable
from typing import BinaryIO

from trimtab.base.errors import InputError

Destination = str | os.PathLike[str] | BinaryIO | None

_MORE_SOURCE_SUFFIXES = (".toml", ".cfg", ".py", ".pyx", ".sh", ".ld", ".lds")
_reserved: list[str] = []  # what the running command will write. Only the command line fills it


def check_destinations(*destinations: Destination, inputs: Iterable[str] = ()) -> None:
    """A mistyped path should not come to light after an hour of builds."""
    read = list(inputs)
    for name in (each for each in destinations if isinstance(each, str | os.PathLike)):
        nearest = path = os.path.join(os.getcwd(), name)
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.access(nearest, os.W_OK) or os.path.isdir(nearest) == (nearest == path):
            raise InputError(
                f"Can't write the file '{name}'.", "Name a file in a folder that you may write to."
            )
        _check_differs(os.fspath(name), read)


def reserve_outputs(*names: str) -> None:
    """From now on, code that finds an input can refuse it with `check_not_reserved`."""
    check_destinations(*names)
    _reserved.clear()
    for name in names:
        if os.path.exists(name) and not os.path.isfile(name):  # such as /dev/null
            continue
        check_not_source(name)
        if any(_is_same_file(name, each) for each in _reserved):
            raise InputError(f"Two reports would be written to '{name}'.", "Name a file for each.")
        _reserved.append(name)


def overwrites_a_file() -> bool:
    return any(map(os.path.exists, _reserved))


def check_not_reserved(*inputs: str | os.PathLike[str]) -> None:
    for name in _reserved:
        _check_differs(name, (os.fspath(each) for each in inputs))


def _check_differs(name: str, inputs: Iterable[str]) -> None:
    if any(_is_same_file(name, each) for each in inputs):
        raise InputError(f"'{name}' is an input, and would be overwritten.", "Name another file.")


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:  # one is yet to be made
        return os.path.realpath(one) == os.path.realpath(other)


def check_not_source(name: str) -> None:
    """No report has such a name, and which of them a build reads is known only afterwards."""
    if os.path.exists(path := os.path.realpath(name)):
        from trimtab.base.store.sources import is_code

        if is_code(path) or path.endswith(_MORE_SOURCE_SUFFIXES):
            raise InputError(
                f"'{name}' is a config or a source file, and would be overwritten.", "Name another file."
            )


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
