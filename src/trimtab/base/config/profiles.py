"""The built-in profiles, and the user's own on top of them."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from msgspec.structs import asdict

from trimtab.base.config import limits
from trimtab.base.config.schema import ChoiceTable, ProfileTable
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.profile import BASELINE, KnobValue, Profile

_SMALL: dict[str, KnobValue] = {"opt": "s", "sections": True, "gc_sections": True, "icf": "safe"}

# name: (the profile that it extends, its knobs). The user's additions to one reach those that extend it.
_BUILT_IN: dict[str, tuple[str, dict[str, KnobValue]]] = {
    "lto": (BASELINE, {"lto": "full"}),
    "thinlto": (BASELINE, {"lto": "thin"}),
    "size": (BASELINE, {"lto": "full", **_SMALL}),
    "size-nolto": ("size", {"lto": "off"}),
    "pgo": (BASELINE, {"lto": "full", "pgo": True}),
    "lean": (BASELINE, {"lto": "full", "pgo": True, **_SMALL}),
    "bolt": ("pgo", {"bolt": True}),
    "asserts": (BASELINE, {}),
}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+-]{0,63}")


def resolve_profiles(tables: dict[str, ProfileTable], folder: Path) -> dict[str, Profile]:
    if BASELINE in tables:
        raise InputError(
            f"[profile.{BASELINE}] would change the baseline, which is the project's own build.",
            "Put its options in 'configure' under [project].",
        )
    profiles = {BASELINE: Profile(BASELINE)}
    names = [*_BUILT_IN, *tables]

    def resolve(name: str, chain: tuple[str, ...]) -> Profile:
        if name in profiles:
            return profiles[name]
        if name in chain:
            raise InputError(f"Profiles extend each other: {' -> '.join([*chain, name])}.", "Break the loop.")
        if len(chain) >= limits.DEPTH:
            raise InputError(f"'{chain[0]}' is over {limits.DEPTH} profiles deep.", "Extend fewer.")
        if not _NAME.fullmatch(name):
            raise InputError(f"'{name}' can't name a profile.", "Use letters, digits, '-', '+' and '_'.")
        table = tables.get(name, ProfileTable())
        if name in _BUILT_IN and table.extends:
            raise InputError(f"The built-in '{name}' can't extend a profile.", "Give yours another name.")
        parent, adds = _BUILT_IN.get(name, (table.extends or BASELINE, {}))
        if parent != BASELINE and parent not in names:
            raise InputError(f"'{name}' extends the unknown profile '{parent}'.", did_you_mean(parent, names))
        base = replace(resolve(parent, (*chain, name)), name=name).with_knobs(adds)
        base = replace(base, best_effort=("icf",)) if "icf" in adds else base
        base = replace(base, asserts=True) if name == "asserts" else base
        profiles[name] = extend_profile(base, table, folder)
        return profiles[name]

    for name in names:
        resolve(name, ())
    return profiles


def resolve_choices(tables: dict[str, ChoiceTable], folder: Path) -> dict[str, Profile]:
    for name, table in tables.items():
        if not _NAME.fullmatch(name):
            raise InputError(f"'{name}' can't name a choice.", "Use letters, digits, '-', '+' and '_'.")
        if table == ChoiceTable():
            raise InputError(
                f"[tune.choice.{name}] is empty.", "Give it defines, flags, options or a compiler."
            )
    return {
        name: extend_profile(Profile(name), ProfileTable(**asdict(table)), folder)
        for name, table in tables.items()
    }


def beyond_presets(profile: Profile) -> tuple[bool, dict[str, KnobValue]]:
    """Whether it has all of `size`'s knobs for small code, and its knobs but those, LTO, PGO and BOLT."""
    is_small = _SMALL.items() <= profile.knobs.items()
    return is_small, profile.without("lto", "pgo", "bolt", *(_SMALL if is_small else ())).knobs


def built_in_profiles() -> dict[str, Profile]:
    return resolve_profiles({}, Path())


def extend_profile(base: Profile, table: ProfileTable, folder: Path) -> Profile:
    knobs = {name: value if isinstance(value, bool) else str(value) for name, value in table.knobs.items()}
    base = replace(base, own_knobs=(*base.own_knobs, *knobs)).with_knobs(knobs)
    if table.training and not base.pgo:
        raise InputError(f"'{base.name}' has 'training', but uses no PGO.", 'Add: extends = "pgo"')
    if (table.bolt or table.bolt_exclude) and not base.bolt:
        raise InputError(f"'{base.name}' has settings for BOLT, but doesn't use it.", 'Add: extends = "bolt"')
    defines = tuple(define.removeprefix("-D") for define in table.defines)
    for define in defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\(.*\))?(=.*)?", define):
            raise InputError(f"'{define}' in '{base.name}' is not a define.", "Write NAME or NAME=VALUE.")
    extended = replace(
        base,
        defines=base.defines + defines,
        cflags=base.cflags + _words(table.cflags),
        ldflags=base.ldflags + _words(table.ldflags),
        configure=base.configure + table.configure,
        training=folder / table.training if table.training else base.training,
        exclude=base.exclude + table.exclude,
        bolt_exclude=base.bolt_exclude + table.bolt_exclude,
        compiler=table.compiler or base.compiler,
        expectations=folder / table.expectations if table.expectations else base.expectations,
    )
    return extended.with_knobs({"bolt": False}) if table.bolt is False else extended


def _words(flags: Iterable[str]) -> tuple[str, ...]:
    """An entry such as "-O2 -g" is two flags. One with a path or a value that holds spaces stays whole."""
    words: list[str] = []
    for flag in flags:
        try:
            parts = shlex.split(flag)
        except ValueError:
            parts = [flag]
        words += parts if len(parts) > 1 and all(part.startswith("-") for part in parts) else [flag]
    return tuple(filter(None, words))
