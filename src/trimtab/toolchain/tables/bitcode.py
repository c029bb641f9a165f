"""What an object that was compiled for LTO says of its symbols."""

import re
import struct
from contextlib import suppress
from pathlib import Path

from trimtab.toolchain.tables.contents import DAMAGED, Contents, has_members, mapped, members

MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # LLVM's, bare and wrapped
GCC_SLIM = b"__gnu_lto_slim\0"  # GCC's mark on an object with no machine code

_STRING_TABLE = 23


def is_bitcode(data: Contents) -> bool:
    return data[:4] in MAGICS or data.find(b"\0" + GCC_SLIM, 0) >= 0


def count_bitcode(archive: Path) -> int:
    """Its members that have no machine code. 0 for a file that is no archive."""
    with suppress(*DAMAGED, FileNotFoundError), mapped(archive) as data:
        return sum(map(is_bitcode, members(data, archive.parent))) if has_members(data) else 0
    return 0


def has_function(data: Contents, name: str) -> bool:
    """Static functions count too."""
    wanted = re.escape(name.encode())
    if data[:4] not in MAGICS:  # GCC gives each function a section
        return bool(re.search(rb"\.gnu\.lto_" + wanted + rb"\.", data))
    at = 4
    while True:
        header, words = struct.unpack_from("<II", data, at)
        start, at = at + 8, at + 8 + 4 * words
        if header >> 2 & 0xFF == _STRING_TABLE:
            break
    # Its names have no ends, but the symbol table holds each one's offset and length.
    return any(
        data.find(struct.pack("<II", found.start(), len(name.encode())), 0) >= 0
        for lead in (4, 8)  # the length of the table comes first, in a varying number of bits
        for found in re.finditer(rb"(?=" + wanted + rb")", data[start + lead : at])
    )
