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


class Prefixed(Progress):
    """Says which of many builds each event belongs to."""

    def __init__(self, outer: Progress, prefix: str) -> None:
        self._outer, self._prefix = outer, prefix

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        with self._outer.step(f"{self._prefix}, {title}") as step:
            yield step

    def update(self, detail: str) -> None:
        self._outer.update(detail)

    def warn(self, message: str) -> None:
        self._outer.warn(f"{self._prefix}: {message}")
