"""With -gsplit-dwarf a unit keeps its addresses, but its name moves to a .dwo file or a .dwp package."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.reading import Bytes, Malformed
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.units import Unit, read_units

_COLUMNS = {1: "info", 3: "abbrev", 6: "str_offsets"}  # the same in both versions of a package's index


def split_unit(skeleton: Unit, file_name: str, folder: str) -> Unit | None:
    """None if no file has the other half from the same compilation."""
    wanted = _identity(skeleton)
    for sections in skeleton.sections.find_split(file_name, folder):
        part = _from_package(sections, wanted) if "cu_index" in sections.loaders else sections
        for unit in read_units(part) if part else ():
            if unit.type != codes.UT_SPLIT_TYPE and _identity(unit) == wanted:
                return unit
    return None


def _identity(unit: Unit) -> int | None:
    return unit.split_id or unit.root.number(codes.AT_GNU_DWO_ID)


def _from_package(package: DebugSections, identity: int | None) -> DebugSections | None:
    if identity is None or not (places := _index(package).get(identity)):
        return None
    loaders: dict[str, Callable[[], Bytes]] = {"str": lambda: package["str"]}
    loaders |= {name: partial(package[name].part, *place) for name, place in places.items()}
    return DebugSections(loaders, package.order)


@lru_cache(1)
def _index(package: DebugSections) -> dict[int, dict[str, tuple[int, int]]]:
    index, order = package["cu_index"], package.order
    columns, units, slots = index.unpack(order + "4xIII")
    identities = index.part(16, 8 * slots).array(order + "u8").tolist()
    rows = index.part(16 + 8 * slots, 4 * slots).array(order + "u4").tolist()
    if not 0 < columns <= 16:
        raise Malformed("a package's index has an invalid count of columns")
    table = index.part(16 + 12 * slots, 4 * columns * (1 + 2 * units)).array(
        np.dtype((order + "u4", columns))
    )
    kinds, *cells = table.tolist()
    return {
        identity: {
            _COLUMNS[kind]: (offset, size)
            for kind, offset, size in zip(kinds, cells[row - 1], cells[units + row - 1], strict=True)
            if kind in _COLUMNS
        }
        for identity, row in zip(identities, rows, strict=True)
        if row
    }
