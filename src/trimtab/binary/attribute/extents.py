"""How far data with no symbol reaches, from the place that something points at."""

from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import Bools, Ints, expand, find, firsts, following, signed
from trimtab.binary.core.image import Image, Section
from trimtab.binary.core.layers import Layer
from trimtab.binary.core.reading import Bytes

UNSHAPED_BYTES = 256  # the most that a reference takes of data whose end can't be seen
_SMALL_BYTES = 16  # a number or a vector, whatever its bytes look like
_UNENDED_TEXT_BYTES = 4096  # Rust's strings have no terminator
_TABLE_ENTRIES = (2, 64, 8192)  # tried in turn, so that what is no table, or a short one, costs little


class Extents(NamedTuple):
    end: Ints
    whole_string: Bools  # it starts a string of some length, and the terminator ends it


def measure_extents(image: Image, code: Layer, start: Ints, limit: Ints) -> Extents:
    """`start` is sorted. No extent passes its `limit`, where owned bytes begin."""
    room = np.minimum(limit, np.append(start[1:], 1 << 62)) - start
    size, whole = np.minimum(room, UNSHAPED_BYTES), np.zeros(len(start), bool)
    sections = [each for each in image.sections if each.kind == "data" and image.stored(each)]
    if image.is_object and sections:  # it may have thousands, so they are read as one
        edges = np.sort(np.array([edge for each in sections for edge in (each.start, each.end)]))
        sections = [Section("", 0, image.data.size)]
    bounds = start.searchsorted([edge for each in sections for edge in (each.start, each.end)]).tolist()
    for section, first, last in zip(sections, bounds[::2], bounds[1::2], strict=True):
        if first == last:
            continue
        contents, at, free = image.contents(section), start[first:last] - section.start, room[first:last]
        run, ended, after_text = _text_runs(contents, at)
        if image.is_object:
            left = following(edges, at) - at
            run, ended, after_text = (
                np.minimum(run, left),
                ended & (run < left),
                after_text & (find(edges, at) < 0),
            )
        is_string = ended & (run >= 2)
        guess = np.where(is_string, run + 1, np.minimum(np.maximum(run, UNSHAPED_BYTES), _UNENDED_TEXT_BYTES))
        guess = np.where((free <= _SMALL_BYTES) & ~(is_string & (run >= 4)), free, guess)
        size[first:last] = np.minimum(free, guess)
        whole[first:last] = ended & (run >= 4) & ~after_text
        for width, relative in _table_kinds(image):
            # A chance match in the code often lands within a large table, but seldom on an entry's start.
            maybe = np.flatnonzero((at + signed(section.address)) % width == 0)
            reach = (
                np.minimum(limit[first + maybe] - section.start, np.append(at[maybe][1:], contents.size))
                - at[maybe]
            )
            maybe, reach = maybe[reach > _SMALL_BYTES], reach[reach > _SMALL_BYTES]
            found = _JumpTables(image, code, contents, signed(section.address), width, relative).sizes(
                at[maybe], reach
            )
            size[first + maybe[found > 0]] = found[found > 0]
    return Extents(start + size, whole)


def _text_runs(contents: Bytes, at: Ints) -> tuple[Ints, Bools, Bools]:
    """The length of the text at each offset, whether a NUL ends it, and whether text comes before."""
    stop, ended, after_text = (
        np.full(len(at), contents.size),
        np.zeros(len(at), bool),
        np.zeros(len(at), bool),
    )
    done = 0
    for offset, chunk in contents.chunks():
        reached = int(at.searchsorted(offset + chunk.size))
        if reached == done:
            continue
        skipped = max(0, int(at[done]) - offset - 1)
        offset, data = offset + skipped, chunk.array()[skipped:]
        control = (data < 32) & (data - np.uint8(9) > 4) & (data != 27)  # not white space, nor an escape
        inside = np.maximum(at[done:reached] - offset, 0)
        after_text[done:reached] = (at[done:reached] > offset) & ~control[inside - 1]
        stops = np.append(np.flatnonzero(control & firsts(control)), len(data))
        found = np.where(control[inside], inside, stops[stops.searchsorted(inside)])
        found = found[found < len(data)]  # the others run on into the next chunk
        stop[done : done + len(found)] = found + offset
        ended[done : done + len(found)] = data[found] == 0
        done += len(found)
    return stop - at, ended, after_text


def _table_kinds(image: Image) -> list[tuple[int, bool]]:
    """The width of an entry, and whether it is a distance from the table or a plain address."""
    return [(4, True)] * bool(image.instructions) + [(image.word, False)] * image.fixed_addresses


class _JumpTables(NamedTuple):
    image: Image
    code: Layer
    contents: Bytes
    address: int
    width: int
    relative: bool

    def sizes(self, at: Ints, room: Ints) -> Ints:
        """The bytes of entries at each offset that lead into code, or 0 for fewer than two."""
        word = f"{self.image.order}{'i' if self.relative else 'u'}{self.width}"
        entries, tables = np.zeros(len(at), np.int64), np.arange(len(at))
        for most in _TABLE_ENTRIES:
            if not len(tables):
                break
            count = np.minimum(room[tables] // self.width, most)
            rows, steps = expand(count)
            start = at[tables][rows]
            target = self.contents.gather(word, start + steps * self.width)
            strays = (
                self.code.at(self.image.space.positions(target + (start + self.address) * self.relative)) < 0
            )
            np.minimum.at(count, rows[strays], steps[strays])
            entries[tables], tables = count, tables[count == most]
        return np.where(entries >= 2, entries * self.width, 0)
