"""How far data with no symbol reaches, from the place that something points at."""

from typing import NamedTuple

import numpy as np

from trimtab.size.core.arrays import Bools, Ints, expand, firsts, signed, which, with_last
from trimtab.size.core.image import Image
from trimtab.size.core.layers import Layer
from trimtab.size.core.reading import Bytes

UNSHAPED_BYTES = 256  # the most that a reference takes of data whose end can't be seen
_SMALL_BYTES = 16  # a number or a vector, whatever its bytes look like
_UNENDED_TEXT_BYTES = 4096  # Rust's strings have no terminator
_TABLE_ENTRIES = 4096


class Extents(NamedTuple):
    end: Ints
    whole_string: Bools  # it starts a string of some length, and the terminator ends it


def measure_extents(image: Image, code: Layer, start: Ints, limit: Ints) -> Extents:
    """`start` is sorted. No extent passes its limit: the next reference, or the next owned byte."""
    room = limit - start
    size, whole = np.minimum(room, UNSHAPED_BYTES), np.zeros(len(start), bool)
    sections = [each for each in image.sections if each.kind == "data" and image.stored(each)]
    bounds = start.searchsorted([edge for each in sections for edge in (each.start, each.end)]).tolist()
    for section, first, last in zip(sections, bounds[::2], bounds[1::2], strict=True):
        if first == last:
            continue
        contents, at, free = image.contents(section), start[first:last] - section.start, room[first:last]
        run, ended, after_text = _text_runs(contents, at)
        is_string = ended & (run >= 2)
        guess = np.where(is_string, run + 1, np.clip(run, UNSHAPED_BYTES, _UNENDED_TEXT_BYTES))
        guess = np.where((free <= _SMALL_BYTES) & ~(is_string & (run >= 4)), free, guess)
        table = _jump_tables(image, code, contents, signed(section.address), at, free)
        size[first:last] = np.minimum(free, np.where(table > 0, table, guess))
        whole[first:last] = ended & (run >= 4) & ~after_text
        contents.release()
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
        data = chunk.array()
        control = (data < 32) & (data - np.uint8(9) > 4) & (data != 27)  # not white space, nor an escape
        inside = np.maximum(at[done:reached] - offset, 0)
        after_text[done:reached] = (at[done:reached] > offset) & ~control[inside - 1]
        stops = with_last(which(control & firsts(control)), chunk.size)
        found = np.where(control[inside], inside, stops[stops.searchsorted(inside)])
        found = found[found < chunk.size]  # the others run on into the next chunk
        stop[done : done + len(found)] = found + offset
        ended[done : done + len(found)] = data[found] == 0
        done += len(found)
    return stop - at, ended, after_text


def _jump_tables(image: Image, code: Layer, contents: Bytes, address: int, at: Ints, room: Ints) -> Ints:
    """The bytes at each offset that lead into code: distances from the table, or plain addresses."""
    size = np.zeros(len(at), np.int64)
    kinds = [(4, True)] if image.instructions else []
    for width, relative in kinds + ([(image.word, False)] if image.fixed_addresses else []):
        word = f"{image.order}{'i' if relative else 'u'}{width}"
        tables = which((room > _SMALL_BYTES) & (at + room <= contents.size) & (size == 0))
        for most in (2, _TABLE_ENTRIES):  # the first pass drops all that are no table, cheaply
            count = np.minimum(room[tables] // width, most)
            rows, steps = expand(count)
            start = at[tables][rows]
            target = contents.gather(word, start + steps * width) + (start + address if relative else 0)
            strays = code.at(image.space.positions(target)) < 0
            np.minimum.at(count, rows[strays], steps[strays])
            tables, count = tables[count >= 2], count[count >= 2]
        size[tables] = count * width
    return size
