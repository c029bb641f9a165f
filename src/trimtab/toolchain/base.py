"""What a compiler family must supply."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.profile import Flags, Profile, Sanitizer
from trimtab.toolchain.compiler import Compiler, Style
from trimtab.toolchain.programs import first_found

Linker = Literal["lld", "gold", "bfd"] | None  # None: the one that the project uses anyway


@dataclass(frozen=True)
class BaselineFacts:
    """What the project's own build does that a profile's flags must allow for."""

    linker: str | None = None
    strips: bool = False
    macros: frozenset[str] = frozenset()
    needs_fat_objects: bool = False  # with machine code beside their LTO form
    moves_sources: bool = False  # its commands name source files by paths that differ in each build


@dataclass(frozen=True)
class Instrument:
    build: Path
    raw: Path  # the folder that training runs write their counts to
    flush_object: Path


@dataclass(frozen=True)
class UseCounts:
    build: Path
    counts: Path  # a folder from `Toolchain.merge_counts`


PgoStage = Instrument | UseCounts | None


@dataclass(frozen=True)
class TrainingCoverage:
    functions: int
    reached: int


@dataclass(frozen=True)
class CompilerTool:
    name: str
    enables: str
    path: Path | None
    package: str


@dataclass(frozen=True)
class ProbeRecipe:
    """A tiny program that exits 0, and how to build it in its folder."""

    sources: dict[str, str]
    commands: list[list[str]]
    program: str


def symbol_flags(style: Style, debug_info: bool) -> Flags:
    """All that is added to the baseline. None of it changes the code."""
    if style == "rust":
        return Flags(compile=("-Cstrip=none", *(["-Cdebuginfo=1"] if debug_info else [])))
    # Microsoft's debug information needs /DEBUG, which turns off the linker's own optimisations.
    flags = ("-g",) if debug_info and style != "msvc" else ()
    return Flags(compile=flags, link=("-Wl,--build-id",) if style == "elf" else (), excluded_compile=flags)


def path_flags(style: Style, source: Path, build: Path) -> Flags:
    """Keeps the two folders out of __FILE__ and debug information. The later one wins where they nest."""
    option = {"rust": "--remap-path-prefix", "msvc": "/clang:-ffile-prefix-map"}.get(
        style, "-ffile-prefix-map"
    )
    flags = (f"{option}={source}=.", f"{option}={build}=./build")
    return Flags(compile=flags, link=() if style in ("rust", "msvc") else flags, excluded_compile=flags)


class Toolchain(ABC):
    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler

    @abstractmethod
    def tools(self) -> dict[str, CompilerTool]:
        """The tools of this compiler's own version, by role: `ar`, `ranlib`, `counts`, `linker`."""

    @abstractmethod
    def linkers(self, profile: Profile, facts: BaselineFacts) -> Sequence[Linker]:
        """The linkers to try for a profile, best first."""

    @abstractmethod
    def flags(
        self, profile: Profile, facts: BaselineFacts, linker: Linker, stage: PgoStage = None
    ) -> Flags: ...

    @abstractmethod
    def probe_recipe(self, flags: Flags, linker: str | None) -> ProbeRecipe: ...

    def compile_flush_object(self, output: Path) -> None:  # noqa: B027
        """Makes `Instrument.flush_object`, if the flags name it."""

    def misses_folding(self, flags: Flags) -> bool:
        """Whether a size build would be smaller with a linker that isn't installed."""
        return False

    def library_folders(self) -> list[Path]:
        """Where its programs' runtime libraries are, if the system doesn't look there."""
        return []

    def sanitizer_runtime(self, sanitizer: Sanitizer) -> Path | None:
        return None

    def symbolizer(self) -> Path | None:
        """What a sanitizer needs to name functions, where it can't by itself."""
        return None

    @abstractmethod
    def install_hint(self, profile: Profile) -> str: ...

    @abstractmethod
    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        """Turns what training wrote into the empty folder `counts`, for `UseCounts`."""

    @abstractmethod
    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        """The code that got no counts, as `file:function` or `file:*`. True where it has changed since
        training, and False where training never knew it."""

    @property
    def records_switches(self) -> bool:
        """Whether its flags have it write each command line into the binary."""
        return False

    def shows_lto(self, recorded: str) -> bool:
        """Whether a command line recorded in a binary is one of link-time optimised code."""
        return False

    def archiver(self) -> str:
        """For plain objects of its platform."""
        return "ar"

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        """`strip` and `objcopy`."""
        return first_found(["strip", "llvm-strip"]), first_found(["objcopy", "llvm-objcopy"])

    def require(self, role: str) -> Path:
        tool = self.tools()[role]
        if not tool.path:
            raise ToolMissingError(
                f"{tool.name} for {self.compiler.title} was not found.",
                f"Install it: apt install {tool.package}",
            )
        return tool.path


def combine(*parts: Flags) -> Flags:
    return Flags(
        compile=tuple(flag for part in parts for flag in part.compile),
        link=tuple(flag for part in parts for flag in part.link),
        outside_link=tuple(flag for part in parts for flag in part.outside_link),
        excluded_compile=tuple(flag for part in parts for flag in part.excluded_compile),
        archiver=next((part.archiver for part in parts if part.archiver), None),
        ranlib=next((part.ranlib for part in parts if part.ranlib), None),
    )
