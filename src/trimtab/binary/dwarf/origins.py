"""GCC's LTO puts all code in units named <artificial>. Each function there points back to its source."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.lines import line_table
from trimtab.binary.dwarf.ranges import address_ranges
from trimtab.binary.dwarf.units import DebugEntry, Unit, read_units
from trimtab.binary.dwarf.variables import variables_located_by

ARTIFICIAL = "<artificial>"

_MOST_HOPS = 8


class Origins:
    def __init__(self, units: list[Unit], artificial: set[Unit]) -> None:
        self._units, self._artificial = units, artificial
        self._files: dict[Unit, list[str]] = {}

    @cached_property
    def _shared_units(self) -> list[Unit]:
        shared = self._units[0].sections.shared
        return list(read_units(shared)) if shared else []

    def definitions(self, unit: Unit) -> Iterator[tuple[Unit | str, list[tuple[int, int]], int | None]]:
        """Each function's ranges or variable's address, with its source: a unit, or else a file's name."""
        at = unit.root.end
        while at < unit.end:
            entry = unit.entry(at)
            at = entry.end
            if entry.tag == codes.TAG_SUBPROGRAM:
                at = max(at, unit.offset + (entry.number(codes.AT_SIBLING) or 0))
                if (ranges := address_ranges(unit, entry)) and (source := self._source(unit, entry)):
                    yield source, ranges, None
        for entry, location in variables_located_by(unit, codes.OP_ADDR):
            with suppress(*DAMAGE):  # the bytes may only look like an entry
                is_plain = location.source.size == 1 + unit.address_size
                if is_plain and (source := self._source(unit, entry)):
                    yield source, [], location.fixed(unit.address_size)

    def _source(self, unit: Unit, entry: DebugEntry) -> Unit | str | None:
        for _ in range(_MOST_HOPS):
            if not (found := self._follow(unit, entry)):
                return None
            unit, at = found
            if unit.root.tag != codes.TAG_PARTIAL_UNIT and unit not in self._artificial:
                return unit
            entry = unit.entry(at)
            # dwz moves what several units have alike, such as a header's function, to a unit with no name.
            if unit.root.tag == codes.TAG_PARTIAL_UNIT and (file := entry.number(codes.AT_DECL_FILE)):
                if unit not in self._files:
                    self._files[unit] = table.files if (table := line_table(unit)) else []
                return self._files[unit][file]
        return None

    def _follow(self, unit: Unit, entry: DebugEntry) -> tuple[Unit, int] | None:
        name = (
            codes.AT_ABSTRACT_ORIGIN
            if codes.AT_ABSTRACT_ORIGIN in entry.attributes
            else codes.AT_SPECIFICATION
        )
        if (at := entry.number(name)) is None:
            return None
        form = entry.attributes[name][0]
        if form != codes.FORM_REF_ADDR and form not in codes.SHARED_REFERENCE_FORMS:
            return unit, unit.offset + at
        is_own = form == codes.FORM_REF_ADDR and unit.sections is self._units[0].sections
        units = self._units if is_own else self._shared_units
        index = bisect_right(units, at, key=lambda each: each.offset) - 1
        return (units[index], at) if index >= 0 and at < units[index].end else None
