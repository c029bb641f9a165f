"""A profile says what a build wants. A toolchain turns it into flags."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

BASELINE = "release"
DEFAULT_PROFILES = ("lto", "size", "pgo", "bolt")

Lto = Literal["full", "thin", "off"]
Sanitizer = Literal["address", "undefined"]


@dataclass(frozen=True)
class Profile:
    name: str
    lto: Lto | None = None  # None leaves the project's own choice
    small: bool = False  # optimise for size, collect unused sections, fold identical code
    pgo: bool = False
    bolt: bool = False
    asserts: bool = False
    defines: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    configure: tuple[str, ...] = ()
    training: Path | None = None  # saved training to use in place of running the workloads
    exclude: tuple[str, ...] = ()  # source files that keep the baseline's flags
    bolt_exclude: tuple[str, ...] = ()  # functions that BOLT leaves where they are
    sanitizer: Sanitizer | None = None
    expectations: Path | None = field(default=None, compare=False)  # it changes no build

    @property
    def uses_lto(self) -> bool:
        return self.lto in ("full", "thin")

    def builds_like(self, other: "Profile") -> bool:
        return replace(self, name=other.name) == other


@dataclass(frozen=True)
class Flags:
    """What a profile adds to the project's own flags."""

    compile: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    # For a target outside the scope that links scoped objects: only what that link can't do without.
    outside_link: tuple[str, ...] = ()
    excluded_compile: tuple[str, ...] = ()  # for a file that the profile leaves out
    archiver: str | None = None
    ranlib: str | None = None
