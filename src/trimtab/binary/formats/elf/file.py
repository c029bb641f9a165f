"""An ELF file's headers and tables, as they are stored."""

import struct
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import Array, Ints, ints
from trimtab.binary.core.compression import unpack_zlib, unpack_zstd
from trimtab.binary.core.reading import NOTHING, Bytes, Malformed

MAGIC = b"\x7fELF"

ET_REL, ET_EXEC = 1, 2
PT_LOAD, PT_TLS = 1, 7
SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL = 0, 1, 2, 4, 7, 8, 9
SHT_DYNSYM, SHT_SYMTAB_SHNDX, SHT_RELR = 11, 18, 19
SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP, SHF_TLS, SHF_COMPRESSED = 2, 4, 0x200, 0x400, 0x800
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF
EM_386, EM_MIPS, EM_PPC, EM_PPC64, EM_S390, EM_ARM = 3, 8, 20, 21, 22, 40
EM_X86_64, EM_AARCH64, EM_RISCV = 62, 183, 243

_NT_GNU_BUILD_ID = 3
SYMBOL_FIELDS = {
    4: [("name", "u4"), ("value", "u4"), ("size", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2")],
    8: [("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("value", "u8"), ("size", "u8")],
}


class SectionHeader(NamedTuple):
    number: int
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def stored(self) -> bool:
        return self.type not in (SHT_NULL, SHT_NOBITS) and self.size > 0


class ProgramHeader(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class Relocations(NamedTuple):
    offset: Ints
    symbol: Ints
    type: Ints
    addend: Ints | None  # None where it is stored in place
    entry_size: int


class ElfFile:
    def __init__(self, data: Bytes) -> None:
        self.data = data
        magic, width, order = data.unpack("4sBB")
        if magic != MAGIC or width not in (1, 2) or order not in (1, 2):
            raise Malformed("its ELF header is invalid")
        self.word = 4 * width
        self.order = "<" if order == 1 else ">"
        self.word_type = f"{self.order}u{self.word}"
        layout = self._layout("16xHH4xWWW4xHHHHHH")
        self.header_size = struct.calcsize(layout)
        self.type, self.machine, self.entry, programs_at, sections_at, _, *counts = data.unpack(layout)
        program_size, programs, section_size, sections, names = counts

        layout = self._layout("IIWWWWIIWW")
        if sections_at and section_size != struct.calcsize(layout):
            raise Malformed("its section headers have the wrong size")
        if sections_at:  # counts that don't fit the header are in the first section's
            first = struct.unpack(layout, data.part(sections_at, section_size, "the section table").read())
            sections = sections or first[5]
            names = first[6] if names == SHN_XINDEX else names
            programs = first[7] if programs == 0xFFFF else programs
        self.section_table = self._table(sections_at, sections * section_size, "the section table")
        self.program_table = self._table(programs_at, programs * program_size, "the segment table")
        self.sections = self._read_sections(layout, names)
        self.programs = self._read_programs(program_size)

    def _layout(self, fields: str) -> str:
        return self.order + fields.replace("W", "I" if self.word == 4 else "Q")

    def _table(self, offset: int, size: int, what: str) -> Bytes:
        return self.data.part(offset, size, what) if offset and size else self.data.part(0, 0)

    def _read_sections(self, layout: str, names_at: int) -> list[SectionHeader]:
        rows = list(struct.iter_unpack(layout, self.section_table.view()))
        names = [""] * len(rows)
        if rows and names_at:
            table = self.data.part(rows[names_at][4], rows[names_at][5], "the table of section names")
            names = table.texts(np.array([row[0] for row in rows]))[0]
        sections = [
            SectionHeader(number, name or f"[section {number}]", *row[1:8])
            for number, (name, row) in enumerate(zip(names, rows, strict=True))
        ]
        for section in sections:
            if section.stored and section.offset + section.size > self.data.size:
                raise Malformed(f"the section {section.name[:80]} ends past the end")
        return sections

    def _read_programs(self, entry_size: int) -> list[ProgramHeader]:
        layout = self._layout("III4xIII4x" if self.word == 4 else "IIQQ8xQQ8x")
        if self.program_table.size and entry_size != struct.calcsize(layout):
            raise Malformed("its segment headers have the wrong size")
        rows = struct.iter_unpack(layout, self.program_table.view())
        return [ProgramHeader(*((row[0], row[5], *row[1:5]) if self.word == 4 else row)) for row in rows]

    def named(self, name: str) -> SectionHeader | None:
        return next((each for each in self.sections if each.name == name and each.stored), None)

    def of_type(self, *types: int) -> list[SectionHeader]:
        return [each for each in self.sections if each.type in types and each.size]

    def raw(self, section: SectionHeader | None) -> Bytes:
        return self.data.part(section.offset, section.size) if section and section.stored else NOTHING

    def contents(self, section: SectionHeader) -> Bytes:
        raw = self.raw(section)
        if section.flags & SHF_COMPRESSED:
            layout = self._layout("III" if self.word == 4 else "I4xQQ")
            method, size, _ = raw.unpack(layout)
            if method not in (1, 2):
                raise Malformed(f"{section.name} is compressed in an unknown way")
            unpack = unpack_zlib if method == 1 else unpack_zstd
            return unpack(raw.part(struct.calcsize(layout)), size, section.name)
        if section.name.startswith(".zdebug_") and raw.read(0, 4) == b"ZLIB":
            return unpack_zlib(raw.part(12), raw.number(">Q", 4), section.name)
        return raw

    def symbols(self, table: SectionHeader) -> Array:
        fields = [(name, self.order + kind) for name, kind in SYMBOL_FIELDS[self.word]]
        return self.raw(table).array(np.dtype(fields))

    def symbol_sections(self, table: SectionHeader) -> Ints:
        """The number of each symbol's section, or 0."""
        number = ints(self.symbols(table)["section"])
        plain = np.where(number < SHN_LORESERVE, number, 0)
        for extension in self.of_type(SHT_SYMTAB_SHNDX):
            if extension.link == table.number:
                plain = np.where(number == SHN_XINDEX, self.raw(extension).array(self.order + "u4"), plain)
        return np.where(plain < len(self.sections), plain, 0)

    def relocations(self, table: SectionHeader) -> Relocations:
        fields = 3 if table.type == SHT_RELA else 2
        raw = self.raw(table)
        rows = raw.array(np.dtype((self.word_type, fields)))
        info, bits = ints(rows[:, 1]), 8 if self.word == 4 else 32
        symbol, kind = info >> bits & 0xFFFFFFFF, info & (1 << bits) - 1
        if self.machine == EM_MIPS and self.word == 8:  # a symbol, then four one-byte fields
            symbol, kind = (kind, symbol >> 24) if self.order == "<" else (symbol, kind & 0xFF)
        addend = rows[:, 2].astype(f"i{self.word}").astype(np.int64) if fields == 3 else None
        found = Relocations(ints(rows[:, 0]), symbol, kind, addend, fields * self.word)
        raw.release()
        return found

    @cached_property
    def build_id(self) -> str | None:
        for section in self.of_type(SHT_NOTE):
            notes, at = self.raw(section), 0
            while at + 12 <= notes.size:
                name_size, size, kind = notes.unpack(self.order + "III", at)
                start = at + 12 + name_size + -name_size % 4
                if kind == _NT_GNU_BUILD_ID and notes.read(at + 12, 4) == b"GNU\0":
                    return notes.read(start, min(size, 64)).hex() or None
                at = start + size + -size % 4
        return None

    @property
    def has_debug_information(self) -> bool:
        return bool(self.named(".debug_info") or self.named(".zdebug_info"))
