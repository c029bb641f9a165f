"""The units of .debug_info, and single entries within them."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.reading import Bytes, Cursor, Malformed
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.abbreviations import Abbreviations


class DebugEntry(NamedTuple):
    tag: int  # 0 ends a list of children
    attributes: dict[int, tuple[int, Any]]  # each one's form and value
    end: int

    def number(self, *names: int) -> int | None:
        """The first of these attributes that it has."""
        value = next((self.attributes[name][1] for name in names if name in self.attributes), None)
        if value is None or isinstance(value, int):
            return value
        raise Malformed("an attribute has the wrong form")


def read_length(cursor: Cursor) -> tuple[int, int]:
    """Where the table at the cursor ends, and the width of offsets in it."""
    length, width = cursor.fixed(4), 4
    if length == 0xFFFFFFFF:
        length, width = cursor.fixed(8), 8
    if cursor.at + length > cursor.source.size:
        raise Malformed("a unit ends past its section")
    return cursor.at + length, width


def read_units(sections: DebugSections) -> Iterator["Unit"]:
    tables: dict[int, Abbreviations] = {}
    offset, info = 0, sections["info"]
    while offset + 4 <= info.size and info.read(offset, 4) != b"\0\0\0\0":
        unit = Unit(sections, offset, tables)
        yield unit
        offset = unit.end


class Unit:
    def __init__(self, sections: DebugSections, offset: int, tables: dict[int, Abbreviations]) -> None:
        self.sections, self.offset = sections, offset
        self._cursor = cursor = Cursor(sections["info"], offset, sections.order)
        self.end, self.offset_size = read_length(cursor)
        self.version, self.type, self.split_id = cursor.fixed(2), 0, None
        if not 2 <= self.version <= 5:
            raise Malformed(f"a unit has DWARF version {self.version}")
        if self.version == 5:
            self.type, self.address_size = cursor.byte(), cursor.byte()
            self.abbreviations_at = cursor.fixed(self.offset_size)
        else:
            self.abbreviations_at, self.address_size = cursor.fixed(self.offset_size), cursor.byte()
        if self.address_size not in (2, 4, 8):
            raise Malformed("a unit has an invalid address size")
        if self.type in (codes.UT_SKELETON, codes.UT_SPLIT_COMPILE):
            self.split_id = cursor.fixed(8)
        elif self.type in (codes.UT_TYPE, codes.UT_SPLIT_TYPE):
            cursor.skip(8 + self.offset_size)
        self.first_entry = cursor.at
        if self.abbreviations_at not in tables:
            tables[self.abbreviations_at] = Abbreviations(sections["abbrev"], self.abbreviations_at)
        self._abbreviations = tables[self.abbreviations_at]
        self._widths = form_widths(self.version, self.offset_size, self.address_size)

    @cached_property
    def root(self) -> DebugEntry:
        return self.entry(self.first_entry)

    def entry(self, at: int) -> DebugEntry:
        cursor = self._cursor
        cursor.at = at
        if not cursor.uleb():
            return DebugEntry(0, {}, cursor.at)
        tag, layout = self._abbreviations[bytes(cursor.data[at : cursor.at])]
        attributes = {
            name: (form, constant)
            if form == codes.FORM_IMPLICIT_CONST
            else read_form(cursor, form, self._widths)
            for name, form, constant in layout
        }
        return DebugEntry(tag, attributes, cursor.at)

    def entries_with(self, tag: int) -> Iterator[DebugEntry]:
        """It goes through the whole unit, and steps over any other entry whose size is fixed."""
        sizes: dict[int, int] = {0: 1}
        for code, (own, layout) in self._abbreviations.all.items():
            widths = [
                0 if form == codes.FORM_IMPLICIT_CONST else self._widths.get(form) for _, form, _ in layout
            ]
            if own != tag and len(code) == 1 and None not in widths:
                sizes[code[0]] = 1 + sum(filter(None, widths))
        at, data = self.first_entry, self._cursor.data
        is_used = any(own == tag for own, _ in self._abbreviations.all.values())
        while is_used and at < self.end:
            if size := sizes.get(data[at]):
                at += size
                continue
            at = (entry := self.entry(at)).end
            if entry.tag == tag:
                yield entry

    def layouts_before(self, tag: int, attribute: int) -> Iterator[tuple[bytes, int, int]]:
        """Each code of such an entry, with the least and the most bytes between it and that attribute."""
        for code, (own, layout) in self._abbreviations.all.items():
            if own == tag and attribute in (names := [each[0] for each in layout]):
                forms = [
                    form
                    for _, form, _ in layout[: names.index(attribute)]
                    if form != codes.FORM_IMPLICIT_CONST
                ]
                fixed = sum(self._widths.get(form, 1) for form in forms)
                yield code, fixed, fixed + 2 * sum(form not in self._widths for form in forms)

    def text(self, entry: DebugEntry, *names: int) -> str | None:
        found = next((entry.attributes[name] for name in names if name in entry.attributes), None)
        return self.string(*found) if found else None

    def string(self, form: int, value: Any) -> str | None:
        """None where it lies in a shared file that wasn't found."""
        sections = self.sections
        if form == codes.FORM_STRING:
            return str(value)
        if form in codes.SHARED_STRING_FORMS:
            return sections.shared["str"].text(value) if sections.shared else None
        if form in codes.STRING_INDEX_FORMS:
            header = 2 * self.offset_size if self.version == 5 else 0
            base = self.root.number(codes.AT_STR_OFFSETS_BASE) or header
            value = self.slot("str_offsets", base, value, self.offset_size)
        elif form not in (codes.FORM_STRP, codes.FORM_LINE_STRP):
            raise Malformed("a name has the wrong form")
        return sections["line_str" if form == codes.FORM_LINE_STRP else "str"].text(value)

    def address(self, entry: DebugEntry, name: int) -> int | None:
        value = entry.number(name)
        if value is not None and entry.attributes[name][0] in codes.ADDRESS_INDEX_FORMS:
            return self.indexed_address(value)
        return value

    @cached_property
    def address_base(self) -> int | None:
        return self.root.number(codes.AT_ADDR_BASE, codes.AT_GNU_ADDR_BASE)

    def indexed_address(self, index: int) -> int:
        return self.slot("addr", self.address_base or 0, index, self.address_size)

    def slot(self, section: str, base: int, index: int, size: int) -> int:
        return Cursor(self.sections[section], base + index * size, self.sections.order).fixed(size)

    @property
    def contents(self) -> Bytes:
        return self.sections["info"].part(self.offset, self.end - self.offset)


@cache
def form_widths(version: int, offset_size: int, address_size: int) -> dict[int, int]:
    widths = codes.FIXED_FORMS | dict.fromkeys(codes.OFFSET_FORMS, offset_size)
    widths[codes.FORM_ADDR] = address_size
    widths[codes.FORM_REF_ADDR] = address_size if version == 2 else offset_size
    return widths


def read_form(cursor: Cursor, form: int, widths: dict[int, int]) -> tuple[int, Any]:
    if form == codes.FORM_INDIRECT:
        form = cursor.uleb()
    if form in widths:
        return form, cursor.fixed(widths[form])
    if form in codes.ULEB_FORMS:
        return form, cursor.uleb()
    if form in codes.BLOCK_FORMS:
        width = codes.BLOCK_FORMS[form]
        return form, cursor.block(cursor.fixed(width) if width else cursor.uleb())
    if form == codes.FORM_STRING:
        return form, cursor.text()
    if form == codes.FORM_SDATA:
        return form, cursor.sleb()
    raise Malformed(f"an attribute has the unknown form {form:#x}")
