"""Symbols' names in a table of NUL-terminated strings, and the bytes that they cost there."""

from typing import NamedTuple

import numpy as np

from trimtab.size.core.arrays import Ints, ints
from trimtab.size.core.layers import Spans
from trimtab.size.core.reading import Bytes

_MOST_DIGITS = 40
_LAST_SUFFIXES = (b".cold", b".warm")


class Names(NamedTuple):
    texts: list[str]
    spans: Spans  # offsets in the table, with each name's index
    numbers: Spans  # the digits of a suffix such as '.llvm.8123'


def read_names(table: Bytes, offsets: Ints) -> Names:
    texts, ends = table.texts(offsets)
    spans = Spans(offsets, np.minimum(ends + 1, table.size), np.arange(len(offsets)))
    found = Names(texts, spans, _numbers(table, spans.where(ends > offsets + 2)))
    table.release()
    return found


def _numbers(table: Bytes, names: Spans) -> Spans:
    data, end = table.array(), names.end - 1
    last = ints(table.words("<u8")[np.maximum(end - 8, 0)]) >> 24 if table.size >= 8 else 0 * end
    end -= 5 * np.logical_or.reduce([last == int.from_bytes(each, "little") for each in _LAST_SUFFIXES])
    start, running = end.copy(), np.arange(len(end))
    for _ in range(_MOST_DIGITS):
        running = running[data.take(start[running] - 1, mode="clip") - np.uint8(ord("0")) < 10]
        if not len(running):
            break
        start[running] -= 1
    after_dot = data.take(start - 1, mode="clip") == ord(".")
    return Spans(start, end, 0 * end).where((start < end) & (start > names.start) & after_dot)
