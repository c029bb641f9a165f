"""Abbreviations give the layout of each entry. Most are never needed, so each is parsed on first use."""

import re
from functools import lru_cache
from typing import NamedTuple

from trimtab.size.core.reading import Bytes, Cursor, Malformed
from trimtab.size.dwarf.codes import FORM_IMPLICIT_CONST

_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_DECLARATION = re.compile(
    rb"(?!\0)(%b)(%b[\0\1](?:(?!\0)%b(?:\x21%b|%b))*+\0\0)" % (5 * (_NUMBER,)), re.DOTALL
)


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    attributes: tuple[tuple[int, int, int], ...]  # name, form, and the value of an implicit constant


class Abbreviations:
    """One table, which several units may share."""

    def __init__(self, section: Bytes, offset: int) -> None:
        self._view = section.view()
        self._at = min(offset, section.size)
        self._found: dict[bytes, bytes] = {}

    def __getitem__(self, code: bytes) -> Abbreviation:
        while code not in self._found:
            if not (match := _DECLARATION.match(self._view, self._at)):
                raise Malformed("an entry has no abbreviation")
            self._found[match[1]] = match[2]
            self._at = match.end()
        return _parse(self._found[code])


@lru_cache(4096)
def _parse(declaration: bytes) -> Abbreviation:
    cursor = Cursor(Bytes(declaration))
    tag, has_children, attributes = cursor.uleb(), bool(cursor.byte()), []
    while name := cursor.uleb():
        form = cursor.uleb()
        attributes.append((name, form, cursor.sleb() if form == FORM_IMPLICIT_CONST else 0))
    if len(attributes) > 256:
        raise Malformed("an entry has too many attributes")
    return Abbreviation(tag, has_children, tuple(attributes))
