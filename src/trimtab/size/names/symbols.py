"""From a symbol's stored name to the one that a report shows."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from trimtab.process.background import in_background
from trimtab.size.core.arrays import NONE, Ints, find, numbered, order_of, take, which
from trimtab.size.names.demangle import demangle_all

_WORTH_A_FORK = 50_000  # names
_MOST_FORKS = 4


class Style(NamedTuple):
    demangle: str
    folded: bool

    def apply(self, names: list[str]) -> list[str]:
        if self.folded:
            from trimtab.size.names.fold import fold_all

            names = fold_all(names)
        if self.demangle == "none":
            return names
        return demangle_all(names, short=self.demangle == "short", keep_hashes=not self.folded)


class _Job(NamedTuple):
    names: list[str]
    wait: Callable[[], bytes | None]


class HeadStart:
    """Demangling takes as long as attribution, and needs only the names, so another core does it."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self._jobs: list[_Job] = []

    @property
    def has_started(self) -> bool:
        return bool(self._jobs)

    def offer(self, names: list[str]) -> None:
        if len(names) >= _WORTH_A_FORK and len(self._jobs) < _MOST_FORKS:
            self._jobs.append(_Job(names, cache(in_background(partial(self._work, names)))))

    def _work(self, names: list[str]) -> bytes:
        numbers, shown = numbered(self.style.apply(names))
        return numbers.tobytes() + "\0".join(shown).encode()

    def finish(self, names: list[str]) -> tuple[Ints, list[str]]:
        """Each name's place in a list of shown names.

        These are the very objects that were offered, and finding them by identity saves hashing them all.
        """
        wanted, places, shown = _identities(names), np.full(len(names), NONE), list[str]()
        for offered, wait in self._jobs:
            if result := wait():
                order = order_of(identities := _identities(offered))
                found = take(
                    np.frombuffer(result, np.int64, len(offered))[order], find(identities[order], wanted)
                )
                places = np.where(found < 0, places, found + len(shown))
                shown += result[8 * len(offered) :].decode().split("\0")
        rest = which(places < 0)
        places[rest] = len(shown) + np.arange(len(rest))
        return places, shown + self.style.apply([names[each] for each in rest.tolist()])


def _identities(names: list[str]) -> Ints:
    return np.fromiter(map(id, names), np.int64, len(names))
