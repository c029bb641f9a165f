"""Positions: one line for the bytes of a file and of its image in memory.

A position below the file's size is a file offset. Memory with no bytes in the file, such as .bss, gets
positions after those. So one layer serves both sizes, and a row's two sizes can't disagree on an owner.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trimtab.binary.core import limits
from trimtab.binary.core.arrays import NONE, Ints, signed
from trimtab.binary.core.layers import Layer, Spans
from trimtab.binary.core.reading import Malformed


class Space:
    def __init__(self, file_size: int) -> None:
        self.file_size = file_size
        self.end = file_size
        self._pieces: list[tuple[int, int, int]] = []  # address, size, position
        self._loaded: list[tuple[int, int, int]] = []

    def load(self, address: int, offset: int, file_size: int, memory_size: int) -> list[tuple[int, int]]:
        """Maps part of the file, and zeros after it. Gives the positions of both."""
        file_size = min(file_size, memory_size)
        if file_size and offset + file_size > self.file_size:
            raise Malformed("a segment ends past the end")
        zeros = memory_size - file_size
        ranges = []
        for at, size, position in ((address, file_size, offset), (address + file_size, zeros, self.end)):
            if size:
                self.place(at, size, position)
                self._loaded.append((position, position + size, 0))
                ranges.append((position, position + size))
        self.end += zeros
        if self.end > limits.MEMORY_BYTES:
            raise Malformed("a segment asks for more memory than a machine has")
        return ranges

    def place(self, address: int, size: int, position: int) -> None:
        """Gives bytes an address, without counting them as loaded."""
        self._pieces.append((signed(address), size, position))

    def place_all(self, pieces: Spans) -> None:
        """As `place`, for columns of addresses, sizes and positions."""
        self._pieces += zip(*(column.tolist() for column in pieces), strict=True)

    def load_all(self, positions: Spans) -> None:
        """Counts as loaded what has its addresses already. Any past the file are zeros."""
        self._loaded += zip(*(column.tolist() for column in positions), strict=True)
        self.end = max(self.end, int(positions.end.max(initial=0)))

    def loaded(self) -> tuple[Layer, int]:
        """What is in memory, and the count of further bytes there from parts that are loaded twice."""
        spans = Spans.of(self._loaded)
        layer = Layer.of(spans)
        once = layer.spans()
        return layer, int((spans.end - spans.start).sum() - (once.end - once.start).sum())

    @cached_property
    def _table(self) -> Spans:
        pieces = Spans.of(sorted([(-1 << 63, 0, 0), *self._pieces]))
        return Spans(pieces.start, pieces.start + pieces.end, pieces.value)

    def positions(self, addresses: Ints) -> Ints:
        table = self._table
        piece = table.start.searchsorted(addresses, "right") - 1
        return np.where(addresses < table.end[piece], addresses + (table.value - table.start)[piece], NONE)

    def addresses(self, positions: Ints) -> Ints:
        """For positions that have one."""
        table = self._table.where(np.argsort(self._table.value, kind="stable"))
        piece = table.value.searchsorted(positions, "right") - 1
        return positions + (table.start - table.value)[piece]

    def position(self, address: int) -> int:
        return int(self.positions(np.array([signed(address)]))[0])

    def spans(self, ranges: Spans) -> Spans:
        """Ranges of addresses as positions, each cut at the end of the piece that it starts in."""
        table = self._table
        piece = table.start.searchsorted(ranges.start, "right") - 1
        shift = (table.value - table.start)[piece]
        end = np.minimum(ranges.end, table.end[piece])
        return Spans(ranges.start + shift, end + shift, ranges.value).where(end > ranges.start)

    def ranges(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        """The positions of one range of addresses, which may run from the file's bytes on into zeros."""
        address, table = signed(address), self._table
        first = int(table.start.searchsorted(address, "right")) - 1
        for start, end, position in zip(
            *(column[first : first + 2].tolist() for column in table), strict=True
        ):
            low, high = max(start, address), min(end, address + size)
            if low < high:
                yield low - start + position, high - start + position
