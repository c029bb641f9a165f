"""What a knob is. `knobs.py` lists them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from trimtab.base.model.profile import KnobValue

KnobStage = Literal["compile", "train", "link", "after link"]
Cost = Literal["libc", "cpu", "allocator", "unwind", "exports", "identity"]

COSTS: dict[Cost, str] = {
    "libc": "needs a newer C library or loader",
    "cpu": "needs a newer processor",
    "allocator": "uses another malloc, whose library must be installed and is not counted in its size",
    "unwind": "loses unwind tables, and so backtraces",
    "exports": "exports less, or can't be interposed",
    "identity": "may give two functions one address",
}

# What may be true of a build. A condition is made of these, and of `knob=value` for each knob that is set.
TRAITS = {
    *("gcc", "clang", "clang-cl", "cl", "rustc"),  # the compiler
    *("elf", "mingw", "macho", "msvc"),  # what it links
    *("bfd", "gold", "lld", "mold"),  # the linker, where that is known
    "lto",  # objects are compiled for LTO
    "fat",  # and must hold machine code as well
    "own-lto",  # the project asks for LTO itself
    "own-cpu",  # or for a processor
    "firmware",  # its linker script lays it out, and no system loads it
    "bare-metal",  # and its compiler knows no system either
    "flags-last",  # a profile's flags are added to the end of each command
    "strips",  # the project links with -s
    "moves-sources",  # it names source files by paths that differ in each build folder
    *("instrument", "use"),  # the step of PGO
    "recount",  # with "use": the build that counts again, for context-sensitive PGO
    "two-folders",  # those two steps are built in different folders
    *("judged", "adopted"),  # whether trimtab or the project itself runs the build
}


def holds(condition: str, traits: Collection[str]) -> bool:
    """Each word must hold. `a|b` holds if either does, and `!a|b` if neither does."""
    return all(
        any(each in traits for each in word.lstrip("!").split("|")) != word.startswith("!")
        for word in condition.split()
    )


@dataclass(frozen=True)
class Spelling:
    """Flags, with spaces between, for some values of a knob. {value} stands for the value."""

    values: tuple[KnobValue, ...]
    when: str
    compile: str = ""
    link: str = ""
    program_link: str = ""
    outside_link: str = ""
    bolt: str = ""


@dataclass(frozen=True)
class Conflict:
    values: tuple[KnobValue, ...]
    when: str
    reason: str


@dataclass(frozen=True)
class InRecord:
    """The command line that the compiler wrote into the binary must agree on this setting."""

    setting: str
    claims: dict[KnobValue, str]


@dataclass(frozen=True)
class InFile:
    """Each linked ELF file must show it. `check` gives None for a file that has nothing to show."""

    claim: str
    values: tuple[KnobValue, ...]
    check: Callable[[Path, str], bool | None]


@dataclass(frozen=True)
class Knob:
    """A build gets the flags of every spelling that fits it. If none fits, its tools lack that value."""

    name: str
    about: str
    values: tuple[KnobValue, ...]
    stage: KnobStage
    spellings: tuple[Spelling, ...]
    proof: InRecord | InFile | None = None  # besides the commands, which must hold every flag
    conflicts: tuple[Conflict, ...] = ()
    costs: dict[KnobValue, Cost] = field(default_factory=dict)
    installs: dict[KnobValue, str] = field(default_factory=dict)  # what to do where a value doesn't work
    listed_with: dict[str, KnobValue] = field(default_factory=dict)  # the knobs without which it does nothing
    default: KnobValue | None = None  # of a BOLT option, under BOLT
    changes_counts: bool = False  # PGO's counts fit only builds that agree on it


def spelled(value: KnobValue) -> str:
    """As in trimtab.toml."""
    return str(value).lower() if isinstance(value, bool) else f'"{value}"'
