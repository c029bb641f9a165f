"""Which line of source each instruction came from: Bloaty's 'inlines'."""

import numpy as np

from trimtab.binary.attribute.owners import Owners
from trimtab.binary.attribute.source_files import code_layer
from trimtab.binary.core.arrays import ints, number_rows
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import KNOWN, Spans, coded
from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.lines import LineTable, line_table
from trimtab.binary.dwarf.sources import warn_of_damage, whole_units

_LINE_BITS = 32


def label_lines(owners: Owners, sections: DebugSections | None) -> Labels:
    if not sections:
        return owners.padding
    files: dict[str, int] = {}
    parts, seen = [], set()
    for unit in whole_units(sections, owners.image.context):
        try:
            offset = unit.root.number(codes.AT_STMT_LIST)
            if offset not in seen and (table := line_table(unit)):
                seen.add(offset)
                parts.append(_spans(owners, table, files))
        except DAMAGE as damage:
            warn_of_damage(owners.image.context, damage)
    spans = Spans.join(parts)
    numbers, rows = number_rows(spans.value)
    paths = list(files)
    names = [
        f"{paths[key >> _LINE_BITS]}:{key & (1 << _LINE_BITS) - 1}" for key in spans.value[rows].tolist()
    ]
    return Labels.stack([code_layer(owners, spans.valued(coded(numbers, KNOWN)))], names).over(owners.padding)


def _spans(owners: Owners, table: LineTable, files: dict[str, int]) -> Spans:
    """Ranges of addresses, each with its file and line as one number."""
    rows = np.array(list(table.rows()), object).reshape(-1, 3)
    address, file, line = (ints((rows[:, column] & (1 << 64) - 1).astype(np.uint64)) for column in range(3))
    # A discarded function's sequence starts at 0, and may run on over real code.
    ended = np.concatenate([[True], file[:-1] < 0])[: len(file)]
    first = np.maximum.accumulate(np.where(ended, np.arange(len(file)), 0))
    live = owners.ground.code.at(owners.image.space.positions(address[first])) >= 0
    chosen = np.flatnonzero((live & (file >= 0))[:-1] & (address[1:] > address[:-1]))
    numbers = ints(files.setdefault(name, len(files)) for name in table.files)
    key = numbers[file[chosen]] << _LINE_BITS | line[chosen] & (1 << _LINE_BITS) - 1
    return Spans(address[chosen], address[chosen + 1], key)
