"""Every address that x86-64 or AArch64 code may mention, found by pattern and with no disassembler."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trimtab.binary.attribute import scan
from trimtab.binary.core.arrays import Bools, Ints, ints, joined, signed
from trimtab.binary.core.image import Image, Section
from trimtab.binary.core.reading import Bytes

MACHINES = ("x86_64", "aarch64")

# How far a match can be trusted. On x86 any byte may look like an opcode.
ADDRESS, CALL, JUMP, BRANCH, GUESS = range(5)

_OTHER_PAGES = (-3, -2, -1, 0)  # ADRPs of a register, counted from the next one


class Mentions(NamedTuple):
    source: Ints  # the position of the four bytes that hold it
    target: Ints
    kind: Ints

    def where(self, chosen: Bools) -> "Mentions":
        return Mentions(*(column[chosen] for column in self))


def mentions(image: Image, sections: list[Section]) -> Mentions:
    """In `sections`, which hold instructions. A target is a position that has an address."""
    loaded = [each for each in image.sections if each.address]
    low = min((signed(each.address) for each in loaded), default=0)
    high = max((signed(each.address) + each.end - each.start for each in loaded), default=0)
    found = []
    for section in sections if image.instructions in MACHINES else ():
        for at, chunk in image.contents(section).chunks(overlap=scan.PAGE_LIFETIME):
            address = signed(section.address + at)
            if image.instructions == "aarch64":
                matches = _aarch64(chunk, address)
            else:
                matches = _x86(chunk, address, low, high, image.fixed_addresses)
            for kind, (offsets, addresses) in matches:
                near = (addresses >= low) & (addresses < high)
                target = image.space.positions(addresses[near])
                found.append((offsets[near] + (section.start + at), target, np.full(len(target), kind)))
    whole = Mentions(*(joined(each[column] for each in found) for column in range(3)))
    return whole.where(whole.target >= 0)


def _x86(chunk: Bytes, address: int, low: int, high: int, fixed: bool) -> Iterator[tuple[int, scan.Mentions]]:
    offsets, addresses = scan.rip_relative(chunk, address, low, high)
    yield ADDRESS, (offsets + 1, addresses)
    if fixed and low > 0:
        yield ADDRESS, scan.absolute(chunk, low, high)
    code, words = chunk.array()[:-4], chunk.words("<i4")
    conditional = np.flatnonzero(code[:-1] == 0x0F) + 1
    for kind, opcodes in (
        (CALL, np.flatnonzero(code == 0xE8)),
        (JUMP, np.flatnonzero(code == 0xE9)),
        (JUMP, conditional[code[conditional] & 0xF0 == 0x80]),
    ):
        yield kind, (opcodes + 1, words[opcodes + 1] + opcodes + (address + 5))
    code = chunk.array()
    short = np.flatnonzero((code[:-1] == 0xEB) | (code[:-1] & 0xF0 == 0x70))
    yield GUESS, (short + 1, code[short + 1].view(np.int8) + short + (address + 2))


def _aarch64(chunk: Bytes, address: int) -> Iterator[tuple[int, scan.Mentions]]:
    yield ADDRESS, scan.page_pairs(chunk, address)
    yield ADDRESS, scan.near_addresses(chunk, address)
    code = chunk.array("<u4")
    for kind, chosen, shift, bits in (
        (BRANCH, code & 0x7C000000 == 0x14000000, 0, 26),  # B and BL
        (BRANCH, (code & 0xFF000010 == 0x54000000) | (code & 0x7E000000 == 0x34000000), 5, 19),  # B.cond, CBZ
        (BRANCH, code & 0x7E000000 == 0x36000000, 5, 14),  # TBZ
        (ADDRESS, code & 0x3B000000 == 0x18000000, 5, 19),  # a literal's load
    ):
        at, sign = np.flatnonzero(chosen), 1 << bits - 1
        distance = ((ints(code[at]) >> shift & 2 * sign - 1) ^ sign) - sign
        yield kind, (4 * at, 4 * (at + distance) + address)
    # Across a branch, the last writer of a register in the file's order is not the last that ran.
    pages, users = np.flatnonzero(code & 0x9F000000 == 0x90000000), np.flatnonzero(scan.takes_page(code))
    keys = np.sort(ints(code[pages] & 31) << 32 | pages)
    wanted = ints(code[users] >> 5 & 31) << 32 | users
    for step in _OTHER_PAGES if len(keys) else ():
        other = keys.take(keys.searchsorted(wanted) + step, mode="clip")
        near = np.abs(other - wanted) < scan.PAGE_LIFETIME
        yield GUESS, scan.paired(code, users[near], other[near] & 0xFFFFFFFF, address)
