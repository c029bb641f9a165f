"""How logic tells the command layer what it is doing, without printing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Step:
    outcome: str = ""  # a few words to show once it is done, such as "cached"


class Progress:
    """Ignores every event. The terminal's subclass shows them."""

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        yield Step()

    def update(self, detail: str) -> None:
        """How far the current step has come."""

    def warn(self, message: str) -> None:
        """Something that the user should know now. It is in the result too."""
