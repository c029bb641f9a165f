"""The tables of a PE file, or of a COFF object."""

import struct
from typing import NamedTuple

from trimtab.toolchain.tables.contents import Contents, text_at

MAGIC = b"MZ"

_MACHINES = (b"\x4c\x01", b"\x64\x86", b"\xc4\x01", b"\x64\xaa")  # x86 and Arm, of 32 and 64 bits
_BIG_OBJECT = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_FOR_THE_LINKER, _DISCARDABLE, _WRITABLE = 0xA00, 0x2000000, 0x80000000


class PeSection(NamedTuple):
    name: str
    memory_size: int  # 0 in an object
    address: int
    file_size: int  # with padding, in a linked file
    offset: int  # 0 if it is filled with zeros
    flags: int

    @property
    def is_loaded(self) -> bool:
        is_extra = self.flags & (_FOR_THE_LINKER | _DISCARDABLE) or self.name.startswith(".debug")
        return self.name == ".reloc" or not is_extra

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE)


def is_coff(data: Contents) -> bool:
    """Ask it only of an archive's member, since two bytes prove little."""
    return data[:2] in _MACHINES or data[12:28] == _BIG_OBJECT


class PeTables:
    def __init__(self, data: Contents) -> None:
        self.data, self.is_linked = data, data[:2] == MAGIC
        at = struct.unpack_from("<I", data, 0x3C)[0] + 4 if self.is_linked else 0
        if self.is_linked and data[at - 4 : at] != b"PE\0\0":
            raise ValueError("it has no PE header")
        if data[12:28] == _BIG_OBJECT:
            count, self._symbols_at, self._symbols = struct.unpack_from("<44xIII", data)
            self._symbol, table = struct.Struct("<8sIi2xBB"), 56
        else:
            count, self._symbols_at, self._symbols, optional = struct.unpack_from("<2xH4xIIH", data, at)
            self._symbol, table = struct.Struct("<8sIh2xBB"), at + 20 + optional
        self._optional_at = at + 20
        self._strings = self._symbols_at + self._symbols * self._symbol.size
        rows = (struct.unpack_from("<8sIIII12xI", data, table + 40 * index) for index in range(count))
        self.sections = [PeSection(self._section_name(row[0]), *row[1:]) for row in rows]

    def _section_name(self, field: bytes) -> str:
        name = text_at(field + b"\0", 0)
        is_long = name[:1] == "/" and name[1:].isdigit() and self._symbols_at
        return text_at(self.data, self._strings + int(name[1:])) if is_long else name
