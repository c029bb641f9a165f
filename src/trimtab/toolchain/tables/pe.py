"""The tables of a PE file, or of a COFF object."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from trimtab.toolchain.tables.contents import Contents, text_at

MAGIC = b"MZ"

_MACHINES = (b"\x4c\x01", b"\x64\x86", b"\xc4\x01", b"\x64\xaa")  # x86 and Arm, of 32 and 64 bits
_BIG_OBJECT = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_FOR_THE_LINKER, _DISCARDABLE, _WRITABLE = 0xA00, 0x2000000, 0x80000000
_COMDAT, _NO_DUPLICATES = 0x1000, 1
_EXTERNAL, _STATIC = 2, 3
_FUNCTION = 0x20
_CODE = 0x20


class PeSection(NamedTuple):
    name: str
    memory_size: int  # 0 in an object
    address: int
    file_size: int  # with padding, in a linked file
    offset: int  # 0 if it is filled with zeros
    relocations_at: int
    relocations: int
    flags: int

    @property
    def is_loaded(self) -> bool:
        is_extra = self.flags & (_FOR_THE_LINKER | _DISCARDABLE) or self.name.startswith(".debug")
        return self.name == ".reloc" or not is_extra

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _CODE)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE)


def is_coff(data: Contents) -> bool:
    """Ask it only of an archive's member, since two bytes prove little."""
    return data[:2] in _MACHINES or data[12:28] == _BIG_OBJECT


def imported_name(data: Contents) -> str | None:
    """The symbol, if this is a short member of an import library."""
    return text_at(data, 20) if data[:6] == b"\0\0\xff\xff\0\0" else None


class CoffSymbol(NamedTuple):
    name: str
    value: int
    section: int  # counted from 1
    is_function: bool
    storage: int
    extra: int  # the number of records that follow it


class PeTables:
    def __init__(self, data: Contents) -> None:
        self.data, self.is_linked = data, data[:2] == MAGIC
        at = struct.unpack_from("<I", data, 0x3C)[0] + 4 if self.is_linked else 0
        if self.is_linked and data[at - 4 : at] != b"PE\0\0":
            raise ValueError("it has no PE header")
        if data[12:28] == _BIG_OBJECT:
            count, self._symbols_at, self._symbols = struct.unpack_from("<44xIII", data)
            self._symbol, table = struct.Struct("<8sIiHBB"), 56
        else:
            count, self._symbols_at, self._symbols, optional = struct.unpack_from("<2xH4xIIH", data, at)
            self._symbol, table = struct.Struct("<8sIhHBB"), at + 20 + optional
        self._optional_at = at + 20
        self.name_prefix = "_" if data[at : at + 2] == _MACHINES[0] else ""  # before each name of C's
        self._strings = self._symbols_at + self._symbols * self._symbol.size
        rows = (struct.unpack_from("<8sIIIII4xH2xI", data, table + 40 * index) for index in range(count))
        self.sections = [PeSection(self._section_name(row[0]), *row[1:]) for row in rows]

    def exports(self) -> list[str]:
        """One with no name is given by its ordinal, as #7."""
        if not (at := self._directory(0)):
            return []
        first, count, named, addresses, names, ordinals = struct.unpack_from("<16x6I", self.data, at)
        with_name = set(self._array("H", ordinals, named))
        return [text_at(self.data, self._offset(each)) for each in self._array("I", names, named)] + [
            f"#{first + index}"
            for index, address in enumerate(self._array("I", addresses, count))
            if address and index not in with_name
        ]

    def imported_libraries(self) -> Iterator[str]:
        at = self._directory(1)
        while at and (name := struct.unpack_from("<12xI", self.data, at)[0]):
            yield text_at(self.data, self._offset(name)).lower()
            at += 20

    def global_symbols(self) -> Iterator[tuple[str, bool]]:
        """Those that an object defines, each with whether other objects may hold copies of it."""
        shared = set()
        for index, (name, value, section, _, storage, extra) in self.symbols().items():
            if storage == _STATIC and extra and section > 0 and self.sections[section - 1].flags & _COMDAT:
                if self.data[self._symbols_at + (index + 1) * self._symbol.size + 14] > _NO_DUPLICATES:
                    shared.add(section)
            elif storage == _EXTERNAL and (section > 0 or (section == 0 and value)):
                yield name, section in shared

    def symbols(self) -> dict[int, CoffSymbol]:
        """By their index, which counts the extra records between them."""
        index, found = 0, {}
        while index < self._symbols:
            at = self._symbols_at + index * self._symbol.size
            field, value, section, kind, storage, extra = self._symbol.unpack_from(self.data, at)
            far = self._strings + int.from_bytes(field[4:], "little")
            name = text_at(field + b"\0", 0) if field[0] else text_at(self.data, far)
            found[index] = CoffSymbol(name, value, section, kind == _FUNCTION, storage, extra)
            index += 1 + extra
        return found

    def pointers(self, section: PeSection) -> Iterator[tuple[int, int]]:
        """For each in an object's section, the index of a symbol and the distance from it."""
        for number in range(section.relocations):
            place, symbol = struct.unpack_from("<II", self.data, section.relocations_at + 10 * number)
            yield symbol, struct.unpack_from("<I", self.data, section.offset + place)[0]

    def _directory(self, index: int) -> int:
        """Its offset in the file, or 0."""
        at = self._optional_at + (108 if self.data[self._optional_at + 1] == 2 else 92)
        count, address = struct.unpack_from(f"<I{8 * index}xI", self.data, at)
        return self._offset(address) if index < count and address else 0

    def _array(self, kind: str, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}{kind}", self.data, self._offset(address)) if count else ()

    def _offset(self, address: int) -> int:
        for each in self.sections:
            if each.address <= address < each.address + each.file_size:
                return each.offset + address - each.address
        raise ValueError("an address lies in no section")

    def _section_name(self, field: bytes) -> str:
        name = text_at(field + b"\0", 0)
        is_long = name[:1] == "/" and name[1:].isdigit() and self._symbols_at
        return text_at(self.data, self._strings + int(name[1:])) if is_long else name
