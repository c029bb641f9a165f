"""A profile says what a build wants. `toolchain/recipe.py` turns it into flags."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

BASELINE = "release"
DEFAULT_PROFILES = ("lto", "size", "pgo", "bolt")

KnobValue = str | bool
Sanitizer = Literal["address", "undefined"]


@dataclass(frozen=True)
class Profile:
    name: str
    knobs: dict[str, KnobValue] = field(default_factory=dict)  # one that is left out is the project's choice
    own_knobs: tuple[str, ...] = field(default=(), compare=False)  # those that the user set
    best_effort: tuple[str, ...] = ()  # knobs of a built-in profile that give way where the tools lack them
    asserts: bool = False
    defines: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    configure: tuple[str, ...] = ()
    training: Path | None = None  # saved training to use in place of running the workloads
    exclude: tuple[str, ...] = ()  # source files that keep the baseline's flags
    bolt_exclude: tuple[str, ...] = ()  # functions that BOLT leaves where they are
    sanitizer: Sanitizer | None = None
    compiler: str | None = None  # in place of the baseline's, as the config spells it
    expectations: Path | None = field(default=None, compare=False)  # it changes no build

    @property
    def uses_lto(self) -> bool:
        return self.knobs.get("lto") in ("full", "thin")

    @property
    def pgo(self) -> bool:
        return bool(self.knobs.get("pgo"))

    @property
    def recounts(self) -> bool:
        return bool(self.knobs.get("pgo_context"))

    @property
    def bolt(self) -> bool:
        return bool(self.knobs.get("bolt"))

    @property
    def trains(self) -> bool:
        return self.pgo or self.bolt

    @property
    def small(self) -> bool:
        return self.knobs.get("opt") in ("s", "z")

    @property
    def settings(self) -> list[str]:
        """Its own macros and options, any of which may turn a feature off."""
        flags = " ".join(self.cflags)
        return [*self.defines, *re.findall(r"(?:^| )(-[DU] ?\S+|--cfg[ =]\S+)", flags), *self.configure]

    @property
    def sets_macros(self) -> bool:
        return bool(self.defines or self.asserts or Flags(self.cflags).macros)

    def with_knobs(self, knobs: dict[str, KnobValue]) -> "Profile":
        """No project trains by itself, so to turn PGO or BOLT off is to leave it out, with its settings."""
        profile = replace(self.without(*knobs), knobs=self.knobs | knobs)
        off = [stage for stage in ("pgo", "bolt") if knobs.get(stage) is False]
        profile = profile.without(*(name for name in profile.knobs if name.split("_")[0] in off))
        return replace(
            profile,
            training=None if "pgo" in off else self.training,
            bolt_exclude=() if "bolt" in off else self.bolt_exclude,
        )

    def without(self, *names: str) -> "Profile":
        knobs = {name: value for name, value in self.knobs.items() if name not in names}
        return replace(
            self, knobs=knobs, best_effort=tuple(each for each in self.best_effort if each in knobs)
        )

    def builds_like(self, other: "Profile") -> bool:
        return replace(self, name=other.name) == other


@dataclass(frozen=True)
class Flags:
    """What a profile adds to the project's own flags."""

    compile: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    program_link: tuple[str, ...] = ()  # further flags for a program in scope, and not for a library
    # For a target outside the scope that links scoped objects: only what that link can't do without.
    outside_link: tuple[str, ...] = ()
    excluded_compile: tuple[str, ...] = ()  # for a file that the profile leaves out
    archiver: str | None = None
    ranlib: str | None = None

    @property
    def macros(self) -> tuple[str, ...]:
        """The compile flags that change what a header says, for a file outside the scope that includes it."""
        found, words = list[str](), iter(self.compile)
        for word in words:
            if word in ("-include", "-imacros"):
                found += [word, next(words, "")]
            elif word.startswith(("-D", "-U", "/D", "/U")):
                text = word[2:] or next(words, "")
                # The file may have its own value, and redefining is fatal under -Werror.
                found += [f"-U{re.split('[=(]', text)[0]}", *[f"-D{text}"] * (word[1] == "D")]
        allowed = (word for word in self.compile if word.startswith("-Wno-") and "profile" not in word)
        return (*found, *allowed) if found else ()  # a macro may bring out a warning there too

    def __add__(self, other: "Flags") -> "Flags":
        return Flags(
            self.compile + other.compile,
            self.link + other.link,
            self.program_link + other.program_link,
            self.outside_link + other.outside_link,
            self.excluded_compile + other.excluded_compile,
            self.archiver or other.archiver,
            self.ranlib or other.ranlib,
        )
