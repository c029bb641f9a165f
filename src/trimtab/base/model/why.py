"""What `why` gives. Plain dataclasses, as for `size`."""

from dataclasses import dataclass
from typing import Literal

from trimtab.base.model import FORMAT

RootKind = Literal["entry point", "export", "constructor", "kept section"]
LEAST_GROWTH = 64  # bytes; a diff names no new reference for fewer


@dataclass
class Held:
    name: str
    bytes: int


@dataclass(kw_only=True)
class WhyReport:
    format: int = FORMAT
    file: str
    name: str
    kind: Literal["symbol", "source file", "archive member"]
    inferred: bool  # its references were read from the code, and not from relocations
    reachable: bool | None  # None if no chain was found, and one may be unseen
    paths: list[list[str]]
    roots: list[RootKind]  # what each path starts at
    linked_by: list[str]  # where it is unreachable, the chain that links its whole object
    referrers: int  # the reachable symbols outside it that refer to it
    bytes: int
    retained_bytes: int
    retained_zero_bytes: int
    retained: list[Held]  # the largest of what would go
    unreachable_bytes: int | None  # of the whole file. None where the graph can't tell
    unreachable: list[Held]
    unseen: list[str]  # the kinds of reference that the graph can't see
    notes: list[str]
    warnings: list[str]


@dataclass
class NewReference:
    """A symbol that the base had refers to one that it lacked."""

    referrer: str  # or the kind of root, in square brackets
    target: str
    bytes: int  # of the new symbols that it brings
    path: list[str]  # from the referrer to the largest of those


@dataclass
class Retention:
    """For the size page: each reachable symbol, with the one before it on a shortest chain."""

    names: list[str]
    before: list[int]  # a place in `names`, or -1 for a root
    retained: list[int]
    roots: dict[int, RootKind]
    rows: dict[
        str, tuple[int, int]
    ]  # by a row's name: its symbol that retains most or -1, and its count of them
    inferred: bool
    knows_unreachable: bool
