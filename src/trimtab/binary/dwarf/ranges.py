"""The addresses that an entry covers."""

from collections.abc import Iterator

from trimtab.binary.core.reading import Cursor, Malformed
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.units import DebugEntry, Unit

_END, _BASE_INDEX, _INDEX_INDEX, _INDEX_LENGTH, _OFFSET_PAIR, _BASE, _START_END, _START_LENGTH = range(8)


def address_ranges(unit: Unit, entry: DebugEntry) -> list[tuple[int, int]]:
    offset = entry.number(codes.AT_RANGES)
    if offset is None:
        low, high = unit.address(entry, codes.AT_LOW_PC), unit.address(entry, codes.AT_HIGH_PC)
        if low is None or high is None:
            return []
        form = entry.attributes[codes.AT_HIGH_PC][0]
        return [(low, high if form == codes.FORM_ADDR or form in codes.ADDRESS_INDEX_FORMS else low + high)]
    if entry.attributes[codes.AT_RANGES][0] == codes.FORM_RNGLISTX:
        table = unit.root.number(codes.AT_RNGLISTS_BASE) or 0
        offset = table + unit.slot("rnglists", table, offset, unit.offset_size)
    section, read = ("rnglists", _range_list) if unit.version == 5 else ("ranges", _address_pairs)
    cursor = Cursor(unit.sections[section], offset, unit.sections.order)
    found = list(read(unit, cursor, unit.address(unit.root, codes.AT_LOW_PC) or 0))
    unit.sections.spend(section, cursor.at - offset)
    return found


def _address_pairs(unit: Unit, cursor: Cursor, base: int) -> Iterator[tuple[int, int]]:
    size = unit.address_size
    while (pair := (cursor.fixed(size), cursor.fixed(size))) != (0, 0):
        if pair[0] == (1 << 8 * size) - 1:
            base = pair[1]
        else:
            yield base + pair[0], base + pair[1]


def _range_list(unit: Unit, cursor: Cursor, base: int) -> Iterator[tuple[int, int]]:
    size = unit.address_size
    while (kind := cursor.byte()) != _END:
        if kind == _OFFSET_PAIR:
            yield base + cursor.uleb(), base + cursor.uleb()
        elif kind == _BASE:
            base = cursor.fixed(size)
        elif kind == _BASE_INDEX:
            base = unit.indexed_address(cursor.uleb())
        elif kind == _START_END:
            yield cursor.fixed(size), cursor.fixed(size)
        elif kind == _INDEX_INDEX:
            yield unit.indexed_address(cursor.uleb()), unit.indexed_address(cursor.uleb())
        elif kind in (_START_LENGTH, _INDEX_LENGTH):
            start = cursor.fixed(size) if kind == _START_LENGTH else unit.indexed_address(cursor.uleb())
            yield start, start + cursor.uleb()
        else:
            raise Malformed("a list of ranges has an entry of an unknown kind")
