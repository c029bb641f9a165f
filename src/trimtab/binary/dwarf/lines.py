"""Line tables: the source file and line of each instruction, inlined or not."""

import posixpath
from collections.abc import Iterator

from trimtab.binary.core.reading import Cursor, Malformed
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.units import Unit, form_widths, read_form, read_length

_PATH, _DIRECTORY = 1, 2
_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 1, 2, 3, 4, 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2

Row = tuple[int, int, int]  # an address, a file's number and a line; the file is -1 where a sequence ends


class LineTable:
    def __init__(self, unit: Unit, offset: int) -> None:
        self._unit = unit
        self._cursor = cursor = Cursor(unit.sections["line"], offset, unit.sections.order)
        self._end, width = read_length(cursor)
        version = cursor.fixed(2)
        if not 2 <= version <= 5:
            raise Malformed(f"a line table has version {version}")
        cursor.skip(2 if version == 5 else 0)
        self._program = cursor.fixed(width) + cursor.at
        self._step = cursor.byte()
        cursor.skip(2 if version >= 4 else 1)
        self._line_base, self._line_range, opcodes = (cursor.byte() ^ 128) - 128, cursor.byte(), cursor.byte()
        if not (self._line_range and opcodes):
            raise Malformed("a line table has an invalid header")
        self._operands = [0] + [cursor.byte() for _ in range(opcodes - 1)]
        self.files = self._described_files(width) if version == 5 else self._listed_files()

    def _listed_files(self) -> list[str]:
        cursor, folders, files = self._cursor, [""], [""]
        while folder := cursor.text():
            folders.append(folder)
        while name := cursor.text():
            files.append(posixpath.join(folders[cursor.uleb()], name))
            cursor.uleb(), cursor.uleb()
        return files

    def _described_files(self, width: int) -> list[str]:
        """Folder 0 is where the compiler ran: names stay relative to it, as the units' own names are."""
        folders = ["", *(path for path, _ in self._described(width)[1:])]
        return [posixpath.join(folders[folder], name) for name, folder in self._described(width)]

    def _described(self, width: int) -> list[tuple[str, int]]:
        cursor, widths, found = self._cursor, form_widths(5, width, self._unit.address_size), []
        layout = [(cursor.uleb(), cursor.uleb()) for _ in range(cursor.byte())]
        count = cursor.uleb()
        if count > self._end - cursor.at:
            raise Malformed("a line table lists too many files")
        for _ in range(count):
            fields = {content: read_form(cursor, form, widths) for content, form in layout}
            folder = fields.get(_DIRECTORY, (0, 0))[1]
            if _PATH not in fields or not isinstance(folder, int):
                raise Malformed("a line table has a file with no path")
            found.append((self._unit.string(*fields[_PATH]) or "?", folder))
        return found

    def rows(self) -> Iterator[Row]:
        cursor, data, step, first = self._cursor, self._cursor.data, self._step, len(self._operands)
        specials = [divmod(code - first, self._line_range) for code in range(256)]
        specials = [(advance * step, self._line_base + lines) for advance, lines in specials]
        self._unit.sections.spend("line", max(0, self._end - self._program))
        cursor.at, address, file, line = self._program, 0, 1, 1
        while cursor.at < self._end:
            code = data[cursor.at]
            cursor.at += 1
            if code >= first:
                advance, lines = specials[code]
                address += advance
                line += lines
                yield address, file, line
            elif code == _COPY:
                yield address, file, line
            elif code == _ADVANCE_LINE:
                line += cursor.sleb()
            elif code == _ADVANCE_PC:
                address += cursor.uleb() * step
            elif code == _SET_FILE:
                file = cursor.uleb()
            elif code == _CONST_ADD_PC:
                address += specials[255][0]
            elif code == _FIXED_ADVANCE_PC:
                address += cursor.fixed(2)
            elif code:
                for _ in range(self._operands[code]):
                    cursor.uleb()
            elif size := cursor.uleb():
                kind, operand = cursor.byte(), cursor.fixed(size - 1)
                if kind == _SET_ADDRESS:
                    address = operand
                elif kind == _END_SEQUENCE:
                    yield address, -1, 0
                    address, file, line = 0, 1, 1


def line_table(unit: Unit) -> LineTable | None:
    offset = unit.root.number(codes.AT_STMT_LIST)
    return None if offset is None else LineTable(unit, offset)
