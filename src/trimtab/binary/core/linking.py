"""What a format's reader says of how one linked file hangs together. The reference graph needs no more."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trimtab.base.model.why import RootKind
from trimtab.binary.core.arrays import EMPTY, Bools, Ints
from trimtab.binary.core.layers import NO_SPANS, Spans


class Relocated(NamedTuple):
    """The references that the linker resolved, where it was told to keep their relocations."""

    source: Ints
    target: Ints
    by_name: Bools  # it names its target. Any other gives an offset into a section, which may lie beside it
    in_table: Bools  # the source holds a distance from the start of its table, and the target is unknown


class Linking(NamedTuple):
    roots: Mapping[RootKind, Spans]
    slots: Spans = NO_SPANS  # tables such as the GOT and the PLT. The value is the size of an entry
    exception_tables: Spans = NO_SPANS  # the value is the position of each one's function
    relocated: Relocated | None = None
    relative_pointers: Ints = EMPTY  # the positions that the loader only adds the load address to
    relocation_bytes: int = 0  # what each of those takes, or 0 if they are packed
    unseen: Sequence[str] = ()  # why much that is in use may seem unreachable
    advice: str = ""  # how to have the relocations kept
