"""Clang, with LLVM's tools of the same version."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.base.model.platform import HOST
from trimtab.base.model.profile import Profile, Sanitizer
from trimtab.base.process.run import run
from trimtab.toolchain.arguments import settings
from trimtab.toolchain.base import (
    CompilerTool,
    PgoStep,
    TrainingCoverage,
)
from trimtab.toolchain.gnu import GnuStyle
from trimtab.toolchain.instrumented import distinct_functions, symbols
from trimtab.toolchain.llvm import (
    linked_functions,
    llvm_tool,
    merge_raw_counts,
    merged_counts,
    unmatched_functions,
)
from trimtab.toolchain.programs import first_found, versions_on_path


class Clang(GnuStyle):
    def llvm_tool(self, name: str) -> Path | None:
        return llvm_tool(name, self.compiler.major, self.compiler.path.resolve().parent)

    def archiver(self) -> str:
        return str(self.tools()["ar"].path or "ar")

    @cached_property
    def _tools(self) -> dict[str, CompilerTool]:
        llvm, lld = f"llvm-{self.compiler.major}", f"lld-{self.compiler.major}"
        wanted = {
            "linker": ("ld.lld", "LTO and identical-code folding", lld),
            "ar": ("llvm-ar", "static libraries under LTO", llvm),
            "ranlib": ("llvm-ranlib", "static libraries under LTO", llvm),
            "counts": ("llvm-profdata", "PGO", llvm),
        }
        return {
            role: CompilerTool(name, enables, self.llvm_tool(name), package)
            for role, (name, enables, package) in wanted.items()
        }

    def tools(self) -> dict[str, CompilerTool]:
        return self._tools

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        strip, objcopy = self.llvm_tool("llvm-strip"), self.llvm_tool("llvm-objcopy")
        if self.compiler.style == "macho":  # GNU strip can't read it, and a Mac's own is not GNU's
            own = "strip" if HOST.system == "macos" else f"{self.compiler.platform.triple}-strip"
            return strip or first_found([own, "llvm-strip", *versions_on_path("llvm-strip")]), None
        return (strip, objcopy) if strip and objcopy else super().strip_tools()

    def sanitizer_link_flags(self, sanitizer: Sanitizer) -> tuple[str, ...]:
        runtime = self.sanitizer_runtime(sanitizer)
        return ("-shared-libsan", *([f"-Wl,-rpath,{runtime.parent}"] if runtime else []))

    def sanitizer_runtime(self, sanitizer: Sanitizer) -> Path | None:
        link = [f"-fsanitize={sanitizer}", "-shared-libsan", "-###", "-x", "c", os.devnull]
        found = re.search(r'"([^"]*libclang_rt\.[^"]*\.so)"', run([*self.compiler.command, *link]).output)
        return Path(found[1]) if found and os.path.isfile(found[1]) else None

    def symbolizer(self) -> Path | None:
        return self.llvm_tool("llvm-symbolizer")

    def install_hint(self, profile: Profile) -> str:
        major = self.compiler.major
        if profile.pgo and not self.compiler.platform.runs_here:
            return f"Install Clang's profile runtime for {self.compiler.platform.triple}, or use GCC."
        runtime = f" libclang-rt-{major}-dev" if profile.pgo or profile.sanitizer else ""
        return f"apt install lld-{major} llvm-{major}{runtime}"

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> TrainingCoverage:
        return merge_raw_counts(self.require("counts"), raw, counts, log)

    def merge_recounts(self, step: PgoStep, counts: Path, log: Path) -> TrainingCoverage:
        return merge_raw_counts(self.require("counts"), step.counts, counts, log, step.earlier)

    def function_counts(self, counts: Path, listing: Path) -> Counter[tuple[str, str]]:
        return merged_counts(self.require("counts"), counts, listing)

    def count_functions(self, objects: Mapping[Path, str], linked: Sequence[Path], listing: Path) -> int:
        found = symbols(self.llvm_tool("llvm-nm"), [*objects], r"(?:\.?L)?__profc_(\S+)", listing)
        compiled = distinct_functions((objects.get(file, ""), name) for file, name in found)
        return max(compiled, linked_functions(linked))

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        return unmatched_functions(build_log)

    def shows_lto(self, recorded: str) -> bool:
        return settings(recorded.split()).get("lto", "").startswith("-flto")
