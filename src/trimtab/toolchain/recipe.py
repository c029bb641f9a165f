"""Resolves a profile for one kind of compiler. The build, its proof and adopt's files all read the result."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trimtab.base.errors import InputError, ToolMissingError, did_you_mean
from trimtab.base.model.profile import Flags, KnobValue, Profile
from trimtab.toolchain.knob import COSTS, Cost, Knob, Spelling, holds, spelled
from trimtab.toolchain.knobs import KNOBS

_ASSERTS = (
    Spelling((), "gcc|clang|clang-cl", "-UNDEBUG"),
    Spelling((), "gcc|clang", "-D_GLIBCXX_ASSERTIONS"),
    Spelling((), "rustc", "-Cdebug-assertions=true -Coverflow-checks=true"),
)
# The binary's own evidence of its flags, which stripping removes.
_RECORD = Spelling((), "gcc|clang elf judged", "-frecord-gcc-switches")


class Dialect(NamedTuple):
    """A kind of compiler, in the words of `knob.TRAITS`."""

    compiler: str
    links: str


@dataclass(frozen=True)
class BaselineFacts:
    """What the project's own build does that a profile's flags must allow for."""

    linker: str | None = None
    macros: frozenset[str] = frozenset()
    traits: frozenset[str] = frozenset()
    probe_flags: tuple[Flags, ...] = ()  # what a small program needs on bare metal, best first


@dataclass(frozen=True)
class Recipe:
    knobs: dict[str, KnobValue] = field(default_factory=dict)
    flags: Flags = field(default_factory=Flags)
    bolt: tuple[str, ...] = ()
    proved: Flags = field(default_factory=Flags)  # all but those that serve only trimtab's own records
    dropped: tuple[str, ...] = ()  # the best-effort knobs that these tools lack

    @property
    def costs(self) -> dict[str, Cost]:
        """By knob."""
        found = {name: KNOBS[name].costs.get(value) for name, value in self.knobs.items()}
        return {name: cost for name, cost in found.items() if cost}

    @property
    def cost_sentences(self) -> list[str]:
        return [f"With {name}, it {COSTS[cost]}." for name, cost in self.costs.items()]


def check_knobs(profile: Profile) -> None:
    for name, value in profile.knobs.items():
        if name not in KNOBS:
            raise InputError(f"'{profile.name}' sets the unknown knob '{name}'.", did_you_mean(name, KNOBS))
        if value not in KNOBS[name].values:
            choices = {spelled(each).strip('"'): spelled(each) for each in KNOBS[name].values}
            near = did_you_mean(str(value).lower().removeprefix("-o"), choices)
            hint = f"Write {name} = {' or '.join(choices.values())}."
            raise InputError(
                f"The knob '{name}' of '{profile.name}' can't be {spelled(value)}.",
                f"{near} {hint}" if near.endswith("?") else hint,
            )


def with_linkers(profile: Profile, dialect: Dialect, facts: BaselineFacts) -> list[Profile]:
    """The profile with each linker that is worth a try, best first. Raises ToolMissingError if none fits."""

    def fitting(linkers: Iterable[str | None]) -> Iterator[Profile]:
        for linker in linkers:
            variant = profile.with_knobs({"linker": linker}) if linker else profile
            try:
                resolve(variant, dialect, facts, ["use"])
            except ToolMissingError as error:
                problems.append(error)
            else:
                yield variant

    problems: list[ToolMissingError] = []
    is_open = "linker" not in profile.knobs
    found = list(fitting(_usual_linkers(profile, dialect, facts) if is_open else [None]))
    others = ["lld", "gold", "mold", "bfd"] if is_open and "firmware" not in facts.traits else []
    if not (found := found or list(fitting(others))):
        raise problems[0]
    return found


def _usual_linkers(profile: Profile, dialect: Dialect, facts: BaselineFacts) -> list[str | None]:
    """None stands for the project's own."""
    if "firmware" in facts.traits:  # each linker reads a script in its own way
        return [None, "lld"] if dialect.compiler == "clang" and profile.uses_lto else [None]
    folds = profile.knobs.get("icf", "off") != "off"
    if dialect.compiler == "clang":
        return ["lld", "gold", "mold", None] if folds else ["lld", None] if profile.uses_lto else [None]
    if dialect.compiler == "gcc":
        usual = "bfd" if profile.uses_lto and facts.linker == "lld" else None
        folding = ["mold", "gold"] if facts.linker == "mold" else ["gold", "mold"]
        return [*folding, usual] if folds else [usual]
    return [None]


