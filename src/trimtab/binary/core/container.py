"""What the reader of an archive says of it."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.binary.core.arrays import Ints
from trimtab.binary.core.image import Region
from trimtab.binary.core.reading import Bytes


class Unpacked(NamedTuple):
    data: Bytes
    marks: tuple[Ints, Ints] | None = None  # offsets in the data, and where each is in the packed bytes


class Member(NamedTuple):
    name: str
    start: int  # of its bytes in the archive
    end: int
    size: int  # unpacked
    head: Callable[[], bytes]  # enough to tell its format by
    unpack: Callable[[], Unpacked]
    path: str | None = None  # where it is a file of its own

    @classmethod
    def stored(cls, name: str, archive: Bytes, start: int, size: int) -> "Member":
        data = archive.part(start, size, f"the member {name[:80]}")
        return cls(name, start, start + size, size, lambda: data.read(0, HEAD_BYTES), lambda: Unpacked(data))


class Container(NamedTuple):
    members: list[Member]
    tables: list[Region]
    rest: str  # the name of all other bytes
    packed: bool = False  # its members take other room than they would on their own


HEAD_BYTES = 4096
