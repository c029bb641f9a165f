"""File names as text. `size` must start quickly, so this imports nothing more."""

import os


def printable_name(name: str) -> str:
    """JSON can't hold a file name that isn't UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
