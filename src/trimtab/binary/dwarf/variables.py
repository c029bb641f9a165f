"""The addresses of each unit's variables, found by their bytes: walking every entry would take seconds."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from trimtab.binary.core.arrays import Ints, distinct, following, ints, joined
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.reading import DAMAGE, Bytes, Cursor
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.units import DebugEntry, Unit

_OP_REG0, _REGISTERS = 0x50, 32
_OP_PLUS_UCONST, _LONGEST_LOCATION = 0x23, 126


def written_addresses(sections: DebugSections, size: int) -> tuple[Ints, Ints]:
    """Offsets in .debug_info of the expression 'DW_OP_addr X' alone, and each X.

    The caller keeps those at which a symbol starts, which chance bytes as wide as an address hardly do.
    """
    offsets, addresses = [], []
    for start, chunk in sections["info"].chunks(overlap=size + 3):
        data = chunk.array()[: max(0, chunk.size - size)]
        at = np.flatnonzero((data[2:-1] == size + 1) & (data[3:] == codes.OP_ADDR))
        # After a register, it is the value of a call's argument, which may be another unit's variable.
        at = at[(data[at] != 1) | (data[at + 1] - np.uint8(_OP_REG0) >= _REGISTERS)]
        offsets.append(at + start)
        addresses.append(ints(chunk.words(f"{sections.order}u{size}")[at + 4]))
    return joined(offsets), joined(addresses)


def pooled_addresses(sections: DebugSections, units: list[Unit]) -> list[tuple[Unit, Ints]]:
    """Each unit's part of .debug_addr, where Clang and split units keep their variables' addresses.

    Under LTO several units share one part, and only their entries tell whose each address is.
    """
    based = defaultdict(list)
    for unit in units:
        if unit.address_base is not None:
            based[unit.address_base].append(unit)
    pool, starts, found = sections["addr"], ints(based), []
    ends = np.minimum(following(distinct(starts), starts), pool.size).tolist()
    for (start, users), end in zip(based.items(), ends, strict=True):
        addresses = ints(pool.part(start, end - start).array(f"{sections.order}u{users[0].address_size}"))
        found += [(unit, _of_variables(unit, addresses) if users[1:] else addresses) for unit in users]
    return found


def _of_variables(unit: Unit, pool: Ints) -> Ints:
    found = []
    for _, location in variables_located_by(unit, codes.OP_ADDRX):
        with suppress(*DAMAGE):
            address = pool.item(location.uleb())
            is_merged = not location.done and location.byte() == _OP_PLUS_UCONST
            found.append(address + (location.uleb() if is_merged else 0))
    return ints(found)


def variables_located_by(unit: Unit, operation: int) -> Iterator[tuple[DebugEntry, Cursor]]:
    """Each variable whose location starts with that operation, however deep, and the rest of that location.

    It finds the operation's byte, and checks that a variable's entry leads up to it.
    """
    data = unit.contents.array()
    places = np.flatnonzero((data[1:] == operation) & (data[:-1] - np.uint8(2) < _LONGEST_LOCATION))
    for code, least, most in (
        unit.layouts_before(codes.TAG_VARIABLE, codes.AT_LOCATION) if len(places) else ()
    ):
        for width in range(least, most + 1):
            starts = places - width - len(code)
            for step, byte in enumerate(code):
                starts = starts[data.take(starts + step, mode="clip") == byte]
            for start in starts[starts > 0].tolist():
                try:
                    entry = unit.entry(unit.offset + start)
                except DAMAGE:  # chance bytes
                    continue
                location = entry.attributes[codes.AT_LOCATION][1]
                if isinstance(location, Bytes) and location.read(0, 1) == bytes([operation]):
                    yield entry, Cursor(location, 1, unit.sections.order)
