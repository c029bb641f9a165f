"""Finds the addresses that code and data mention, by pattern and with no disassembler."""

from collections.abc import Iterator

import numpy as np

from trimtab.binary.core.arrays import Array, Bools, Ints, ints, signed
from trimtab.binary.core.image import Image, Section
from trimtab.binary.core.reading import Bytes

Mentions = tuple[Ints, Ints]  # offsets, and the address that each mentions

_LOOK_BACK = 8  # bytes of an x86 instruction before its address
_PAGE_LIFETIME = 4096  # bytes of AArch64 code over which a register is followed


def _table(*opcodes: int | range) -> Bools:
    chosen = np.zeros(256, bool)
    for each in opcodes:
        chosen[each] = True
    return chosen


# One-byte opcodes with a memory operand: arithmetic, moves, lea, x87 and the groups.
_WITH_OPERAND = _table(
    *(range(base, base + 4) for base in range(0, 0x40, 8)),
    *(0x63, range(0x80, 0x8E), 0xC6, 0xC7, range(0xD8, 0xE0), 0xF6, 0xF7, 0xFE, 0xFF),
)
_WITH_ADDRESS = _table(range(0xB8, 0xC0), 0x05, 0x3D, 0x68, range(0xA0, 0xA4))
_IMMEDIATE_BYTES = _table(0x80, 0x83, 0xC6, 0xF6) + 4 * _table(0x81, 0xC7)


def scan(image: Image) -> Iterator[tuple[Ints, Ints]]:
    """Positions, and the position that each refers to. Only references to data are sought."""
    data = [each for each in image.sections if each.kind == "data"]
    if not data or not image.instructions:
        return
    low = min(signed(each.address) for each in data)
    high = signed(max(signed(each.address) + each.end - each.start for each in data))
    for section in image.sections:
        for start, (offsets, addresses) in _scan_section(image, section, low, high):
            yield offsets + (section.start + start), image.space.positions(addresses)


def _scan_section(image: Image, section: Section, low: int, high: int) -> Iterator[tuple[int, Mentions]]:
    contents, machine = image.contents(section), image.instructions
    if section.kind == "data" and image.fixed_addresses:
        for at, chunk in contents.chunks():
            words = ints(chunk.array(f"{image.order}u{image.word}"))
            index = np.flatnonzero((words >= low) & (words < high))
            yield at, (index * image.word, words[index])
    elif section.kind == "code" and machine == "aarch64":
        for at, chunk in contents.chunks(overlap=_PAGE_LIFETIME):
            yield at, _page_pairs(chunk, signed(section.address + at))
            yield at, _near_addresses(chunk, signed(section.address + at))
    elif section.kind == "code" and machine in ("x86_64", "x86"):
        for at, chunk in contents.chunks(overlap=2 * _LOOK_BACK):
            if machine == "x86_64":
                yield at, _rip_relative(chunk, signed(section.address + at), low, high)
            if image.fixed_addresses and low > 0:
                yield at, _absolute(chunk, low, high)


def _before(code: Array, offsets: Ints, distance: int) -> Array:
    found: Array = code.take(offsets - distance, mode="clip")
    return found


def _rip_relative(chunk: Bytes, address: int, low: int, high: int) -> Mentions:
    """A ModRM byte of 00xxx101, after an opcode that takes one, and then a distance."""
    code = chunk.array()
    at = np.flatnonzero(code[:-4] & 0xC7 == 5)
    target = chunk.words("<i4")[at + 1] + at + (address + 5)
    near = (target >= low) & (target < high)
    at, target = at[near], target[near]
    opcode = _before(code, at, 1)
    extended = (_before(code, at, 2) == 0x0F) | (_before(code, at, 3) == 0x0F)
    for distance, prefix in ((3, 0xC5), (4, 0xC4), (5, 0x62)):  # VEX and EVEX
        extended |= _before(code, at, distance) == prefix
    target += np.where(extended, 0, _IMMEDIATE_BYTES[opcode])  # the distance is from the instruction's end
    real = extended | _WITH_OPERAND[opcode]
    return at[real], target[real]


def _absolute(chunk: Bytes, low: int, high: int) -> Mentions:
    """Four bytes that are an address of data, where an instruction could hold one."""
    code, (at, words) = chunk.array(), chunk.find_words("<", low, high)
    last, second = _before(code, at, 1), _before(code, at, 2)
    real = _WITH_ADDRESS[last] | (second == 0x81) | (second == 0xC7)
    real |= (second & 0xC7 == 4) & (last & 7 == 5)  # an index with no base
    real |= ((last & 0xC0 == 0x80) | (last & 0xC7 == 5)) & (
        _WITH_OPERAND[second] | (_before(code, at, 3) == 0x0F)
    )
    for distance in (3, 4, 6, 7):  # a store of an address, past the operand's own bytes
        real |= _before(code, at, distance) == 0xC7
    return at[real], words[real]


def _page_pairs(chunk: Bytes, address: int) -> Mentions:
    """An add, load or store whose base register was last written by ADRP."""
    code = chunk.array("<u4")
    is_add, is_access = code & 0xFFC00000 == 0x91000000, code & 0x3B000000 == 0x39000000
    is_memory, is_vector = code & 0x0A000000 == 0x08000000, code & 0x04000000 != 0
    writes = np.where(
        is_memory,
        ~is_vector
        & (code & 0x00C00000 != 0)
        & ((code & 0x38000000 != 0x28000000) | (code & 0x00400000 != 0)),
        (code & 0x1C000000 == 0x10000000) | (code & 0x0E000000 == 0x0A000000),
    )
    writers, users = np.flatnonzero(writes), np.flatnonzero(is_add | is_access)
    keys = np.sort(ints(code[writers] & 31) << 32 | writers)
    if not len(keys):
        return keys, keys
    use = ints(code[users])
    wanted = (use >> 5 & 31) << 32 | users
    last = keys[keys.searchsorted(wanted) - 1]
    writer = last & 0xFFFFFFFF
    page = ints(code[writer])
    paired = (page & 0x9F000000 == 0x90000000) & (last < wanted) & (wanted - last < _PAGE_LIFETIME // 4)
    users, use, writer, page = users[paired], use[paired], writer[paired], page[paired]
    pages = _distance(page)
    scale = np.where(is_add[users], 0, np.where(use & 0x04800000 == 0x04800000, 4, use >> 30))
    return 4 * users, ((4 * writer + address) & ~0xFFF) + (pages << 12) + ((use >> 10 & 0xFFF) << scale)


def _near_addresses(chunk: Bytes, address: int) -> Mentions:
    """ADR, which lld puts in place of a pair whose target is within a megabyte."""
    code = chunk.array("<u4")
    at = np.flatnonzero(code & 0x9F000000 == 0x10000000)
    return 4 * at, 4 * at + address + _distance(ints(code[at]))


def _distance(instruction: Ints) -> Ints:
    return (((instruction >> 5 & 0x7FFFF) << 2 | instruction >> 29 & 3) ^ 0x100000) - 0x100000
