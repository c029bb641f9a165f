"""rustc, with the profile tools of its own LLVM."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.profile import Flags, Profile
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    CompilerTool,
    ProbeProgram,
    Toolchain,
    TrainingCoverage,
)
from trimtab.toolchain.llvm import llvm_tool, merge_raw_counts, unmatched_functions
from trimtab.toolchain.programs import first_found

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

    def probe_program(self, flags: Flags, linker: str | None) -> ProbeProgram:
        program = f"program{self.compiler.platform.program_suffix}"
        command = [*self.compiler.command, "-Copt-level=1", *flags.compile, *flags.link, *flags.program_link]
        return ProbeProgram(_PROBE, [[*command, "main.rs", "-o", program]], program)

    def install_hint(self, profile: Profile) -> str:
        if profile.sanitizer:
            return "Sanitizers need a nightly rustc, which trimtab doesn't drive."
        return "Install Rust with rustup, whose builds have LTO and the profiler's runtime."

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        return merge_raw_counts(self.require("counts"), raw, counts, log)

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        return unmatched_functions(build_log)
