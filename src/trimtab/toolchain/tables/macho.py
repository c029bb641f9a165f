"""A Mach-O file's sections. Only 64-bit files are read, since macOS runs no others."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from trimtab.toolchain.tables.contents import Contents

_MAGIC, _UNIVERSAL = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0"
_FIRST_JAVA_VERSION = 45  # a class file starts as a universal one does
_EXECUTE, _SEGMENT = 2, 0x19
_ZERO_FILLED = (0x1, 0xC, 0x12)
_DEBUG = 0x02000000


class MachOSection(NamedTuple):
    size: int
    is_zero_filled: bool
    is_writable: bool


def is_macho(data: Contents) -> bool:
    return data[:4] == _MAGIC or (data[:7] == _UNIVERSAL and b"\0" < data[7:8] < bytes([_FIRST_JAVA_VERSION]))


def is_program(data: Contents) -> bool:
    return all(struct.unpack_from("<I", data, start + 12)[0] == _EXECUTE for start in _slices(data))


def loaded_sections(data: Contents) -> Iterator[MachOSection]:
    """For every processor in the file."""
    for start in _slices(data):
        if data[start : start + 4] != _MAGIC:
            raise ValueError("a part of it is no 64-bit Mach-O file")
        at = start + 32
        for _ in range(struct.unpack_from("<I", data, start + 16)[0]):
            command, length = struct.unpack_from("<II", data, at)
            for index in range(struct.unpack_from("<I", data, at + 64)[0] if command == _SEGMENT else 0):
                segment, size, flags = struct.unpack_from("<16x16s8xQ16xI", data, at + 72 + 80 * index)
                if not flags & _DEBUG:
                    yield MachOSection(size, flags & 0xFF in _ZERO_FILLED, segment.startswith(b"__DATA"))
            at += max(length, 8)


def _slices(data: Contents) -> list[int]:
    if data[:4] == _MAGIC:
        return [0]
    return [struct.unpack_from(">I", data, 16 + 20 * index)[0] for index in range(data[7])]
