"""From a symbol's stored name to the one that a report shows."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.process.background import in_background
from trimtab.size.names.demangle import demangle_all

_WORTH_A_FORK = 50_000  # names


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


class HeadStart:
    """Demangling takes as long as attribution, and needs only the names, so another core does it."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self._shown: dict[str, str] = {}
        self._running: list[tuple[list[str], Callable[[], bytes | None]]] = []

    def offer(self, names: list[str]) -> None:
        if len(names) >= _WORTH_A_FORK:
            self._collect()
            self._running.append((names, in_background(lambda: "\0".join(self.style.apply(names)).encode())))

    def _collect(self) -> None:
        while self._running:
            names, wait = self._running.pop()
            if len(shown := (wait() or b"").decode().split("\0")) == len(names):
                self._shown.update(zip(names, shown, strict=True))

    @property
    def has_started(self) -> bool:
        return bool(self._shown or self._running)

    def finish(self, names: list[str]) -> list[str]:
        self._collect()
        shown = list(map(self._shown.get, names))
        rest = iter(self.style.apply([name for name, each in zip(names, shown, strict=True) if each is None]))
        return [next(rest) if each is None else each for each in shown]
