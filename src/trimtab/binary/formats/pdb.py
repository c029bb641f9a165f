"""A PDB file's symbols, and the source file of each part of its image.

The layouts are those of LLVM's documentation of the format, and of Microsoft's cvinfo.h.
"""

import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trimtab.base.errors import InputError
from trimtab.binary.core.context import Context
from trimtab.binary.core.reading import DAMAGE, Bytes, Cursor, Malformed, describe

MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"

_INFO, _DBI = 1, 3
_NO_STREAM, _DBI_HEADER = 0xFFFF, 64
_PROCEDURES, _VARIABLES, _PUBLIC = (0x110F, 0x1110, 0x1146, 0x1147), (0x110C, 0x110D), 0x110E
_LINES, _CHECKSUMS = 0xF2, 0xF4
_WIDE_CONTRIBUTIONS = 0xEFFE0000 + 20140516
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".rs", ".s", ".asm")

Place = tuple[int, int]  # a section's number, from 1, and an offset in it


class Extent(NamedTuple):
    place: Place
    size: int
    name: str


class _Module(NamedTuple):
    name: str
    symbols: Bytes
    lines: Bytes


class Pdb:
    def __init__(self, data: Bytes) -> None:
        self._data = data
        self._block, size, listing = data.unpack("<I8xI4xI", len(MAGIC))
        if self._block < 512:
            raise Malformed("its blocks have no size")
        self._directory = self._joined(data.part(listing * self._block), size)
        sizes = (
            self._directory.part(4, 4 * self._directory.number("<I")).array("<i4").clip(0).astype(np.int64)
        )
        self._sizes: list[int] = sizes.tolist()
        self._lists: list[int] = (4 * (1 + len(sizes) + np.cumsum([0, *(-(-sizes // self._block))]))).tolist()
        self.guid = self._stream(_INFO).read(12, 16)
        self._dbi = self._stream(_DBI)
        self.age, self._records, *self._parts = self._dbi.unpack("<8xI8xH2xII")

    def _joined(self, numbers: Bytes, size: int) -> Bytes:
        if size > self._data.size:
            raise Malformed("a stream is larger than the file")
        blocks = numbers.part(0, 4 * -(-size // self._block)).array("<u4").tolist()
        return Bytes(b"".join(self._data.read(each * self._block, self._block) for each in blocks)).part(
            0, size
        )

    def _stream(self, number: int) -> Bytes:
        if number == _NO_STREAM:
            return Bytes(b"")
        return self._joined(self._directory.part(self._lists[number]), self._sizes[number])

    @cached_property
    def _modules(self) -> list[_Module]:
        cursor, found, total = Cursor(self._dbi.part(_DBI_HEADER, self._parts[0])), [], 0
        while not cursor.done:
            number, symbols, old_lines, lines = cursor.block(64).unpack("<34xHIII")
            name, _ = cursor.text(), cursor.text()
            cursor.at += -cursor.at % 4
            stream = self._stream(number)
            if (total := total + stream.size) > self._data.size:
                raise Malformed("its streams overlap")
            found.append(_Module(name, stream.part(0, symbols), stream.part(symbols + old_lines, lines)))
        return found

    @cached_property
    def _contributions(self) -> list[tuple[Place, int, int]]:
        """In order, each with its size and its module."""
        table = self._dbi.part(_DBI_HEADER + self._parts[0], self._parts[1])
        layout = "<H2xII4xH10x" + "4x" * (table.size > 4 and table.number("<I") == _WIDE_CONTRIBUTIONS)
        rows = struct.iter_unpack(layout, table.read(4))
        return sorted(((section, offset), size, module) for section, offset, size, module in rows if size)

    def symbols(self) -> list[Extent]:
        """A variable has no size here, so it runs to the next symbol, within its object's part."""
        found: dict[Place, tuple[int, str]] = {}
        streams = [each.symbols.part(4) for each in self._modules if each.symbols.size]
        for kind, record in (
            each for stream in (*streams, self._stream(self._records)) for each in _records(stream)
        ):
            if kind in _PROCEDURES:
                size, offset, section = record.unpack("<12xI12xIH")
                found.setdefault((section, offset), (size, record.text(35)))
            elif kind in _VARIABLES or kind == _PUBLIC:
                offset, section = record.unpack("<4xIH")
                size, name = found.get((section, offset), (0, ""))
                # A mangled name tells overloads apart. Any other is better without its decoration.
                is_better = not name or (kind == _PUBLIC and record.read(10, 1) == b"?")
                found[section, offset] = (size, record.text(10) if is_better else name)
        places, extents = sorted(found), []
        for place, after in zip(places, [*places[1:], (0, 0)], strict=False):
            size, name = found[place]
            part = bisect_right(self._contributions, place, key=lambda each: each[0]) - 1
            if not size and part >= 0 and (start := self._contributions[part][0])[0] == place[0]:
                end = start[1] + self._contributions[part][1]
                size = max(0, (min(end, after[1]) if after[0] == place[0] else end) - place[1])
            extents.append(Extent(place, size, name))
        return extents

    def sources(self) -> list[Extent]:
        """LTO leaves one module for many files. There, only a function's lines tell its file."""
        found, names = [], list[str | None]()
        for module in self._modules:
            lines = [*self._lines(module)]
            files = {each.name for each in lines if each.name.lower().endswith(_SOURCES)}
            if ".lto." in module.name:
                found += lines
            names.append(
                None
                if ".lto." in module.name or module.name.startswith(("* ", "Import:"))
                else files.pop()
                if len(files) == 1
                else module.name
            )
        parts = ((place, size, names[module]) for place, size, module in self._contributions)
        return found + [Extent(place, size, name) for place, size, name in parts if name]

    def _lines(self, module: _Module) -> Iterator[Extent]:
        """Each function's code, with the file of its first line."""
        cursor, parts = Cursor(module.lines), []
        while not cursor.done:
            parts.append((cursor.fixed(4), cursor.block(cursor.fixed(4))))
            cursor.at += -cursor.at % 4
        files = next((part for kind, part in parts if kind == _CHECKSUMS), None)
        for kind, part in parts:
            if files and kind == _LINES and part.size >= 16:
                offset, section, size, file = part.unpack("<IH2xII")
                yield Extent((section, offset), size, self._names.text(files.number("<I", file)))

    @cached_property
    def _names(self) -> Bytes:
        """The stream '/names', which a hash table at the end of the first stream points to."""
        cursor = Cursor(self._stream(_INFO), 28)
        names, count = cursor.block(cursor.fixed(4)), cursor.fixed(4)
        cursor.skip(4)
        for _ in range(2):  # which buckets are used, and which were
            cursor.skip(4 * cursor.fixed(4))
        for name, number in struct.iter_unpack("<II", cursor.block(8 * count).view()):
            if names.text(name) == "/names":
                return self._stream(number).part(12)
        raise Malformed("it has no table of names")


def _records(stream: Bytes) -> Iterator[tuple[int, Bytes]]:
    at, view = 0, stream.view()
    while at + 4 <= stream.size:
        size, kind = struct.unpack_from("<HH", view, at)
        if kind in _PROCEDURES or kind in _VARIABLES or kind == _PUBLIC:
            yield kind, stream.part(at + 4, size - 2)
        at += 2 + size


class PdbContents(NamedTuple):
    symbols: list[Extent]
    sources: list[Extent]


def find_pdb(codeview: Bytes, context: Context) -> PdbContents | None:
    """`codeview` is the image's record of its PDB: its GUID, its age and its path when it was linked."""
    guid, age = codeview.unpack("<4x16sI")
    name, reading = codeview.text(24).replace("\\", "/").rpartition("/")[2], context.reading
    folders = [os.path.dirname(context.path), *reading.debug_folders]
    own = os.path.splitext(os.path.basename(context.path))[0] + ".pdb"
    nearby = (os.path.join(folder, each) for folder in folders for each in (name, own))
    for path in dict.fromkeys([*reading.debug_files, *filter(os.path.isfile, nearby)]):
        is_named = path in reading.debug_files
        try:
            if (data := Bytes.of_file(path)).read(0, len(MAGIC)) != MAGIC and is_named:
                continue
            if ((pdb := Pdb(data)).guid, pdb.age) == (guid, age):
                reading.used_debug_files.add(path)
                return PdbContents(pdb.symbols(), pdb.sources())
            if not is_named:
                context.warn(f"{path} is of another build, and was not used. Make it again from this one.")
        except OSError as error:
            context.warn(f"{path} can't be read, and was not used: {error.strerror}.")
        except DAMAGE as damage:
            if is_named:
                raise InputError(
                    f"The debug file {path} is truncated or corrupt: {describe(damage)}.", "Get a whole copy."
                ) from None
            context.warn(f"{path} is damaged, and was not used: {describe(damage)}.")
    return None
