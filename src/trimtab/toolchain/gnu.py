"""The flags that GCC and Clang spell alike."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.profile import Flags, Profile, Sanitizer
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    BaselineFacts,
    Instrument,
    Linker,
    PgoStage,
    ProbeRecipe,
    Toolchain,
    UseCounts,
    combine,
)
from trimtab.toolchain.programs import TOOL_TIMEOUT

RECORD_SWITCHES = "-frecord-gcc-switches"  # the binary's own evidence; stripping removes it
FOLD_CODE = "-Wl,--icf=safe"  # 'all' would give distinct functions one address

C_PROBE = {
    "main.c": "int twice(int);\nvolatile int one = 1;\nint main(void) { return twice(one) != 2; }\n",
    "part.c": "int twice(int number) { return 2 * number; }\n",
}

_FLUSH_SOURCE = Path(__file__).with_name("flush_on_exit.c")


class GnuStyle(Toolchain):
    @abstractmethod
    def lto_flags(self, profile: Profile, facts: BaselineFacts, linker: Linker) -> Flags: ...

    @abstractmethod
    def pgo_flags(self, stage: Instrument | UseCounts, facts: BaselineFacts) -> Flags: ...

    def bolt_compile_flags(self) -> tuple[str, ...]:
        return ()

    def sanitizer_link_flags(self, sanitizer: Sanitizer) -> tuple[str, ...]:
        """The runtime must be a shared library, since a program that is built without it may load ours."""
        return ()

    @property
    def _forks(self) -> bool:
        return self.compiler.platform.system == "linux"

    @property
    def _recording(self) -> tuple[str, ...]:
        return (RECORD_SWITCHES,) if self.records_switches else ()

    @property
    def records_switches(self) -> bool:
        return self.compiler.style == "elf"

    def flags(self, profile: Profile, facts: BaselineFacts, linker: Linker, stage: PgoStage = None) -> Flags:
        parts = [Flags(compile=self._recording)]
        if linker:
            # gold would otherwise make read-only data executable, as no other linker does.
            choice = (f"-fuse-ld={linker}", *(["-Wl,--rosegment"] if linker == "gold" else []))
            parts.append(Flags(link=choice, outside_link=choice if profile.uses_lto else ()))
        if profile.uses_lto:
            parts.append(self.lto_flags(profile, facts, linker))
        elif profile.lto == "off":
            parts.append(Flags(compile=("-fno-lto",), link=("-fno-lto",)))
        if profile.small:
            parts.append(self._size_flags(linker))
        if stage:
            parts.append(self.pgo_flags(stage, facts))
        if isinstance(stage, Instrument) and self._forks:
            flush = (str(stage.flush_object), "-ldl", "-pthread")
            parts.append(Flags(link=flush, outside_link=flush))
        if profile.bolt:
            # BOLT needs the symbols. The later --strip-debug takes the place of the project's -s.
            keep = ("-Wl,--strip-debug",) if facts.strips else ()
            parts.append(Flags(compile=self.bolt_compile_flags(), link=("-Wl,--emit-relocs", *keep)))
        if profile.asserts:
            parts.append(Flags(compile=("-UNDEBUG", "-D_GLIBCXX_ASSERTIONS")))
        if profile.sanitizer:
            wanted = f"-fsanitize={profile.sanitizer}"
            link = (wanted, *self.sanitizer_link_flags(profile.sanitizer))
            parts.append(Flags((wanted, "-fno-omit-frame-pointer", "-Wno-error"), link, link))
        flags = combine(*parts, own_flags(profile, facts))
        ar, ranlib = (self.tools()[role].path for role in ("ar", "ranlib"))
        if profile.uses_lto and ar and ranlib:  # another archiver may not see the symbols of LTO objects
            flags = replace(flags, archiver=str(ar), ranlib=str(ranlib))
        return flags

    def _size_flags(self, linker: Linker) -> Flags:
        # With -fdata-sections, MinGW's GCC stores zeroed variables in the file.
        data = () if (self.compiler.family, self.compiler.style) == ("gcc", "mingw") else ("-fdata-sections",)
        small = ("-Os", "-ffunction-sections", *data)
        fold = (FOLD_CODE,) if linker in ("lld", "gold") else ()
        return Flags(compile=small, link=(*small, "-Wl,--gc-sections", *fold))

    def misses_folding(self, flags: Flags) -> bool:
        return FOLD_CODE not in flags.link and self.compiler.style == "elf"

    def probe_recipe(self, flags: Flags, linker: str | None) -> ProbeRecipe:
        driver, program = self.compiler.command, f"program{self.compiler.platform.program_suffix}"
        link = [*([f"-fuse-ld={linker}"] if linker else []), *flags.link]
        commands = [[*driver, "-O2", *flags.compile, "-c", name] for name in C_PROBE]
        commands.append([flags.archiver or self.archiver(), "rcs", "part.a", "part.o"])
        commands.append([*driver, "-O2", *link, "main.o", "part.a", "-o", program])
        return ProbeRecipe(C_PROBE, commands, program)

    def compile_flush_object(self, output: Path) -> None:
        if not self._forks:
            return
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [*self.compiler.command, "-x", "c", "-O1", "-fPIC", "-w", "-c"]
        result = run([*command, _FLUSH_SOURCE, "-o", output], timeout=TOOL_TIMEOUT)
        if not result.ok:
            raise BuildError(f"Could not compile trimtab's helper for training runs: {result.complaint}")

    def library_folders(self) -> list[Path]:
        if self.compiler.style != "mingw":
            return []
        names = ("libwinpthread-1.dll", "libstdc++-6.dll")
        found = (run([*self.compiler.command, f"-print-file-name={name}"]).output.strip() for name in names)
        return [Path(path).resolve().parent for path in found if Path(path).is_absolute()]


def own_flags(profile: Profile, facts: BaselineFacts) -> Flags:
    """What the user's profile adds."""
    return Flags(compile=(*_define_flags(profile, facts), *profile.cflags), link=profile.ldflags)


def _define_flags(profile: Profile, facts: BaselineFacts) -> Iterable[str]:
    by_name = {define.split("=")[0].split("(")[0]: define for define in profile.defines}
    for name, define in by_name.items():
        if name in facts.macros:  # redefining is a warning, and so fatal under -Werror
            yield f"-U{name}"
        yield f"-D{define}"
