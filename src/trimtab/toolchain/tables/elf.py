"""An ELF file's tables. pyelftools takes seconds over 100,000 sections or symbols."""

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from trimtab.toolchain.tables.contents import Contents, text_at

MAGIC = b"\x7fELF"
ET_REL, ET_EXEC = 1, 2
SHT_PROGBITS, SHT_NOBITS = 1, 8
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP = 1, 2, 4, 0x200
PT_LOAD, PT_INTERP = 1, 3
PF_W = 2
STB_LOCAL, STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 0, 1, 2, 10
STT_OBJECT, STT_FUNC, STT_TLS, STT_GNU_IFUNC = 1, 2, 6, 10
DT_NEEDED, DT_SONAME = 1, 14

_SYMTAB, _RELA, _DYNAMIC, _REL, _DYNSYM, _SYMTAB_SHNDX = 2, 4, 6, 9, 11, 18
_VERDEF, _VERNEED, _VERSYM = 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
_RESERVED = 0xFF00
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


class ElfSymbol(NamedTuple):
    name: str
    value: int
    size: int
    type: int
    binding: int
    section: int  # 0 if it is undefined, and negative if it is absolute or common


class NeededVersion(NamedTuple):
    library: str
    name: str
    is_weak: bool


class ElfTables:
    def __init__(self, data: Contents) -> None:
        self.data, self.is_wide = data, data[4] == 2
        self._order, self._word = "<" if data[5] == 1 else ">", "Q" if self.is_wide else "I"
        self.type, self.entry, segments_at, at, segments, count, names = self.unpack("H6xWWW8xH2xHH", 16)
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

    def words(self, section: ElfSection, layout: str) -> Iterator[tuple[Any, ...]]:
        return self.rows(layout, section.offset, section.size // self._struct(layout).size)

    @cached_property
    def symbols(self) -> list[ElfSymbol]:
        return self._symbols(_SYMTAB)

    @cached_property
    def dynamic_symbols(self) -> list[ElfSymbol]:
        return self._symbols(_DYNSYM)

    def dynamic_names(self, tag: int) -> list[str]:
        return [
            self._string(table, value)
            for table in self._of_type(_DYNAMIC)
            for kind, value in self.words(table, "WW")
            if kind == tag
        ]

    def symbol_versions(self) -> list[tuple[int, bool]]:
        """For each dynamic symbol, its version's index, and whether that is its default version."""
        found = [each for table in self._of_type(_VERSYM) for (each,) in self.words(table, "H")]
        return [(each & 0x7FFF, each < 0x8000) for each in found or [1] * len(self.dynamic_symbols)]

    def defined_versions(self) -> dict[int, str]:
        """By index. The first, which only names the file, is left out."""
        return {
            index: self._string(table, self.unpack("I", at + names)[0])
            for table in self._of_type(_VERDEF)
            for at, (index, names) in self._chain("4xH6xII", table.offset, table.info)
            if index > 1
        }

    def needed_versions(self) -> dict[int, NeededVersion]:
        """By index."""
        return {
            index: NeededVersion(self._string(table, file), self._string(table, name), bool(flags & 2))
            for table in self._of_type(_VERNEED)
            for at, (count, file, first) in self._chain("2xHIII", table.offset, table.info)
            for _, (flags, index, name) in self._chain("4xHHII", at + first, count)
        }

    def relocations(self, section: int | None = None) -> Iterator[tuple[int, int, int | None]]:
        """The loader's, or those of an object's section: the place, the symbol's index and the addend.

        The addend is None where it is stored at the place.
        """
        shift = 32 if self.is_wide else 8
        for table in self._of_type(_RELA, _REL):
            if table.flags & SHF_ALLOC if section is None else table.info == section:
                for place, info, *addend in self.words(table, "WWW" if table.type == _RELA else "WW"):
                    yield place, info >> shift, addend[0] if addend else None

    def _of_type(self, *types: int) -> list[ElfSection]:
        return [each for each in self.sections if each.type in types]

    def _string(self, table: ElfSection, at: int) -> str:
        return text_at(self.data, self.sections[table.link].offset + at)

    def _chain(self, layout: str, at: int, count: int) -> Iterator[tuple[int, list[int]]]:
        """Each record ends with the distance to the next."""
        for _ in range(count):
            *fields, step = self.unpack(layout, at)
            yield at, fields
            if not step:
                break
            at += step

    def _symbols(self, kind: int) -> list[ElfSymbol]:
        found: list[ElfSymbol] = []
        far = [each for table in self._of_type(_SYMTAB_SHNDX) for (each,) in self.words(table, "I")]
        for table in self._of_type(kind):
            for row in self.words(table, "IBxHWW" if self.is_wide else "IWWBxH"):
                name, info, index, value, size = row if self.is_wide else (row[0], *row[3:], *row[1:3])
                if index >= _RESERVED:
                    index = far[len(found)] if index == _EXTENDED else -1
                found.append(ElfSymbol(self._string(table, name), value, size, info & 15, info >> 4, index))
        return found

    def _struct(self, layout: str) -> struct.Struct:
        return struct.Struct(self._order + layout.replace("W", self._word))

    def _sections(self, at: int, count: int, names: int) -> list[ElfSection]:
        layout = "IIWWWWIIWW"
        first = self.unpack(layout, at)
        rows = list(self.rows(layout, at, count or first[5]))
        strings = rows[first[6] if names == _EXTENDED else names][4]
        return [ElfSection(text_at(self.data, strings + row[0]), *row[1:-1]) for row in rows]
