"""Finds the addresses that code and data mention, by pattern and with no disassembler."""

from collections.abc import Iterator

import numpy as np

from trimtab.binary.core.arrays import Array, Bools, Ints, ints, signed
from trimtab.binary.core.image import Image, Section
from trimtab.binary.core.reading import Bytes

Mentions = tuple[Ints, Ints]  # offsets, and the address that each mentions

_LOOK_BACK = 8  # bytes of an x86 instruction before its address
PAGE_LIFETIME = 4096  # bytes of AArch64 code over which a register is followed


def _table(*opcodes: int | range) -> Bools:
    chosen = np.zeros(256, bool)
    for each in opcodes:
        chosen[each] = True
    return chosen


# One-byte opcodes with a memory operand: arithmetic, moves, lea, x87 and the groups.
_WITH_OPERAND = _table(
    *(range(base, base + 4) for base in range(0, 0x40, 8)),
    *(0x63, 0x69, 0x6B, range(0x80, 0x8E), 0xC0, 0xC1, 0xC6, 0xC7, range(0xD8, 0xE0), 0xF6, 0xF7, 0xFE, 0xFF),
)
_WITH_ADDRESS = _table(range(0xB8, 0xC0), 0x05, 0x3D, 0x68, range(0xA0, 0xA4))
_IMMEDIATE_BYTES = _table(0x6B, 0x80, 0x83, 0xC0, 0xC1, 0xC6) + 4 * _table(0x69, 0x81, 0xC7)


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
        for at, chunk in contents.chunks(overlap=PAGE_LIFETIME):
            yield at, page_pairs(chunk, signed(section.address + at))
            yield at, near_addresses(chunk, signed(section.address + at))
    elif section.kind == "code" and machine in ("x86_64", "x86"):
        for at, chunk in contents.chunks(overlap=2 * _LOOK_BACK):
            if machine == "x86_64":
                yield at, rip_relative(chunk, signed(section.address + at), low, high)
            if image.fixed_addresses and low > 0:
                yield at, absolute(chunk, low, high)


def _before(code: Array, offsets: Ints, distance: int) -> Array:
    found: Array = code.take(offsets - distance, mode="clip")
    return found


def rip_relative(chunk: Bytes, address: int, low: int, high: int) -> Mentions:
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
    is_test = (opcode & 0xFE == 0xF6) & (code[at] & 0x38 == 0)  # alone in its group, it takes a number
    number = _IMMEDIATE_BYTES[opcode] + is_test * (1 + 3 * (opcode & 1))
    number[(number == 4) & (_before(code, at, 2) == 0x66)] = 2
    target += np.where(extended, 0, number)  # the distance is from the instruction's end
    real = extended | _WITH_OPERAND[opcode]
    return at[real], target[real]


def absolute(chunk: Bytes, low: int, high: int) -> Mentions:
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


def page_pairs(chunk: Bytes, address: int) -> Mentions:
    """An add, load or store whose base register was last written by ADRP."""
    code = chunk.array("<u4")
    is_memory, is_vector = code & 0x0A000000 == 0x08000000, code & 0x04000000 != 0
    writes = np.where(
        is_memory,
        ~is_vector
        & (code & 0x00C00000 != 0)
        & ((code & 0x38000000 != 0x28000000) | (code & 0x00400000 != 0)),
        (code & 0x1C000000 == 0x10000000) | (code & 0x0E000000 == 0x0A000000),
    )
    writers, users = np.flatnonzero(writes), np.flatnonzero(takes_page(code))
    keys = np.sort(ints(code[writers] & 31) << 32 | writers)
    if not len(keys):
        return keys, keys
    wanted = ints(code[users] >> 5 & 31) << 32 | users
    last = keys[keys.searchsorted(wanted) - 1]
    writer = last & 0xFFFFFFFF
    fits = (code[writer] & 0x9F000000 == 0x90000000) & (last < wanted) & (wanted - last < PAGE_LIFETIME // 4)
    return paired(code, users[fits], writer[fits], address)


def takes_page(code: Array) -> Bools:
    """An add, load or store with an offset that could be an address's low bits."""
    found: Bools = (code & 0xFFC00000 == 0x91000000) | (code & 0x3B000000 == 0x39000000)
    return found


def paired(code: Array, users: Ints, writer: Ints, address: int) -> Mentions:
    use, pages = ints(code[users]), _distance(ints(code[writer]))
    scale = np.where(use >> 22 == 0x244, 0, np.where(use & 0x04800000 == 0x04800000, 4, use >> 30))
    return 4 * users, ((4 * writer + address) & ~0xFFF) + (pages << 12) + ((use >> 10 & 0xFFF) << scale)


def near_addresses(chunk: Bytes, address: int) -> Mentions:
    """ADR, which lld puts in place of a pair whose target is within a megabyte."""
    code = chunk.array("<u4")
    at = np.flatnonzero(code & 0x9F000000 == 0x10000000)
    return 4 * at, 4 * at + address + _distance(ints(code[at]))


def _distance(instruction: Ints) -> Ints:
    return (((instruction >> 5 & 0x7FFFF) << 2 | instruction >> 29 & 3) ^ 0x100000) - 0x100000
