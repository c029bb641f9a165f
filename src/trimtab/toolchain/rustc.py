"""rustc, with the profile tools of its own LLVM."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.profile import Flags, Profile
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    BaselineFacts,
    CompilerTool,
    Instrument,
    Linker,
    PgoStage,
    ProbeRecipe,
    Toolchain,
    TrainingCoverage,
    combine,
)
from trimtab.toolchain.llvm import PROFDATA, llvm_tool, merge_raw_counts, unmatched_functions
from trimtab.toolchain.programs import first_found

_LTO = {"full": "fat", "thin": "thin", "off": "off"}
_PROBE = {"main.rs": "fn main() { std::process::exit(std::env::args().count() as i32 - 1) }\n"}


class Rustc(Toolchain):
    @cached_property
    def llvm_major(self) -> int:
        found = re.search(r"^LLVM version: (\d+)", run([self.compiler.path, "-vV"]).output, re.MULTILINE)
        return int(found[1]) if found else 0

    @cached_property
    def _own_tools(self) -> Path:
        """Where rustup's llvm-tools go."""
        return Path(run([self.compiler.path, "--print", "target-libdir"]).output.strip()).with_name("bin")

    @cached_property
    def _tools(self) -> dict[str, CompilerTool]:
        profdata = llvm_tool("llvm-profdata", self.llvm_major, self._own_tools)
        return {"counts": CompilerTool("llvm-profdata", "PGO", profdata, f"llvm-{self.llvm_major}")}

    def tools(self) -> dict[str, CompilerTool]:
        return self._tools

    def require(self, role: str) -> Path:
        if not (path := self.tools()[role].path):
            raise ToolMissingError(
                f"{self.compiler.title} needs LLVM {self.llvm_major}'s llvm-profdata, which was not found.",
                f"Install it: rustup component add llvm-tools, apt install llvm-{self.llvm_major}, "
                f"or llvm-tools={self.llvm_major} from conda-forge.",
            )
        return path

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        if self.compiler.platform.runs_here:
            return super().strip_tools()
        strip, objcopy = (
            first_found([self._own_tools / name, f"{name}-{self.llvm_major}", name])
            for name in ("llvm-strip", "llvm-objcopy")
        )
        return strip, objcopy

    def linkers(self, profile: Profile, facts: BaselineFacts) -> Sequence[Linker]:
        return (None,)

    def flags(self, profile: Profile, facts: BaselineFacts, linker: Linker, stage: PgoStage = None) -> Flags:
        parts = [Flags(link=(f"-Clto={_LTO[profile.lto]}",))] if profile.lto else []
        if profile.lto == "full" or profile.small:
            parts.append(Flags(compile=("-Ccodegen-units=1",)))
        if profile.small:
            parts.append(Flags(compile=("-Copt-level=s",)))
        if isinstance(stage, Instrument):
            parts.append(Flags(compile=(f"-Cprofile-generate={stage.raw}",)))
        elif stage:
            use = f"-Cprofile-use={stage.counts / PROFDATA}"
            parts.append(Flags(compile=(use, "-Cllvm-args=-pgo-warn-missing-function")))
        if profile.bolt:
            parts.append(Flags(link=("-Clink-arg=-Wl,--emit-relocs",)))
        if profile.asserts:
            parts.append(Flags(compile=("-Cdebug-assertions=true", "-Coverflow-checks=true")))
        return combine(*parts, own_flags(profile))

    def probe_recipe(self, flags: Flags, linker: str | None) -> ProbeRecipe:
        program = f"program{self.compiler.platform.program_suffix}"
        command = [*self.compiler.command, "-Copt-level=1", *flags.compile, *flags.link]
        return ProbeRecipe(_PROBE, [[*command, "main.rs", "-o", program]], program)

    def install_hint(self, profile: Profile) -> str:
        if profile.sanitizer:
            return "Sanitizers need a nightly rustc, which trimtab doesn't drive."
        return "Install Rust with rustup, whose builds have LTO and the profiler's runtime."

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        return merge_raw_counts(self.require("counts"), raw, counts, log)

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        return unmatched_functions(build_log)


def own_flags(profile: Profile) -> Flags:
    """What the user's profile adds: a define is a cfg, and `cflags` are rustc's."""
    pairs = (define.partition("=") for define in profile.defines)
    cfgs = [
        f'--cfg={name}="{value.strip(chr(34))}"' if value else f"--cfg={name}" for name, _, value in pairs
    ]
    return Flags(
        compile=(*cfgs, *profile.cflags), link=tuple(f"-Clink-arg={each}" for each in profile.ldflags)
    )
