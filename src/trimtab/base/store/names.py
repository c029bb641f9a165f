"""File names as text. `size` must start quickly, so this imports nothing more."""

import os


def printable_name(name: str) -> str:
    """JSON can't hold a file name that isn't UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def relative_name(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """With forward slashes on every system, as configs and build files spell it."""
    return os.path.relpath(path, folder).replace(os.sep, "/")
