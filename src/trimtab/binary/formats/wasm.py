"""WebAssembly modules and objects. Nothing in them is mapped, so they have no VM size."""

from collections.abc import Iterator

from trimtab.binary.core.context import Context
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.image import IMPORTS, Image, Kind, Region, Section, Symbols
from trimtab.binary.core.reading import DAMAGE, Bytes, Cursor, Malformed, decode, describe
from trimtab.binary.formats.listed_symbols import SymbolList

_SECTIONS = (
    *("Custom", "Type", "Import", "Function", "Table", "Memory", "Global"),
    *("Export", "Start", "Element", "Code", "Data", "DataCount", "Tag"),
)
_FUNCTION_NAMES, _DATA_NAMES, _SYMBOL_TABLE = 1, 9, 8
_FUNCTION, _DATA, _SECTION = 0, 1, 3
_UNDEFINED, _EXPLICIT_NAME = 0x10, 0x40

Name = tuple[str, int, int]  # with the bytes that give it


def _name(cursor: Cursor) -> str:
    return decode(cursor.block(cursor.uleb()).read(0, 1 << 16))


class WasmImage(Image):
    architecture = "wasm"

    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.headers = [Region("[WASM Header]", 0, 8)]
        self._payloads: dict[str, tuple[int, int]] = {}
        cursor = Cursor(data, 8)
        while not cursor.done:
            start, number, size = cursor.at, cursor.byte(), cursor.uleb()
            end = cursor.at + size
            if end > data.size or number >= len(_SECTIONS):
                raise Malformed(
                    "a section ends past the end" if end > data.size else "a section is of no known kind"
                )
            name = _SECTIONS[number] if number else _name(cursor) or _SECTIONS[0]
            if cursor.at > end:
                raise Malformed("a section's name is longer than the section")
            kinds: dict[str, Kind] = {"Code": "code", "Data": "data"}
            self.sections.append(Section(name, start, end, kinds.get(name, "other")))
            self._payloads[name], cursor.at = (cursor.at, end), end
        self.segments = [Region(*each[:3]) for each in self.sections]
        self.is_object = "linking" in self._payloads
        start, end = self._payloads.get("Code", (0, 0))
        self.space.place(0, end - start, start)  # DWARF's addresses are offsets in the code

    def _cursor(self, name: str) -> Cursor:
        start, end = self._payloads.get(name, (0, 0))
        return Cursor(self.data.part(0, end), start)

    def _items(self, name: str) -> Iterator[Cursor]:
        cursor = self._cursor(name)
        for _ in range(0 if cursor.done else cursor.uleb()):
            yield cursor

    def _subsections(self, name: str, wanted: int) -> Iterator[Cursor]:
        """A cursor at each item of one subsection."""
        cursor = self._cursor(name)
        if name == "linking" and not cursor.done:
            cursor.uleb()  # the version
        while not cursor.done:
            kind, size = cursor.byte(), cursor.uleb()
            items = Cursor(self.data.part(0, cursor.at + size), cursor.at)
            cursor.skip(size)
            for _ in range(items.uleb() if kind == wanted else 0):
                yield items

    def symbols(self) -> Symbols:
        found = SymbolList()
        imported, segments = self._imported_functions(found), self._data_segments()
        functions: dict[int, list[Name]] = {}
        data: dict[int, list[Name]] = {}
        try:
            self._read_names(functions, data)
            self._read_linking(found, functions, segments)
        except DAMAGE as damage:
            self.context.warn(f"its names are damaged ({describe(damage)}), so some are missing.")
        bodies = [(cursor.at, cursor.block(cursor.uleb())) for cursor in self._items("Code")]
        for first, parts, names, kind in (
            (imported, bodies, functions, "function"),
            (0, segments, data, "data"),
        ):
            for number, (header, body) in enumerate(
                parts if kind == "function" or not self.is_object else [], first
            ):
                start, listed = body.start - self.data.start, names.get(number, [])
                symbol = found.add(
                    listed[0][0] if listed else f"[{kind} {number}]", start if body.size else -1, body.size
                )
                for _, entry, end in [("", header, start), *listed]:
                    found.charge(symbol, entry, end)
        return found.table(complete=self.is_object or "name" in self._payloads)

    def _imported_functions(self, found: SymbolList) -> int:
        count, imports = 0, found.add(IMPORTS)
        for cursor in self._items("Import"):
            start, _, _, kind = cursor.at, _name(cursor), _name(cursor), cursor.byte()
            count += kind == 0
            if kind in (1, 3) and cursor.byte() in (0x63, 0x64):  # a table or a global, of a reference type
                cursor.sleb()
            flags = cursor.uleb()  # a function's type, a global's mutability, or the flags of limits
            if kind in (1, 2):
                for _ in range(1 + (flags & 1) + bool(flags & 8)):
                    cursor.uleb()
            elif kind == 4:
                cursor.uleb()
            found.charge(imports, start, cursor.at)
        return count

    def _data_segments(self) -> list[tuple[int, Bytes]]:
        segments = []
        for cursor in self._items("Data"):
            start, flags = cursor.at, cursor.uleb()
            if flags & 2:
                cursor.uleb()
            while not flags & 1 and (operation := cursor.byte()) != 0x0B:  # the address, up to 'end'
                if operation in (0x23, 0x41, 0x42):
                    cursor.uleb()
            segments.append((start, cursor.block(cursor.uleb())))
        return segments

    def _read_names(self, functions: dict[int, list[Name]], data: dict[int, list[Name]]) -> None:
        for kind, names in ((_FUNCTION_NAMES, functions), (_DATA_NAMES, data)):
            for cursor in self._subsections("name", kind):
                start, number, name = cursor.at, cursor.uleb(), _name(cursor)
                names.setdefault(number, []).append((name, start, cursor.at))
        for cursor in self._items("Export"):
            start, name, kind, number = cursor.at, _name(cursor), cursor.byte(), cursor.uleb()
            if kind == _FUNCTION:
                functions.setdefault(number, []).append((name, start, cursor.at))

    def _read_linking(
        self, found: SymbolList, functions: dict[int, list[Name]], segments: list[tuple[int, Bytes]]
    ) -> None:
        for cursor in self._subsections("linking", _SYMBOL_TABLE):
            start, kind, flags = cursor.at, cursor.byte(), cursor.uleb()
            if kind == _DATA:
                name = _name(cursor)
                if not flags & _UNDEFINED:
                    part = segments[cursor.uleb()][1].part(cursor.uleb(), cursor.uleb())
                    found.charge(found.add(name, part.start - self.data.start, part.size), start, cursor.at)
                continue
            number = cursor.uleb()
            if kind != _SECTION and (flags & _EXPLICIT_NAME or not flags & _UNDEFINED):
                name = _name(cursor)
                if kind == _FUNCTION:
                    functions.setdefault(number, []).append((name, start, cursor.at))

    def debug_sections(self) -> DebugSections | None:
        places = {name: (start, end - start) for name, (start, end) in self._payloads.items()}
        return DebugSections.within(self.data, places, ".debug_")

    def advice(self) -> str:
        return "For more, build with -g, and link without --strip-all or --strip-debug."
