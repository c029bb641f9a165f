"""The bytes of a file, and of an archive's members."""

import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Contents = bytes | mmap.mmap

DAMAGED = (struct.error, ValueError, LookupError, OverflowError)  # what the readers raise on a bad file

_THIN = b"!<thin>\n"
_HEADER = struct.Struct("16s32x10s2x")
_INDEXES = (b"/", b"/SYM64/", b"/<ECSYMBOLS>/", b"__.SYMDEF", b"__.SYMDEF SORTED", b"__.SYMDEF_64")


@contextmanager
def mapped(path: Path) -> Iterator[Contents]:
    if not path.stat().st_size:
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def text_at(data: Contents, at: int) -> str:
    return data[at : data.find(b"\0", at)].decode(errors="backslashreplace")


def has_members(data: Contents) -> bool:
    return data[:8] in (b"!<arch>\n", _THIN)


def members(data: Contents, folder: Path) -> Iterator[bytes]:
    """A thin archive's are files, which it names from `folder`."""
    at, long_names = 8, b""
    while at < len(data):
        name, digits = _HEADER.unpack_from(data, at)
        name, start = name.rstrip(), at + _HEADER.size
        end = start + abs(int(digits))
        if name.startswith(b"#1/"):  # BSD puts a long name before the contents
            length = int(name[3:])
            name, start = data[start : start + length].rstrip(b"\0"), start + length
        if name == b"//":
            long_names = data[start:end]
        elif name not in _INDEXES and data[:8] == _THIN:
            name = long_names[int(name[1:].rstrip(b" /")) :].partition(b"/\n")[0]
            yield (folder / os.fsdecode(name)).read_bytes()
            end = start
        elif name not in _INDEXES:
            yield data[start:end]
        at = end + end % 2
