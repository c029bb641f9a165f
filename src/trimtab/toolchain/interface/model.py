"""A file's interface, and a change to it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Export(NamedTuple):
    kind: Literal["function", "variable", "thread-local variable", ""] = ""
    size: int = 0  # of a variable
    is_default: bool = True  # its version is the one that new links get
    # Whether it is an inline function or the like, of which each user has a copy. None if that can't be told.
    is_inline: bool | None = False


@dataclass(frozen=True)
class Placed:
    """A section, or a table between two symbols of a linker script."""

    address: int
    size: int
    holds: Literal["code", "constants", "variables", "zeros"]
    objects: dict[str, int]  # their sizes
    first: str | None  # the table or the entry point at its start


class Handler(NamedTuple):
    """The names of the function that an entry of a vector table points to."""

    strong: frozenset[str]
    weak: frozenset[str]


@dataclass
class Interface:
    kind: Literal["program", "library", "archive"]
    is_pe: bool = False
    exports: dict[tuple[str, str], Export] = field(default_factory=dict)  # by name and version
    versions: set[str] = field(default_factory=set)  # those that it defines
    soname: str | None = None
    libraries: list[str] = field(default_factory=list)
    imports: set[str] = field(default_factory=set)
    needed_versions: dict[tuple[str, str], list[str]] = field(
        default_factory=dict
    )  # the symbols, by library and version
    # For each constructor and destructor, the names at its address: none in a stripped file.
    constructors: list[frozenset[str]] = field(default_factory=list)
    sections: dict[str, Placed] = field(default_factory=dict)
    vectors: dict[str, dict[int, Handler]] = field(default_factory=dict)  # by section
    registries: set[str] = field(default_factory=set)  # the sections with __start_ or __stop_ symbols
    has_symbols: bool = True  # False if it was stripped by its link
    bitcode_members: int = 0


@dataclass(frozen=True)
class Difference:
    words: str  # what follows the file's name, with {} for the things
    things: tuple[str, ...]
    is_loss: bool  # or else a doubt


def loss(words: str, things: Iterable[str], *, is_sure: bool = True) -> Iterator[Difference]:
    """Nothing, if there are no things."""
    if listed := tuple(sorted(set(things))):
        yield Difference(words, listed, is_sure)


def doubt(words: str, things: Iterable[str]) -> Iterator[Difference]:
    return loss(words, things, is_sure=False)
