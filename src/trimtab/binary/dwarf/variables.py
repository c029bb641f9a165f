"""The addresses of each unit's variables, found by their bytes: walking every entry would take seconds."""

import numpy as np

from trimtab.binary.core.arrays import Ints, distinct, following, ints, joined
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.units import Unit

_OP_REG0, _REGISTERS = 0x50, 32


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
    """Each unit's part of .debug_addr, where Clang and split units keep their variables' addresses."""
    based = {unit.address_base: unit for unit in units if unit.address_base is not None}
    pool, starts = sections["addr"], ints(based)
    ends = np.minimum(following(distinct(starts), starts), pool.size).tolist()
    return [
        (unit, ints(pool.part(start, end - start).array(f"{sections.order}u{unit.address_size}")))
        for (start, unit), end in zip(based.items(), ends, strict=True)
    ]
