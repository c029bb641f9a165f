"""A project's own on/off options."""

from typing import NamedTuple


class Switch(NamedTuple):
    name: str
    is_on: bool
    options: tuple[str, ...]  # what turns it the other way, after the project's own options
