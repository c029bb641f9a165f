"""Lengthens the code sections of objects, so that any linker puts what follows them elsewhere.

Only a section's size is changed, in place. It then takes in the bytes that follow it in the file, which never
run. No symbol, relocation or archive index moves.
"""

import mmap
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

_ARCHIVE_HEADER = 60
_BITCODE = b"BC\xc0\xde"
_LTO_SECTIONS = (b".gnu.lto_", b".llvm.lto")
_RELOCATABLE = 1
_MORE_SECTIONS = 0xFFFF


@dataclass(frozen=True)
class Section:
    name: bytes
    size: int
    room: int  # the bytes that follow it in its object
    size_field: int  # where the file holds its size
    size_format: str


@dataclass(frozen=True)
class Member:
    """An object file, by itself or in an archive."""

    name: str
    sections: tuple[Section, ...]
    holds_lto: bool


def read_members(path: Path) -> list[Member]:
    """Empty for a file that is neither an object nor an archive of them."""
    if not path.stat().st_size:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_archive = data[:8] == b"!<arch>\n"
        members = []
        for name, start, end in _archive_members(data) if is_archive else [(path.name, 0, len(data))]:
            if data[start : start + 4] == _BITCODE:
                members.append(Member(name, (), True))
            elif sections := tuple(_sections(data, start, end)):
                members.append(
                    Member(name, sections, any(e.name.startswith(_LTO_SECTIONS) for e in sections))
                )
        return members


def resize(path: Path, sizes: Mapping[Section, int]) -> None:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for section, size in sizes.items():
            struct.pack_into(
                section.size_format, data, section.size_field, min(size, section.size + section.room)
            )


def _archive_members(data: mmap.mmap) -> Iterator[tuple[str, int, int]]:
    place, long_names = 8, b""
    while place + _ARCHIVE_HEADER <= len(data):
        name, start = data[place : place + 16].rstrip(), place + _ARCHIVE_HEADER
        end = start + int(data[place + 48 : place + 58])
        if name == b"//":
            long_names = data[start:end]
        elif name[1:].isdigit():
            name = long_names[int(name[1:]) : long_names.find(b"\n", int(name[1:]))]
        yield name.rstrip(b"/").decode(errors="surrogateescape"), start, end
        place = end + end % 2


def _sections(data: mmap.mmap, start: int, end: int) -> Iterator[Section]:
    if data[start : start + 4] != b"\x7fELF":
        return
    order, word = "<>"[data[start + 5] - 1], "IQ"[data[start + 4] - 1]
    kind, _, _, _, _, table, _, _, _, _, step, count, names = struct.unpack_from(
        f"{order}HHI3{word}I6H", data, start + 16
    )
    if kind != _RELOCATABLE:
        return
    header = struct.Struct(f"{order}II4{word}I")
    first = header.unpack_from(data, start + table)
    places = [start + table + index * step for index in range(count or first[5])]
    strings = start + header.unpack_from(data, places[first[6] if names == _MORE_SECTIONS else names])[4]
    for place in places:
        name, _, _, _, offset, size, _ = header.unpack_from(data, place)
        title = data[strings + name : data.find(b"\0", strings + name)]
        field = place + struct.calcsize(f"{order}II3{word}")
        yield Section(title, size, end - start - offset - size, field, order + word)
