"""Symbols' names in a table of NUL-terminated strings, and the bytes that they cost there."""

from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import Ints
from trimtab.binary.core.layers import Spans
from trimtab.binary.core.reading import CHUNK, Bytes

_MOST_DIGITS = 40


class Names(NamedTuple):
    texts: list[str]
    spans: Spans  # offsets in the table, with each name's index
    numbers: Spans  # the digits of a suffix such as '.llvm.8123'


def read_names(table: Bytes, offsets: Ints) -> Names:
    texts, ends = table.texts(offsets)
    spans = Spans(offsets, np.minimum(ends + 1, table.size), np.arange(len(offsets)))
    return Names(texts, spans, _numbers(table))


def _numbers(table: Bytes) -> Spans:
    """Runs of digits from a dot up to another, or up to the name's end."""
    found = []
    for offset, chunk in table.chunks(overlap=_MOST_DIGITS + 1):
        data = chunk.array()
        start = np.flatnonzero(data[:CHUNK] == ord(".")) + 1
        end, running = start.copy(), np.arange(len(start))
        for _ in range(_MOST_DIGITS):
            running = running[data.take(end[running], mode="clip") - np.uint8(ord("0")) < 10]
            if not len(running):
                break
            end[running] += 1
        after = data.take(end, mode="clip")
        whole = (start < end) & ((after == 0) | (after == ord(".")))
        found.append(Spans(start, end, 0 * end).where(whole).moved(offset))
    return Spans.join(found)
