"""Abbreviations give the layout of each entry. Most are never needed, so each is parsed on first use."""

from functools import cached_property
from typing import NamedTuple

from trimtab.binary.core.reading import Bytes, Cursor, Malformed
from trimtab.binary.dwarf.codes import FORM_IMPLICIT_CONST

_MOST_TABLE_BYTES = 1 << 21
_MOST_ATTRIBUTES = 256


class Abbreviation(NamedTuple):
    tag: int
    attributes: list[tuple[int, int, int]]  # name, form, and the value of an implicit constant


class Abbreviations:
    """One table, which several units may share."""

    def __init__(self, section: Bytes, offset: int) -> None:
        self._table = section.part(
            offset, min(section.size - offset, _MOST_TABLE_BYTES), "a table of abbreviations"
        )
        self._found: dict[bytes, Abbreviation] = {}

    def __getitem__(self, code: bytes) -> Abbreviation:
        if code not in self._found:
            # Two zeros and then anything else occur only where one declaration ends and the next starts.
            at = 0 if self._table.read(0, len(code)) == code else self._table.find(b"\0\0" + code) + 2
            if at == 1:
                raise Malformed("an entry has no abbreviation")
            self._found[code] = _parse(Cursor(self._table, at + len(code)))
        return self._found[code]

    @cached_property
    def all(self) -> dict[bytes, Abbreviation]:
        cursor, found = Cursor(self._table), {}
        while not cursor.done and (start := cursor.at, cursor.uleb())[1]:
            code = self._table.read(start, cursor.at - start)
            found[code] = _parse(cursor)
            cursor.byte()
        return found


def _parse(cursor: Cursor) -> Abbreviation:
    tag, _, attributes = cursor.uleb(), cursor.byte(), []
    while name := cursor.uleb():
        form = cursor.uleb()
        attributes.append((name, form, cursor.sleb() if form == FORM_IMPLICIT_CONST else 0))
        if len(attributes) > _MOST_ATTRIBUTES:
            raise Malformed("an entry has too many attributes")
    return Abbreviation(tag, attributes)
