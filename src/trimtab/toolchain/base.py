"""What a compiler family must supply, and the flags that GCC and Clang spell alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trimtab.errors import BuildError, ToolMissingError
from trimtab.model.profile import Flags, Profile, Sanitizer
from trimtab.process.run import Environment, run
from trimtab.toolchain.compiler import TOOL_TIMEOUT, Compiler, first_found

Linker = Literal["lld", "gold", "bfd"] | None  # None: the one that the project uses anyway

RECORD_SWITCHES = "-frecord-gcc-switches"  # the binary's own evidence; stripping removes it
FOLD_CODE = "-Wl,--icf=safe"  # 'all' would give distinct functions one address
# Removed from an instrumented program's environment, since they would send its counts somewhere else.
COUNT_REDIRECTS: Environment = dict.fromkeys(["LLVM_PROFILE_FILE", "GCOV_PREFIX", "GCOV_PREFIX_STRIP"])

_FLUSH_SOURCE = Path(__file__).with_name("flush_on_exit.c")


@dataclass(frozen=True)
class Habits:
    """What the project's own build does that a profile's flags must allow for."""

    linker: str | None = None
    strips: bool = False
    macros: frozenset[str] = frozenset()
    ships_archives: bool = False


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
class Coverage:
    functions: int
    reached: int


@dataclass(frozen=True)
class Companion:
    name: str
    enables: str
    path: Path | None
    package: str


def symbol_flags(debug_info: bool) -> Flags:
    """All that is added to the baseline. Neither flag changes the code."""
    flags = ("-g",) if debug_info else ()
    return Flags(compile=flags, link=("-Wl,--build-id",), excluded_compile=flags)


def path_flags(source: Path, build: Path) -> Flags:
    """Keeps the two folders out of __FILE__ and debug information. The later one wins where they nest."""
    flags = (f"-ffile-prefix-map={source}=.", f"-ffile-prefix-map={build}=./build")
    return Flags(compile=flags, link=flags, excluded_compile=flags)


class Toolchain(ABC):
    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler

    @abstractmethod
    def companions(self) -> dict[str, Companion]:
        """The tools of this compiler's own version, by role: `ar`, `ranlib`, `counts`, `linker`."""

    @abstractmethod
    def linkers(self, profile: Profile, habits: Habits) -> Sequence[Linker]:
        """The linkers to try for a profile, best first."""

    @abstractmethod
    def lto_flags(self, profile: Profile, habits: Habits, linker: Linker) -> Flags: ...

    @abstractmethod
    def pgo_flags(self, stage: Instrument | UseCounts) -> Flags: ...

    def bolt_compile_flags(self) -> tuple[str, ...]:
        return ()

    def sanitizer_link_flags(self, sanitizer: Sanitizer) -> tuple[str, ...]:
        """The runtime must be a shared library, since a program that is built without it may load ours."""
        return ()

    @abstractmethod
    def sanitizer_runtime(self, sanitizer: Sanitizer) -> Path | None: ...

    def symbolizer(self) -> Path | None:
        """What a sanitizer needs to name functions, where it can't by itself."""
        return None

    @abstractmethod
    def install_hint(self, profile: Profile) -> str: ...

    @abstractmethod
    def merge_counts(self, raw: Path, counts: Path, log: Path) -> Coverage:
        """Turns what training wrote into the empty folder `counts`, for `UseCounts`."""

    @abstractmethod
    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        """The code that got no counts, as `file:function` or `file:*`. True where it has changed since
        training, and False where training never knew it."""

    @abstractmethod
    def shows_lto(self, recorded: str) -> bool:
        """Whether a command line recorded in a binary is one of link-time optimised code."""

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        """`strip` and `objcopy`."""
        return first_found(["strip", "llvm-strip"]), first_found(["objcopy", "llvm-objcopy"])

    def require(self, role: str) -> Path:
        tool = self.companions()[role]
        if not tool.path:
            raise ToolMissingError(
                f"{tool.name} for {self.compiler.title} was not found.",
                f"Install it: apt install {tool.package}",
            )
        return tool.path

    def flags(self, profile: Profile, habits: Habits, linker: Linker, stage: PgoStage = None) -> Flags:
        parts = [Flags(compile=(RECORD_SWITCHES,))]
        if linker:
            # gold would otherwise make read-only data executable, as no other linker does.
            choice = (f"-fuse-ld={linker}", *(["-Wl,--rosegment"] if linker == "gold" else []))
            parts.append(Flags(link=choice, outside_link=choice if profile.uses_lto else ()))
        if profile.uses_lto:
            parts.append(self.lto_flags(profile, habits, linker))
        elif profile.lto == "off":
            parts.append(Flags(compile=("-fno-lto",), link=("-fno-lto",)))
        if profile.small:
            small = ("-Os", "-ffunction-sections", "-fdata-sections")
            fold = (FOLD_CODE,) if linker in ("lld", "gold") else ()
            parts.append(Flags(compile=small, link=(*small, "-Wl,--gc-sections", *fold)))
        if stage:
            parts.append(self.pgo_flags(stage))
        if isinstance(stage, Instrument):
            flush = (str(stage.flush_object), "-ldl", "-pthread")
            parts.append(Flags(link=flush, outside_link=flush))
        if profile.bolt:
            # BOLT needs the symbols. The later --strip-debug takes the place of the project's -s.
            keep = ("-Wl,--strip-debug",) if habits.strips else ()
            parts.append(Flags(compile=self.bolt_compile_flags(), link=("-Wl,--emit-relocs", *keep)))
        if profile.asserts:
            parts.append(Flags(compile=("-UNDEBUG", "-D_GLIBCXX_ASSERTIONS")))
        if profile.sanitizer:
            wanted = f"-fsanitize={profile.sanitizer}"
            link = (wanted, *self.sanitizer_link_flags(profile.sanitizer))
            parts.append(Flags((wanted, "-fno-omit-frame-pointer", "-Wno-error"), link, link))
        parts.append(Flags(compile=(*_define_flags(profile, habits), *profile.cflags), link=profile.ldflags))
        flags = combine(*parts)
        ar, ranlib = (self.companions()[role].path for role in ("ar", "ranlib"))
        if profile.uses_lto and ar and ranlib:  # another archiver may not see the symbols of LTO objects
            flags = replace(flags, archiver=str(ar), ranlib=str(ranlib))
        return flags

    def compile_flush_object(self, output: Path, target_flags: Sequence[str] = ()) -> None:
        command = [str(self.compiler.path), *target_flags, "-x", "c", "-O1", "-fPIC", "-w", "-c"]
        result = run([*command, _FLUSH_SOURCE, "-o", output], timeout=TOOL_TIMEOUT)
        if not result.ok:
            raise BuildError(f"Could not compile trimtab's helper for training runs: {result.complaint}")


def combine(*parts: Flags) -> Flags:
    return Flags(
        compile=tuple(flag for part in parts for flag in part.compile),
        link=tuple(flag for part in parts for flag in part.link),
        outside_link=tuple(flag for part in parts for flag in part.outside_link),
        excluded_compile=tuple(flag for part in parts for flag in part.excluded_compile),
        archiver=next((part.archiver for part in parts if part.archiver), None),
        ranlib=next((part.ranlib for part in parts if part.ranlib), None),
    )


def _define_flags(profile: Profile, habits: Habits) -> Iterable[str]:
    by_name = {define.split("=")[0].split("(")[0]: define for define in profile.defines}
    for name, define in by_name.items():
        if name in habits.macros:  # redefining is a warning, and so fatal under -Werror
            yield f"-U{name}"
        yield f"-D{define}"
