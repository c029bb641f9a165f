"""Lengthens the code sections of ELF objects, so that any linker puts what follows them elsewhere.

`make_room` leaves free bytes after each such section. From then on only a size need be changed, in place.
"""

import mmap
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.store.files import replacing

_ARCHIVE, _ARCHIVE_HEADER = b"!<arch>\n", 60
_INDEX_WORDS = {"/": "I", "/SYM64/": "Q"}
_BITCODE = b"BC\xc0\xde"
_LTO_SECTIONS = (b".gnu.lto_", b".llvm.lto")
_RELOCATABLE = 1
_MORE_SECTIONS = 0xFFFF
_LEAST_ROOM, _MOST_ROOM = 64, 1088

_Data = bytes | mmap.mmap


@dataclass(frozen=True)
class InputSection:
    name: bytes
    offset: int  # in its object
    size: int
    field: int  # where the file holds its offset, and then its size
    word: str  # their format

    @property
    def is_code(self) -> bool:
        """.init and .fini are left alone, since their pieces run on into each other."""
        return self.name.startswith(b".text") and self.size > 0

    @property
    def room(self) -> int:
        return min(max(self.size, _LEAST_ROOM), _MOST_ROOM) if self.is_code else 0


@dataclass(frozen=True)
class InputObject:
    """By itself or in an archive."""

    name: str
    sections: tuple[InputSection, ...]
    holds_lto: bool


def read_objects(path: Path) -> list[InputObject]:
    """Empty for a file that is neither an object nor an archive of them."""
    if not path.stat().st_size:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = []
        for name, start, _ in _members(data) if data[:8] == _ARCHIVE else [(path.name, 0, 0)]:
            if data[start : start + 4] == _BITCODE:
                found.append(InputObject(name, (), True))
            elif sections := tuple(_sections(data, start)):
                holds_lto = any(each.name.startswith(_LTO_SECTIONS) for each in sections)
                found.append(InputObject(name, sections, holds_lto))
        return found


def make_room(path: Path) -> None:
    data = path.read_bytes()
    with replacing(path) as partial:
        partial.write_bytes(_archive_with_room(data) if data[:8] == _ARCHIVE else _with_room(data))


def resize(path: Path, sizes: Mapping[InputSection, int]) -> None:
    """No section grows by more than its room."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for each, size in sizes.items():
            field = each.field + struct.calcsize(each.word)
            struct.pack_into(each.word, data, field, min(size, each.size + each.room))


def _with_room(data: bytes) -> bytearray:
    """Each code section moves to the end. Symbols and relocations count from its start, and so still hold."""
    result = bytearray(data)
    for each in (each for each in _sections(data, 0) if each.is_code):
        result += bytes(-len(result) % _LEAST_ROOM)
        struct.pack_into(each.word, result, each.field, len(result))
        result += data[each.offset : each.offset + each.size] + bytes(each.room)
    return result


def _archive_with_room(data: bytes) -> bytearray:
    result, moved, members = bytearray(_ARCHIVE), {}, list(_members(data))
    for _, start, end in members:
        body, header = _with_room(data[start:end]), start - _ARCHIVE_HEADER
        moved[header] = len(result)
        result += data[header : header + 48] + b"%-10d`\n" % len(body) + body + b"\n" * (len(body) % 2)
    for name, start, _ in members[:1]:  # the index says where each symbol's member is
        if word := _INDEX_WORDS.get(name):
            (count,) = struct.unpack_from(f">{word}", data, start)
            places = struct.unpack_from(f">{count + 1}{word}", data, start)[1:]
            struct.pack_into(f">{count + 1}{word}", result, start, count, *map(moved.__getitem__, places))
    return result


def _members(data: _Data) -> Iterator[tuple[str, int, int]]:
    place, long_names = len(_ARCHIVE), b""
    while place + _ARCHIVE_HEADER <= len(data):
        name, start = data[place : place + 16].rstrip(), place + _ARCHIVE_HEADER
        end = start + int(data[place + 48 : place + 58])
        if name == b"//":
            long_names = data[start:end]
        elif name[1:].isdigit():
            name = long_names[int(name[1:]) : long_names.find(b"\n", int(name[1:]))]
        text = name.decode(errors="surrogateescape")
        yield text if text in _INDEX_WORDS else text.removesuffix("/"), start, end
        place = end + end % 2


def _sections(data: _Data, start: int) -> Iterator[InputSection]:
    if data[start : start + 4] != b"\x7fELF":
        return
    order, word = "<>"[data[start + 5] - 1], "IQ"[data[start + 4] - 1]
    fields = struct.unpack_from(f"{order}HHI3{word}I6H", data, start + 16)
    kind, table, (step, count, names) = fields[0], start + fields[5], fields[-3:]
    if kind != _RELOCATABLE:
        return
    header = struct.Struct(f"{order}II4{word}I")
    first = header.unpack_from(data, table)  # it holds the counts that are too large for the file's header
    places = [table + index * step for index in range(count or first[5])]
    strings = start + header.unpack_from(data, places[first[6] if names == _MORE_SECTIONS else names])[4]
    for place in places:
        name, _, _, _, offset, size, _ = header.unpack_from(data, place)
        title = data[strings + name : data.find(b"\0", strings + name)]
        yield InputSection(title, offset, size, place + struct.calcsize(f"{order}II2{word}"), order + word)
