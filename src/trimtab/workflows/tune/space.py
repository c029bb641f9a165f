"""What the search may try. Each list has the changes that have paid most often first."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from trimtab.base.model.profile import KnobValue, Profile
from trimtab.base.model.tuning import Goal
from trimtab.toolchain.knob import Cost, holds, spelled
from trimtab.toolchain.knobs import KNOBS

# Values of knobs, and of the user's choices, whose names are those of their tables and so hold a dot.
Combination = frozenset[tuple[str, KnobValue]]

AS_IT_IS: Combination = frozenset()
BUILT_IN_STARTS: dict[Goal, tuple[str, ...]] = {
    "size": ("size", "lean", "pgo", "lto"),
    "speed": ("pgo", "lto", "lean", "size"),
}
# These change no instruction, so only their bytes are weighed.
SAME_CODE = {"linker", "gc_sections", "sections", "icf", "merge_strings", "relr", "as_needed"}


@dataclass(frozen=True)
class Move:
    """`when` is a condition as in `knob.holds`, on the project's traits and the knobs that are set."""

    knobs: Mapping[str, KnobValue | None]  # None leaves a knob to the project
    when: str = ""

    @property
    def costs(self) -> set[Cost]:
        return costs_of({name: value for name, value in self.knobs.items() if value is not None})

    def fits(self, base: Combination, traits: Collection[str]) -> bool:
        return holds(self.when, {*traits, *(f"{name}={str(value).lower()}" for name, value in base)})


TIGHTER_LINKS = (
    Move({"gc_sections": True}, "!rustc"),
    Move({"icf": "safe"}, "!icf=all"),
    Move({"relr": True}, "!firmware"),
    Move({"relr": True, "icf": None}, "gcc !relr=true|firmware"),  # gold, which folds GCC's code, can't pack
    Move({"merge_strings": True}),
    Move({"icf": "all"}),
    Move({"as_needed": True}, "!rustc|firmware"),
)
_LINKERS = tuple(Move({"linker": each}, f"!links-with={each}|firmware") for each in ("lld", "mold", "gold"))
_SMALLER_UNDER_PGO = (Move({"pgo_cold": "minsize"}), Move({"pgo_hot": "95"}, "!pgo_hot=90"))
_BOLT = {"bolt": True, "bolt_old_text": True}

LINK_MOVES: dict[Goal, tuple[Move, ...]] = {
    "size": (Move({"exports": "own"}, "!firmware"), Move({"symbolic": True}, "shared")),
    "speed": (
        Move({"allocator": "mimalloc"}, "program"),
        Move({"allocator": "jemalloc"}, "program"),
        Move({"exports": "own"}, "lto=full"),
        Move({"symbolic": True}, "shared"),
    ),
}
COMPILE_MOVES: dict[Goal, tuple[Move, ...]] = {
    "size": (
        Move({"opt": "s"}, "!opt=z"),
        Move({"opt": "z"}),
        Move({"lto": "full"}),
        Move({"unwind_tables": False}),
        Move({"visibility": "hidden"}),
        *_SMALLER_UNDER_PGO,
        Move({"opt": "2"}, "!opt=s|opt=z"),
        Move({"inlining": "less"}),
        Move({"unroll": False}, "!opt=s|opt=z"),
        Move({"whole_program_vtables": True}, "c++"),
        Move({"plt": False}, "!firmware"),
        Move({"vectorize": False}, "!opt=z"),
        Move({"pgo": True}, "trains"),
        Move({"pgo_hot": "90"}, "pgo_hot=95"),
        Move({"interposition": False}, "shared"),
        Move({"outline": True}),
        Move({"codegen_units": "1"}, "!lto=full|opt=s|opt=z"),
    ),
    "speed": (
        Move({"pgo": True}, "trains"),
        Move({"lto": "full"}),
        Move({"pgo_hot": "100"}, "gcc"),
        Move({"lto": None}, "gcc pgo=true"),
        Move({"pgo_cold": "minsize"}),
        Move({"interposition": False}, "shared"),
        Move({"opt": "3"}, "!own-O3"),
        Move({"cpu": "x86-64-v3"}),
        Move({"inlining": "more"}),
        Move({"pgo_partial": True}),
        Move({"visibility": "hidden"}),
        Move({"whole_program_vtables": True}, "c++"),
        Move({"pgo_hot": "95"}, "!pgo_hot=90|pgo_hot=100"),
        Move({"opt": "2"}, "own-O3"),
        Move({"plt": False}, "!firmware"),
        Move({"unwind_tables": False}),
        Move({"codegen_units": "1"}, "!lto=full"),
    ),
}
# Any later build would have to train twice or go through BOLT too, or through another linker's faults.
LAST_MOVES: dict[Goal, tuple[Move, ...]] = {
    "size": _LINKERS,
    "speed": (
        Move({"pgo_context": True}),
        Move(_BOLT, "trains"),
        Move(_BOLT | {"bolt_split": False}, "trains"),
        Move({"bolt": True}, "trains"),
        Move({"bolt_fold": True}),
    ),
}
# For a start that is fast and too large.
SHRINKING_MOVES = (
    *_SMALLER_UNDER_PGO,
    Move({"unwind_tables": False}),
    Move({"opt": "2"}, "own-O3"),
    Move({"pgo_hot": "90"}, "pgo_hot=95"),
    Move({"unroll": False}),
    Move({"inlining": "less"}),
    Move({"lto": None}),
)


