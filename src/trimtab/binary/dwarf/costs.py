"""Which unit each byte of the debug sections themselves was written for."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, distinct, find, following, ints, take
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.layers import INFERRED, KNOWN, Spans, coded, recoded
from trimtab.binary.core.reading import Cursor
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.link_order import runs_of_lists, runs_of_strings
from trimtab.binary.dwarf.units import Unit, read_length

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
_USE = rb"%b\x17(?<!\0\0..)(?<!\0\0[\x80-\xff]..)"
_USES_LISTS = {"loc": _USE % rb"[\x02\x40]", "rng": _USE % rb"\x55", "ranges": _USE % rb"\x55"}


class Costs:
    """Every span's value is the code of a unit's number."""

    def __init__(self, sections: DebugSections, units: list[Unit]) -> None:
        self._sections, self._units = sections, units
        self._numbers = coded(np.arange(len(units)), KNOWN)
        self._info = Spans(ints(u.offset for u in units), ints(u.end for u in units), self._numbers)
        self._abbreviations = self._runs("abbrev", ints(unit.abbreviations_at for unit in units))
        self._abbreviation_ends = dict(
            zip(self._abbreviations.start.tolist(), self._abbreviations.end.tolist(), strict=True)
        )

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
        if len(self._units) == 1:
            return Spans.of([(0, self._sections[name].size, int(self._numbers[0]))])
        if name == "info":
            return self._info
        if name == "abbrev":
            return self._abbreviations
        if name == "str":
            direct = self._chosen(lambda unit: codes.AT_STR_OFFSETS_BASE not in unit.root.attributes)
            return Spans.join([self._indexed_strings(), runs_of_strings(self._sections[name], direct)])
        if name in ("loc", "ranges"):
            return runs_of_lists(
                self._sections[name], self._chosen(lambda unit: unit.version < 5 and self._uses(unit, name))
            )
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
        pointing = np.flatnonzero(pointer >= 0)[::-1]  # so that the first unit to point at a table has it
        if len(owner):
            # A base lies past its table's header, and at the very end of an empty table.
            owner[tables.start.searchsorted(pointer[pointing], "right" if name == "line" else "left") - 1] = (
                self._numbers[pointing]
            )
        if name.endswith("lists"):
            # GCC's units don't say which table is theirs, but the linker keeps both in one order.
            using = self._chosen(lambda unit: unit.version == 5 and self._uses(unit, name))
            users = [number for number in using if pointer[number] < 0]
            if len(users) == (owner < 0).sum():
                owner[owner < 0] = coded(ints(users), INFERRED)
        return tables.valued(owner)

    def _uses(self, unit: Unit, lists: str) -> bool:
        start = unit.abbreviations_at
        table = self._sections["abbrev"].view()[start : self._abbreviation_ends[start]]
        return unit.version < 4 or bool(re.search(_USES_LISTS[lists.removesuffix("lists")], table, re.DOTALL))

    def _chosen(self, test: Callable[[Unit], bool]) -> dict[int, Unit]:
        return {number: unit for number, unit in enumerate(self._units) if test(unit)}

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
