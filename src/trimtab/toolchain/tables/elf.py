"""An ELF file's tables. pyelftools takes seconds over 100,000 sections or symbols."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab.toolchain.tables.contents import Contents, text_at

MAGIC = b"\x7fELF"
SHT_NOBITS = 8
SHF_WRITE, SHF_ALLOC = 1, 2
PT_LOAD = 1
PF_W = 2

_EXTENDED = 0xFFFF  # the real index is elsewhere


class ElfSection(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class ElfSegment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class ElfTables:
    def __init__(self, data: Contents) -> None:
        self.data, self.is_wide = data, data[4] == 2
        self._order, self._word = "<" if data[5] == 1 else ">", "Q" if self.is_wide else "I"
        self.type, self.machine, segments_at, at, segments, count, names = self.unpack(
            f"HH{12 if self.is_wide else 8}xWW8xH2xHH", 16
        )
        self.segments = [
            ElfSegment(*row) if self.is_wide else ElfSegment(row[0], row[-1], *row[1:-1])
            for row in self.rows("IIWW8xWW8x" if self.is_wide else "IWW4xWWI4x", segments_at, segments)
        ]
        self.sections = self._sections(at, count, names) if at else []

    def unpack(self, layout: str, at: int) -> tuple[Any, ...]:
        """W stands for a word as wide as an address."""
        return self._struct(layout).unpack_from(self.data, at)

    def rows(self, layout: str, at: int, count: int) -> Iterator[tuple[Any, ...]]:
        row = self._struct(layout)
        if count and at + count * row.size > len(self.data):
            raise ValueError("a table runs past the end of the file")
        return row.iter_unpack(self.data[at : at + count * row.size])

    def _struct(self, layout: str) -> struct.Struct:
        return struct.Struct(self._order + layout.replace("W", self._word))

    def _sections(self, at: int, count: int, names: int) -> list[ElfSection]:
        layout = "IIWWWWIIWW"
        first = self.unpack(layout, at)
        rows = list(self.rows(layout, at, count or first[5]))
        strings = rows[first[6] if names == _EXTENDED else names][4]
        return [ElfSection(text_at(self.data, strings + row[0]), *row[1:-1]) for row in rows]
