"""From a symbol's stored name to the one that a report shows."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from trimtab.base.process.background import in_background
from trimtab.binary.core.arrays import NONE, Ints, find, joined, numbered, order_of, take
from trimtab.binary.names.demangle import demangle_all

_WORTH_A_FORK = 50_000  # names
_MOST_FORKS = 4


class Style(NamedTuple):
    demangle: str
    folded: bool

    def apply(self, names: list[str]) -> tuple[Ints, list[str]]:
        """Each name's place in a list of shown names."""
        # In a diff, the two sides share most names.
        places, names = numbered(self.fold(names)) if self.folded else (np.arange(len(names)), names)
        return places, self.demangled(names)

    def fold(self, names: list[str]) -> list[str]:
        if not self.folded:
            return names
        from trimtab.binary.names.fold import fold_all

        return fold_all(names)

    def demangled(self, names: list[str]) -> list[str]:
        if self.demangle == "none":
            return names
        return demangle_all(names, short=self.demangle == "short", keep_hashes=not self.folded)


class _NamingJob(NamedTuple):
    names: list[str]
    wait: Callable[[], bytes | None]


class HeadStart:
    """Demangling takes as long as attribution, and needs only the names, so another core does it."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self._jobs: list[_NamingJob] = []

    @property
    def has_started(self) -> bool:
        return bool(self._jobs)

    def offer(self, names: list[str]) -> None:
        if len(names) >= _WORTH_A_FORK and len(self._jobs) < _MOST_FORKS:
            self._jobs.append(_NamingJob(names, cache(in_background(partial(self._work, names)))))

    def _work(self, names: list[str]) -> bytes:
        numbers, shown = numbered(self.style.demangled(self.style.fold(names)))
        return numbers.tobytes() + "\0".join(shown).encode()

    def finish(self, names: list[str]) -> tuple[Ints, list[str]]:
        """As `Style.apply`.

        These are the very objects that were offered, and finding them by identity saves hashing them all.
        """
        wanted, places, shown = _identities(names), np.full(len(names), NONE), list[str]()
        order = order_of(wanted)
        wanted = wanted[order]
        asked = [take(order, find(wanted, _identities(job.names))) for job in self._jobs]  # before the wait
        offered = np.zeros(len(names) + 1, bool)
        offered[joined(asked)] = True
        self._add(names, np.flatnonzero(~offered[:-1]), places, shown)
        for job, index in zip(self._jobs, asked, strict=True):
            if result := job.wait():
                numbers = np.frombuffer(result, np.int64, len(index))
                places[index[index >= 0]] = numbers[index >= 0] + len(shown)
                shown += result[8 * len(index) :].decode().split("\0")
        self._add(names, np.flatnonzero(places < 0), places, shown)  # those of a fork that failed
        return places, shown

    def _add(self, names: list[str], chosen: Ints, places: Ints, shown: list[str]) -> None:
        numbers, more = self.style.apply([names[each] for each in chosen.tolist()])
        places[chosen] = len(shown) + numbers
        shown += more


def _identities(names: list[str]) -> Ints:
    return np.fromiter(map(id, names), np.int64, len(names))
