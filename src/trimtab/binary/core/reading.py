"""Reads from a file that can't be trusted."""

import mmap
import os
import stat
import struct
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from trimtab.base.store.destinations import check_not_reserved
from trimtab.binary.core import limits
from trimtab.binary.core.arrays import Array, Ints, firsts, following, ints, joined, ranks

CHUNK = 1 << 18  # a scan's temporaries stay in the processor's cache

_GATHER_BITS = 20
_MAP_FROM = 1 << 16  # a map holds a file descriptor, and a thin archive may have thousands of members


class Malformed(Exception):
    """The message says what is wrong: 'the section table ends past the end of the file'."""


# Counts and offsets are checked where a wrong one would cost time or memory. The rest fail on use.
DAMAGE = (Malformed, struct.error, IndexError, OverflowError, ValueError)


def describe(damage: Exception) -> str:
    return str(damage) if isinstance(damage, Malformed) else "an offset or a count in it is out of range"


def decode(name: bytes | bytearray) -> str:
    return name.decode(errors="backslashreplace")


class Bytes:
    """A window on a mapped file, or on bytes."""

    __slots__ = ("buffer", "size", "start")

    def __init__(
        self, buffer: bytes | bytearray | mmap.mmap, start: int = 0, size: int | None = None
    ) -> None:
        self.buffer = buffer
        self.start = start
        self.size = len(buffer) if size is None else size

    @classmethod
    def of_file(cls, path: str) -> "Bytes":
        if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
            raise OSError(None, "Not a regular file", path)
        check_not_reserved(path)
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size < _MAP_FROM:
                return cls(file.read(_MAP_FROM))
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def part(self, offset: int, size: int | None = None, what: str = "a table") -> "Bytes":
        size = self.size - offset if size is None else size
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Malformed(f"{what} ends past the end")
        return Bytes(self.buffer, self.start + offset, size)

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Gives fewer bytes at the end."""
        end = self.size if size is None else min(self.size, offset + size)
        return bytes(self.buffer[self.start + offset : self.start + end]) if offset >= 0 else b""

    def view(self) -> memoryview:
        return memoryview(self.buffer)[self.start : self.start + self.size]

    def unpack(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        if offset < 0 or offset + struct.calcsize(layout) > self.size:
            raise Malformed("a header ends past the end")
        return struct.unpack_from(layout, self.buffer, self.start + offset)

    def number(self, layout: str, offset: int = 0) -> int:
        value: int = self.unpack(layout, offset)[0]
        return value

    def array(self, dtype: Any = np.uint8) -> Array:
        return np.frombuffer(self.buffer, dtype, self.size // np.dtype(dtype).itemsize, self.start)

    def words(self, dtype: str) -> Array:
        """The word that starts at each byte."""
        count = max(0, self.size - np.dtype(dtype).itemsize + 1)
        return np.ndarray(count, dtype, self.buffer, self.start if count else 0, (1,))

    def gather(self, dtype: str, offsets: Ints) -> Ints:
        """The word at each offset, or the nearest one where that is out of range."""
        words, found = self.words(dtype), np.zeros(len(offsets), np.int64)
        if not (len(words) and len(offsets)):
            return found
        offsets = np.minimum(np.maximum(offsets, 0), len(words) - 1)
        stretch = offsets >> _GATHER_BITS  # offsets mostly come in order, and so can be read a part at a time
        cuts = np.flatnonzero(firsts(stretch)).tolist()
        for first, last in pairwise(
            [*(cuts if len(cuts) <= 2 + (self.size >> _GATHER_BITS) else [0]), len(offsets)]
        ):
            found[first:last] = words[offsets[first:last]]
            self.release()
        return found

    def find_words(self, order: str, low: int, high: int) -> tuple[Ints, Ints]:
        """The offset and value of each four bytes, aligned or not, that are from `low` up to `high`."""
        data, count = self.array(), max(0, self.size - 3)
        near = np.full(count, 0 <= low < high <= 1 << 32)
        for shift in (24, 16):  # the high bytes rule out nearly all, and bytes compare many at a time
            at, least, span = (
                shift // 8 if order == "<" else 3 - shift // 8,
                low >> shift,
                (high - 1 >> shift) - (low >> shift),
            )
            if 0 <= span < 255:
                near &= data[at : at + count] - np.uint8(least & 255) <= span
        offsets = np.flatnonzero(near)
        words = ints(self.words(order + "u4")[offsets])
        found = np.flatnonzero((words >= low) & (words < high))
        return offsets[found], words[found]

    def find(self, text: bytes, offset: int = 0, size: int | None = None) -> int:
        end = self.size if size is None else min(self.size, offset + size)
        found = self.buffer.find(text, self.start + offset, self.start + end)
        return found - self.start if found >= 0 else -1

    def text(self, offset: int) -> str:
        if not 0 <= offset < self.size:
            raise Malformed("a name lies outside its string table")
        end = self.find(b"\0", offset, limits.NAME_BYTES)
        return decode(self.read(offset, end - offset if end >= 0 else limits.NAME_BYTES))

    def terminators(self) -> Ints:
        return joined(np.flatnonzero(chunk.array() == 0) + at for at, chunk in self.chunks())

    def text_ends(self, offsets: Ints) -> Ints:
        return np.minimum(following(self.terminators(), offsets - 1), self.size)

    def texts(self, offsets: Ints) -> tuple[list[str], Ints]:
        """The strings at these offsets, and where each ends."""
        if len(offsets) and not 0 <= offsets.min() <= offsets.max() <= self.size:
            raise Malformed("a name lies outside its string table")
        bounds = joined([np.array([-1]), self.terminators(), np.array([self.size])])
        number = ranks(bounds, offsets) - 1
        ends, tail = bounds[number + 1], np.flatnonzero(bounds[number] + 1 != offsets)
        if (ends - offsets).sum() > 16 * self.size + 256 * len(offsets):
            raise Malformed("the names in a string table have no ends")
        # Splitting the whole table is far quicker than slicing each name. Only shared tails need that.
        table = np.array(str(self.view(), "utf-8", "backslashreplace").split("\0"), object)
        found = table[number]
        tails = map(slice, (offsets[tail] + self.start).tolist(), (ends[tail] + self.start).tolist())
        found[tail] = [decode(self.buffer[each]) for each in tails]
        self.release()
        return found.tolist(), ends

    def chunks(self, overlap: int = 0, size: int = CHUNK) -> Iterator[tuple[int, "Bytes"]]:
        """Each chunk with its offset. A scan this way keeps little of the file in memory."""
        for offset in range(0, self.size, size):
            yield offset, self.part(offset, min(size + overlap, self.size - offset))
            self.release()

    def release(self) -> None:
        """Hands mapped pages back to the system. A later read maps them again."""
        if sys.platform != "win32" and isinstance(self.buffer, mmap.mmap) and self.size:
            self.buffer.madvise(mmap.MADV_DONTNEED)  # all: the system maps megabytes around each read


NOTHING = Bytes(b"")


class Cursor:
    """Reads a stream of fields."""

    __slots__ = ("at", "data", "order", "source")

    def __init__(self, source: Bytes, at: int = 0, order: str = "<") -> None:
        if at < 0:
            raise Malformed("an offset is negative")
        self.source = source
        self.data = source.view()
        self.at = at
        self.order = order

    @property
    def done(self) -> bool:
        return self.at >= self.source.size

    def byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def fixed(self, size: int) -> int:
        self.skip(size)
        return int.from_bytes(self.data[self.at - size : self.at], "little" if self.order == "<" else "big")

    def skip(self, size: int) -> None:
        self.at += size
        if self.at > self.source.size:
            raise Malformed("a field ends past the end")

    def uleb(self) -> int:
        value = 0
        for shift in range(0, 128, 7):
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise Malformed("a number has no end")

    def sleb(self) -> int:
        start = self.at
        value = self.uleb()
        return value - (1 << 7 * (self.at - start)) if self.data[self.at - 1] & 0x40 else value

    def text(self) -> str:
        end = self.source.find(b"\0", self.at, limits.NAME_BYTES)
        if end < 0:
            raise Malformed("a string has no end")
        start, self.at = self.at, end + 1
        return decode(bytes(self.data[start:end]))

    def block(self, size: int) -> Bytes:
        self.skip(size)
        return self.source.part(self.at - size, size)
