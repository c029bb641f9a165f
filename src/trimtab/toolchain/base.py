"""What a compiler family must supply."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.profile import Flags, Profile, Sanitizer
from trimtab.toolchain.compiler import Compiler, Style
from trimtab.toolchain.programs import first_found
from trimtab.toolchain.recipe import BaselineFacts, Recipe, resolve

PROFDATA = "merged.profdata"


@dataclass(frozen=True)
class PgoStep:
    name: Literal["instrument", "recount", "use"]
    build: Path
    counts: Path  # the folder that training runs write to, or one from `Toolchain.merge_counts`
    earlier: Path | None = None  # the merged counts that a recount is built with

    @property
    def flush_object(self) -> Path:
        return self.counts.with_name("flush.o")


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
class ProbeProgram:
    """A tiny program that exits 0, and how to build it in its folder."""

    sources: dict[str, str]
    commands: list[list[str]]
    program: str


def symbol_flags(style: Style, debug_info: bool) -> Flags:
    """All that is added to the baseline. None of it changes a byte that is loaded."""
    if style == "rust":
        return Flags(compile=("-Cstrip=none", *(["-Cdebuginfo=1"] if debug_info else [])))
    # Microsoft's debug information needs /DEBUG, which turns off the linker's own optimisations.
    flags = ("-g",) if debug_info and style != "msvc" else ()
    return Flags(compile=flags, excluded_compile=flags)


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

    def recipe(self, profile: Profile, facts: BaselineFacts, pgo: PgoStep | None = None) -> Recipe:
        """For a build that trimtab runs. `profile` has its linker chosen."""
        traits = [
            "judged",
            "two-folders",
            *([pgo.name] if pgo else []),
            *(["use"] if pgo and pgo.earlier else []),
        ]
        recipe = resolve(profile, self.compiler.dialect, facts, traits, self.pgo_paths(pgo) if pgo else None)
        return replace(recipe, flags=recipe.flags + self.tool_flags(profile))

    def pgo_paths(self, pgo: PgoStep) -> dict[str, Path]:
        paths = {"build": pgo.build, "raw": pgo.counts, "counts": pgo.counts, "flush": pgo.flush_object}
        return paths | {"profdata": (pgo.earlier or pgo.counts) / PROFDATA}

    def tool_flags(self, profile: Profile) -> Flags:
        """What depends on the tools that are installed: the archiver for LTO, and a sanitizer's runtime."""
        return Flags()

    @abstractmethod
    def probe_program(self, flags: Flags, linker: str | None) -> ProbeProgram: ...

    def compile_flush_object(self, pgo: PgoStep) -> None:  # noqa: B027
        """Makes `PgoStep.flush_object`, if the flags name it."""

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
        """Turns what training wrote into the empty folder `counts`."""

    def merge_recounts(self, step: PgoStep, counts: Path, log: Path) -> TrainingCoverage:
        """`counts` gets those of both trainings. The coverage is that of the second."""
        raise NotImplementedError

    @abstractmethod
    def function_counts(self, counts: Path, listing: Path) -> Counter[tuple[str, str]]:
        """The sum of each function's merged counts, by its name and what tells it from its namesakes."""

    @abstractmethod
    def count_functions(self, objects: Mapping[Path, str], linked: Sequence[Path], listing: Path) -> int:
        """Those that an instrumented build has counters for, as far as its files show.

        `objects` gives each one's source, and `listing` is a file that it may write.
        """

    @abstractmethod
    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        """The code that got no counts, as `file:function` or `file:*`. True where it has changed since
        training, and False where training never knew it."""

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
