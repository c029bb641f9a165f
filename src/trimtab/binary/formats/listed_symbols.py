"""Gathers symbols one at a time, for formats whose tables can't be read as arrays."""

from trimtab.binary.core.arrays import NONE, ints
from trimtab.binary.core.image import Symbols
from trimtab.binary.core.layers import EVIDENCE_BITS, Layer, Spans


class SymbolList:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._rows: list[tuple[int, int, int]] = []
        self._entries: list[tuple[int, int, int]] = []

    def add(self, name: str, start: int = NONE, size: int = 0, file: int = NONE) -> int:
        self.names.append(name)
        self._rows.append((start, size, file))
        return len(self.names) - 1

    def charge(self, symbol: int, start: int, end: int) -> None:
        """Gives a symbol the bytes that list or name it."""
        self._entries.append((start, end, symbol << EVIDENCE_BITS))

    def table(self, complete: bool) -> Symbols:
        start, size, file = (ints(row[column] for row in self._rows) for column in range(3))
        return Symbols(
            self.names, start, size, start >= 0, file, [Layer.of(Spans.of(self._entries))], complete
        )