def moves_for(goal: Goal) -> tuple[Move, ...]:
    return (*TIGHTER_LINKS, *LINK_MOVES[goal], *COMPILE_MOVES[goal], *LAST_MOVES[goal])


def costs_of(knobs: Mapping[str, KnobValue]) -> set[Cost]:
    return {cost for name, value in knobs.items() if name in KNOBS and (cost := KNOBS[name].costs.get(value))}


def changed(base: Combination, knobs: Mapping[str, KnobValue | None]) -> Combination:
    """PGO and BOLT take their own options with them when they go."""
    gone = {name for name, value in knobs.items() if value is None}
    return frozenset(
        (name, value)
        for name, value in {**dict(base), **knobs}.items()
        if value is not None and name.split("_")[0] not in gone & {"pgo", "bolt"}
    )


def knobs_of(combination: Combination) -> dict[str, KnobValue]:
    found = dict(combination)
    return {name: found[name] for name in KNOBS if name in found}


def choices_of(combination: Combination) -> list[str]:
    return sorted(name for name, _ in combination if name not in KNOBS)


def main_choices(combination: Combination) -> Combination:
    """The settings that decide what is left for a linker to drop, fold or merge."""
    return frozenset(
        each for each in combination if each[0] in ("lto", "opt", "visibility") or each[0] not in KNOBS
    )


def has_same_code(one: Combination, other: Combination) -> bool:
    return {name for name, _ in one ^ other} <= SAME_CODE


def trains(combination: Combination) -> bool:
    return not combination.isdisjoint([("pgo", True), ("bolt", True)])


def differences(before: Combination, after: Combination) -> list[str]:
    """`sections` comes and goes unnamed: gc_sections brings it along where it matters."""
    names = sorted({name for name, _ in before ^ after})
    return [name for name in names if name != "sections"] or names


def describe_change(before: Combination, after: Combination) -> str:
    values = dict(after)
    return ", ".join(
        f"no {name}" if name not in values else f"{name} = {spelled(values[name])}" if name in KNOBS else name
        for name in differences(before, after)
    )


def as_profile(name: str, combination: Combination, choices: Mapping[str, Profile]) -> Profile:
    """The user's choices add up, in the config's order. Of their compilers, the last counts."""
    taken, knobs = (
        [each for key, each in choices.items() if (key, True) in combination],
        knobs_of(combination),
    )
    return Profile(
        name,
        knobs,
        own_knobs=tuple(knobs),
        defines=tuple(word for each in taken for word in each.defines),
        cflags=tuple(word for each in taken for word in each.cflags),
        ldflags=tuple(word for each in taken for word in each.ldflags),
        configure=tuple(word for each in taken for word in each.configure),
        exclude=tuple(word for each in taken for word in each.exclude),
        compiler=next((each.compiler for each in reversed(taken) if each.compiler), None),
    )