def resolve(
    profile: Profile,
    dialect: Dialect,
    facts: BaselineFacts,
    traits: Collection[str] = (),
    paths: Mapping[str, object] | None = None,
) -> Recipe:
    """`paths` fills in the names in braces. Raises ToolMissingError for a knob that can't be spelled."""
    defaults = {
        name: each.default for name, each in KNOBS.items() if profile.bolt and each.default is not None
    }
    wanted = {name: value for name in KNOBS if (value := (defaults | profile.knobs).get(name)) is not None}
    chosen = wanted.get("linker")
    known = {*dialect, *facts.traits, *traits, *(["lto"] if profile.uses_lto else [])}
    known |= {f"{name}={str(value).lower()}" for name, value in wanted.items()}
    taken: list[tuple[Spelling, KnobValue]] = []
    dropped = []
    for name, value in wanted.items():
        # Clang's firmware keeps its own lld, which folds code. Adopt's GCC would not have that linker.
        needs_choice = name in profile.best_effort and not holds("firmware clang elf", known)
        linker = chosen if needs_choice else chosen or facts.linker
        try:
            taken += [(each, value) for each in _spellings(KNOBS[name], value, {*known, str(linker)})]
        except ToolMissingError:
            if name not in profile.best_effort:
                raise
            dropped.append(name)
    taken += [(each, "") for each in _ASSERTS if profile.asserts and holds(each.when, known)]
    own = _own_flags(profile, dialect, facts)
    # A profile that only links must leave the baseline's compile commands alone, to share its objects.
    if holds(_RECORD.when, known) and (
        own.compile or profile.sanitizer or any(each.compile for each, _ in taken)
    ):
        taken.insert(0, (_RECORD, ""))

    def words(step: str, *, judged: bool = True) -> tuple[str, ...]:
        found: list[str] = []
        for spelling, value in (each for each in taken if judged or "judged" not in each[0].when):
            group = [
                _filled(each, {**(paths or {}), "value": value}) for each in getattr(spelling, step).split()
            ]
            found += [] if set(group) <= set(found) else group  # two knobs may ask for the same
        return _as_given(found, dialect, is_link="link" in step)

    def flags(judged: bool) -> Flags:
        steps = (words(step, judged=judged) for step in ("compile", "link", "program_link", "outside_link"))
        return Flags(next(steps), next(steps), next(steps), next(steps)) + own

    knobs = {name: value for name, value in wanted.items() if name not in dropped}
    return Recipe(knobs, flags(True), words("bolt"), flags(False), tuple(dropped))


def training_profile(profile: Profile) -> Profile:
    """Only what shapes the counted code. All profiles that agree on that share one training."""
    plain = profile.without(*(name for name in profile.knobs if not KNOBS[name].changes_counts))
    return replace(plain, ldflags=(), bolt_exclude=())


def recounted_profile(profile: Profile) -> Profile:
    """Context-sensitive counts fit only the same inlining, which also follows what a link exports."""
    late = (name for name in profile.knobs if KNOBS[name].stage in ("link", "after link"))
    plain = profile.without(*(name for name in late if "exports" not in KNOBS[name].costs.values()))
    return replace(plain, bolt_exclude=())


def _spellings(knob: Knob, value: KnobValue, traits: Collection[str]) -> list[Spelling]:
    conflict = next(
        (each for each in knob.conflicts if value in each.values and holds(each.when, traits)), None
    )
    found = [each for each in knob.spellings if value in each.values and holds(each.when, traits)]
    if conflict or not found:
        reason = conflict.reason if conflict else "This compiler or linker has no flag for it."
        raise ToolMissingError(f"{knob.name} = {spelled(value)} can't be had. {reason}")
    return found


def _filled(word: str, values: Mapping[str, object]) -> str:
    start, brace, rest = word.partition("{")
    name, _, end = rest.partition("}")
    return f"{start}{values[name]}{end}" if brace and name in values else word


def _as_given(words: list[str], dialect: Dialect, *, is_link: bool) -> tuple[str, ...]:
    """rustc hands flags on to its linker, and Microsoft's linker takes its /OPT choices as one list."""
    if dialect.compiler == "rustc" and is_link:
        return tuple(each if each.startswith("-C") else f"-Clink-arg={each}" for each in words)
    choices = [each.removeprefix("/OPT:") for each in words if each.startswith("/OPT:")]
    others = [each for each in words if not each.startswith("/OPT:")]
    return (*others, f"/OPT:{','.join(choices)}") if choices else tuple(others)


def _own_flags(profile: Profile, dialect: Dialect, facts: BaselineFacts) -> Flags:
    """The user's. For rustc a define is a cfg, and `cflags` are its own."""
    if dialect.compiler == "rustc":
        pairs = (define.partition("=") for define in profile.defines)
        cfgs = [f'--cfg={key}="{text.strip(chr(34))}"' if text else f"--cfg={key}" for key, _, text in pairs]
        return Flags((*cfgs, *profile.cflags), tuple(f"-Clink-arg={each}" for each in profile.ldflags))
    macros = []
    for name, define in {each.split("=")[0].split("(")[0]: each for each in profile.defines}.items():
        macros += [f"-U{name}"] * (
            name in facts.macros
        )  # redefining is a warning, and so fatal under -Werror
        macros.append(f"-D{define}")
    return Flags((*macros, *profile.cflags), profile.ldflags)
