"""rustc, with the profile tools of its own LLVM."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.platform import HOST
from trimtab.base.model.profile import Flags, Profile
from trimtab.base.process.run import run
from trimtab.base.store.files import write_atomically
from trimtab.toolchain.base import (
    CompilerTool,
    PgoStep,
    ProbeProgram,
    Toolchain,
    TrainingCoverage,
)
from trimtab.toolchain.flush import compile_object
from trimtab.toolchain.llvm import (
    linked_functions,
    llvm_tool,
    merge_raw_counts,
    merged_counts,
    unmatched_functions,
)
from trimtab.toolchain.preload import host_compiler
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

    def compile_flush_object(self, pgo: PgoStep) -> None:
        platform, compiler = self.compiler.platform, host_compiler()
        is_hosts = platform.runs_here and platform.processor == HOST.processor
        if compiler and is_hosts and platform.triple.endswith("linux-gnu"):
            compile_object([compiler, "-DRUST"], pgo.flush_object, pgo.counts)
        else:
            write_atomically(pgo.flush_object, b"!<arch>\n")  # an empty archive, which any linker takes

    def install_hint(self, profile: Profile) -> str:
        if profile.sanitizer:
            return "Sanitizers need a nightly rustc, which trimtab doesn't drive."
        return "Install Rust with rustup, whose builds have LTO and the profiler's runtime."

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        return merge_raw_counts(self.require("counts"), raw, counts, log)

    def function_counts(self, counts: Path, listing: Path) -> Counter[tuple[str, str]]:
        return merged_counts(self.require("counts"), counts, listing)

    def count_functions(self, objects: Mapping[Path, str], linked: Sequence[Path], listing: Path) -> int:
        return linked_functions(linked)

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        return unmatched_functions(build_log)
