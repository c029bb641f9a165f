"""The parts of a module's metadata, by IREE's bytecode_module_def.fbs."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from trimtab.binary.core.reading import Bytes, Malformed
from trimtab.binary.formats.iree.flatbuffer import FlatTable

SOURCE_MAP = "[metadata: source map]"

# A field is a string, a list of items of so many bytes, a table, or a list of tables.
_Table: TypeAlias = Mapping[int, "_Field"]
_Field: TypeAlias = "str | int | _Table | list[_Table]"

_TEXT = "text"
_NAMED: _Table = {0: _TEXT}
_ATTRIBUTES: _Field = [{0: _TEXT, 1: _TEXT}]
_SIGNATURE: _Table = {0: _TEXT, 1: _ATTRIBUTES}
_LOCATIONS: dict[int, _Table] = {2: _NAMED, 3: {0: _TEXT, 1: 4}, 4: _NAMED}  # by their types in the union
_DEBUG_DATABASE = 15
_PARTS: dict[str, _Table] = {
    "[metadata: attributes]": {0: _TEXT, 3: _ATTRIBUTES},
    "[metadata: types]": {4: [_NAMED]},
    "[metadata: imports]": {5: [_NAMED], 6: [{0: _TEXT, 1: _SIGNATURE}]},
    "[metadata: exports]": {7: [_NAMED]},
    "[metadata: signatures]": {8: [_SIGNATURE]},
    "[metadata: list of constants]": {9: [{}], 10: [{}]},
    "[metadata: list of functions]": {12: 20},
    SOURCE_MAP: {_DEBUG_DATABASE: {0: 1, 2: [{0: _TEXT, 1: 8}]}},
}


def metadata_parts(module: FlatTable, size: int) -> Iterator[tuple[str, Bytes]]:
    """Parts may share a string. `size` is the module's, which has no room for more parts than bytes."""
    for count, part in enumerate(_all_parts(module)):
        if count > size:
            raise Malformed("its metadata refers to itself over and over")
        yield part


def _all_parts(module: FlatTable) -> Iterator[tuple[str, Bytes]]:
    for name, fields in _PARTS.items():
        yield from ((name, part) for part in _fields(module, fields))
    if debug := module.table(_DEBUG_DATABASE):
        yield SOURCE_MAP, debug.whole_vector(1, 4)
        for kind, location in zip(debug.vector(0).read(), debug.tables(1), strict=False):
            yield from (
                (SOURCE_MAP, part) for part in (location.own, *_fields(location, _LOCATIONS.get(kind, {})))
            )


def _fields(table: FlatTable, fields: _Table) -> Iterator[Bytes]:
    for place, field in fields.items():
        if isinstance(field, str | int):
            yield (
                table.whole_vector(place, 1, end=1)
                if isinstance(field, str)
                else table.whole_vector(place, field)
            )
        elif isinstance(field, list):
            yield table.whole_vector(place, 4)
            for each in table.tables(place):
                yield from (each.own, *_fields(each, field[0]))
        elif inner := table.table(place):
            yield from (inner.own, *_fields(inner, field))
