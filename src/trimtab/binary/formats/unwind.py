"""Reads .eh_frame, which gives the extent of nearly every function, even in a stripped file."""

import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import EMPTY, Ints, distinct, ints, joined, signed
from trimtab.binary.core.layers import NO_SPANS, Spans
from trimtab.binary.core.reading import Bytes, Cursor

_OMITTED, _PC_RELATIVE = 0xFF, 0x10
_TYPES = {2: "u2", 3: "u4", 4: "u8", 10: "i2", 11: "i4", 12: "i8"}
_COMMON_BYTES = 64  # of a common record, which has its encodings at its start
_SORTED_TABLE = b"\x01\x1b\x03\x3b"  # the version and encodings that every linker writes


class Frames(NamedTuple):
    records: Spans  # offsets in the section, with the address of each one's function
    sizes: Ints
    handlers: Ints  # the address of each one's exception table, or 0


class Index(NamedTuple):
    entries: Spans  # offsets in .eh_frame_hdr, with the address of each one's function
    records: Ints  # addresses


def read_frames(data: Bytes, address: int, order: str, word: int, indexed: Ints) -> Frames:
    start = _record_offsets(data, order, indexed - signed(address))
    if not len(start):
        return Frames(NO_SPANS, EMPTY, EMPTY)
    words = data.words(order + "u4")
    back = ints(words[start + 4])
    start, common = start[back != 0], (start + 4 - back)[back != 0]
    end = start + 4 + ints(words[start])
    function, size, handler = (np.zeros(len(start), np.int64) for _ in range(3))

    def pointers(at: Ints, encoding: int) -> Ints:
        value = ints(data.words(order + _type(encoding, word))[at])
        relative = encoding & 0x70 == _PC_RELATIVE
        return np.where(value == 0, 0, value + at + signed(address)) if relative else value

    parents = distinct(common)
    # An archive's objects each have a copy of the same few.
    heads = map(data.read, parents.tolist(), np.minimum(4 + ints(words[parents]), _COMMON_BYTES).tolist())
    encodings = ints(_encodings(each, order, word) for each in heads)
    kind = encodings[parents.searchsorted(common)]
    for each in set(encodings.tolist()):
        chosen, (code, table) = kind == each, divmod(each, 256)
        at, width = start[chosen] + 8, int(_type(code, word)[1])
        function[chosen] = pointers(at, code)
        size[chosen] = pointers(at + width, code & 0x0F)
        if table != _OMITTED:
            handler[chosen] = pointers(at + 2 * width + 1, table)
    data.release()
    return Frames(Spans(start, end, function), size, handler)


def read_index(data: Bytes, address: int, order: str) -> Index:
    if data.size < 12 or data.read(0, 4) != _SORTED_TABLE:
        return Index(NO_SPANS, EMPTY)
    rows = ints(data.part(12).array(np.dtype((order + "i4", 2)))[: data.number(order + "I", 8)])
    return Index(Spans.entries(12, 8, rows[:, 0] + signed(address)), rows[:, 1] + signed(address))


def _record_offsets(data: Bytes, order: str, indexed: Ints) -> Ints:
    """Each record's length leads to the next. Only those that the index lacks need be walked to."""
    last = data.size - 8
    known = distinct(indexed[(indexed >= 0) & (indexed <= last)])
    after = joined([ints([0]), known + 4 + data.gather(order + "u4", known)])
    limit = np.append(known, last + 1)
    unpack, view, walked = struct.Struct(order + "I").unpack_from, data.view(), []
    for at, end in zip(after[after < limit].tolist(), limit[after < limit].tolist(), strict=True):
        while at < end:
            walked.append(at)
            at += 4 + unpack(view, at)[0]
    start = np.sort(joined([known, np.array(walked, np.int64)]))
    length = data.gather(order + "u4", start)
    return start[(length > 0) & (start + 4 + length <= data.size)]


def _type(encoding: int, word: int) -> str:
    return _TYPES.get(encoding & 0x0F, f"u{word}")


@lru_cache(maxsize=64)
def _encodings(contents: bytes, order: str, word: int) -> int:
    """How a common record's functions encode their addresses (the high byte) and exception tables."""
    record = Cursor(Bytes(contents), 8, order)
    version, augmentation = record.byte(), record.text()
    code, table = 0, _OMITTED
    if augmentation.startswith("z"):
        record.skip(2 if version >= 4 else 0)
        record.uleb(), record.sleb(), record.byte() if version == 1 else record.uleb(), record.uleb()
        for letter in augmentation[1:]:
            if letter == "R":
                code = record.byte()
            elif letter == "L":
                table = record.byte()
            elif letter == "P":
                record.skip(int(_type(record.byte(), word)[1]))
    return code << 8 | table
