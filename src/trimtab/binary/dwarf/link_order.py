"""Whose are the strings and lists that only entries deep within a unit point at?

Walking every entry would take seconds. But GNU linkers keep these in the order of first use, so each unit
brings one run of them, and the run goes on while the unit's bytes hold the offsets of most.
"""

import numpy as np

from trimtab.binary.core.arrays import Ints, distinct, firsts, ints, joined
from trimtab.binary.core.layers import INFERRED, Spans, coded
from trimtab.binary.core.reading import Bytes
from trimtab.binary.dwarf.units import Unit


def runs_of_strings(section: Bytes, units: dict[int, Unit]) -> Spans:
    starts = joined([ints([0]), section.terminators() + 1])
    return _runs(starts, starts, units)


def runs_of_lists(section: Bytes, units: dict[int, Unit]) -> Spans:
    """Before DWARF 5, a list ends with two addresses of zero. Further zeros blur where the next starts."""
    width = 2 * max((unit.address_size for unit in units.values()), default=8)
    earliest, latest, last = [ints([0])], [ints([0])], -1
    for offset, chunk in section.chunks():
        filled = joined([ints([last]), np.flatnonzero(chunk.array() != 0) + offset])
        gaps = np.flatnonzero(filled[1:] - filled[:-1] > width)
        earliest.append(filled[gaps] + 1 + width)
        latest.append(filled[gaps + 1])
        last = int(filled[-1])
    return _runs(np.append(joined(earliest), section.size), np.append(joined(latest), section.size), units)


def _runs(earliest: Ints, latest: Ints, units: dict[int, Unit]) -> Spans:
    """Item i starts between `earliest[i]` and `latest[i]`. The last item is the section's end."""
    found, first = [], 0
    for number, unit in units.items():
        last = min(first + (unit.end - unit.offset) // 4, len(earliest) - 1)
        low, high = int(earliest[first]), int(earliest[last])
        chunks = unit.contents.chunks(overlap=3) if low < high and unit.offset_size == 4 else ()
        words = distinct(joined(chunk.find_words(unit.sections.order, low, high)[1] for _, chunk in chunks))
        item = earliest[first : last + 1].searchsorted(words, "right") + (first - 1)
        used = item[words <= latest[item]]
        used = used[firsts(used)]
        lead = 2 * np.arange(1, len(used) + 1) - (used + 1 - first)  # of used items over unused ones
        if len(used) and lead.max() > 0:
            first = int(used[lead.argmax()]) + 1
            found.append((low, int(earliest[first]), number))
    spans = Spans.of(found)
    return spans.valued(coded(spans.value, INFERRED))
