"""Which unit each byte of the debug sections themselves was written for."""

import re
from collections.abc import Iterator

import numpy as np

from trimtab.size.core.arrays import NONE, Ints, distinct, find, following, ints, joined, take, which
from trimtab.size.core.layers import INFERRED, KNOWN, Spans, coded, recoded
from trimtab.size.core.reading import Cursor
from trimtab.size.dwarf import codes
from trimtab.size.dwarf.sections import DebugSections
from trimtab.size.dwarf.units import Unit, read_length

# Sections that are a series of tables, each with a length, and the attribute that points into one.
_POINTED_AT = {
    "line": (codes.AT_STMT_LIST,),
    "str_offsets": (codes.AT_STR_OFFSETS_BASE,),
    "addr": (codes.AT_ADDR_BASE,),
    "rnglists": (codes.AT_RNGLISTS_BASE,),
    "loclists": (codes.AT_LOCLISTS_BASE,),
}
_POINTING_BACK = ("aranges", "pubnames", "pubtypes", "gnu_pubnames", "gnu_pubtypes")
# An attribute of the form sec_offset, in an abbreviation. The look-behinds rule out a code and a tag.
_USES_LISTS = {
    name: re.compile(rb"%b\x17(?<!\0\0..)(?<!\0\0[\x80-\xff]..)" % attribute, re.DOTALL)
    for name, attribute in (("loclists", rb"[\x02\x40]"), ("rnglists", rb"\x55"))
}


class Costs:
    """Every span's value is the code of a unit's number."""

    def __init__(self, sections: DebugSections, units: list[Unit]) -> None:
        self._sections, self._units = sections, units
        self._numbers = coded(np.arange(len(units)), KNOWN)
        self._info = Spans(ints(u.offset for u in units), ints(u.end for u in units), self._numbers)
        self._abbreviations = self._runs("abbrev", ints(unit.abbreviations_at for unit in units))

    def placed(self, sources: Ints) -> Iterator[Spans]:
        """As positions in the measured file, with the codes in `sources` for the units'."""
        for name, (offset, stored) in self._sections.places.items():
            if (spans := self._within(name)) is None or not (size := self._sections[name].size):
                continue
            spans = spans.where((spans.start >= 0) & (spans.end <= size))
            start, end, value = spans.valued(recoded(spans.value, sources))
            if stored != size:  # compressed: shared out in proportion
                start, end = (ints(edge * (stored / size)) for edge in (start, end))
                value = np.where(value < 0, NONE, value | INFERRED)
            yield Spans(start, end, value).moved(offset)
            self._sections.release()

    def _within(self, name: str) -> Spans | None:
        if name == "info":
            return self._info
        if name == "abbrev":
            return self._abbreviations
        if name == "str":
            return Spans.join([self._indexed_strings(), self._strings_in_order()])
        if name == "macro":
            return self._runs(name, self._attributes(codes.AT_MACROS, codes.AT_GNU_MACROS))
        if name == "addr" and all(unit.version < 5 for unit in self._units):
            return self._runs(name, self._attributes(codes.AT_GNU_ADDR_BASE))
        if name in _POINTED_AT:
            return self._pointed_at(name)
        return self._pointing_back(name) if name in _POINTING_BACK else None

    def _attributes(self, *names: int) -> Ints:
        return ints(NONE if (value := unit.root.number(*names)) is None else value for unit in self._units)

    def _runs(self, name: str, start: Ints) -> Spans:
        return Spans(
            start, np.minimum(following(distinct(start), start), self._sections[name].size), self._numbers
        )

    def _tables(self, name: str) -> Spans:
        """The value is the width of each table's offsets."""
        cursor, found = Cursor(self._sections[name], 0, self._sections.order), []
        while cursor.at + 4 <= cursor.source.size:
            start = cursor.at
            cursor.at, width = read_length(cursor)
            found.append((start, cursor.at, width))
            if cursor.at == start + 4:  # padding
                break
        return Spans.of(found)

    def _pointed_at(self, name: str) -> Spans:
        tables, pointer = self._tables(name), self._attributes(*_POINTED_AT[name])
        owner = np.full(len(tables.start), NONE)
        pointing = which(pointer >= 0)[::-1]  # so that the first unit to point at a table has it
        if len(owner):
            # A base lies past its table's header, and at the very end of an empty table.
            owner[tables.start.searchsorted(pointer[pointing], "right" if name == "line" else "left") - 1] = (
                self._numbers[pointing]
            )
        if name in _USES_LISTS:
            # GCC's units don't say which table is theirs, but the linker keeps both in one order.
            users = [number for number in which(pointer < 0).tolist() if self._uses(number, name)]
            if len(users) == (owner < 0).sum():
                owner[owner < 0] = coded(ints(users), INFERRED)
        return tables.valued(owner)

    def _uses(self, number: int, lists: str) -> bool:
        start, end = int(self._abbreviations.start[number]), int(self._abbreviations.end[number])
        table = self._sections["abbrev"].view()[start:end]
        return self._units[number].version == 5 and bool(_USES_LISTS[lists].search(table))

    def _pointing_back(self, name: str) -> Spans:
        tables, section = self._tables(name), self._sections[name]
        tables = tables.where((tables.value == 4) & (tables.end - tables.start >= 10))
        offset = ints(section.words(self._sections.order + "u4")[tables.start + 6])
        return tables.valued(take(self._numbers, find(self._info.start, offset)))

    def _indexed_strings(self) -> Spans:
        """A string that several units use goes to the first."""
        if not self._sections["str_offsets"].size:
            return Spans.of([])
        section, parts = self._sections["str_offsets"], []
        for start, end, unit in zip(
            *(column.tolist() for column in self._pointed_at("str_offsets")), strict=True
        ):
            offsets = ints(section.part(start, end - start).array(self._sections.order + "u4")[2:])
            parts.append(Spans(offsets, offsets, np.full(len(offsets), unit)))
        spans = Spans.join(parts)
        return Spans(spans.start, self._sections["str"].text_ends(spans.start) + 1, spans.value)

    def _strings_in_order(self) -> Spans:
        """GNU linkers keep strings in the order of first use, so each unit brings one run of new ones.

        The run goes on while the unit's bytes hold the offsets of most of its strings.
        """
        strings, found, first = self._sections["str"], [], 0
        starts = np.concatenate([[0], strings.terminators() + 1])
        for number, unit in enumerate(self._units):
            if codes.AT_STR_OFFSETS_BASE in unit.root.attributes or unit.offset_size != 4:
                continue
            low, high = starts[[first, min(first + (unit.end - unit.offset) // 4, len(starts) - 1)]].tolist()
            words = joined(
                chunk.find_words(self._sections.order, low, high)[1]
                for _, chunk in unit.contents.chunks(overlap=3)
            )
            used = find(starts, distinct(words))
            used = used[used >= 0]
            lead = 2 * np.arange(1, len(used) + 1) - (used + 1 - first)  # of used strings over unused ones
            if len(used) and lead.max() > 0:
                first = int(used[lead.argmax()]) + 1
                found.append((low, int(starts[first]), number))
        spans = Spans.of(found)
        return spans.valued(coded(spans.value, INFERRED))
