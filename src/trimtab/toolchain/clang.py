"""Clang, with LLVM's tools of the same version."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from trimtab.errors import BuildError
from trimtab.model.profile import Flags, Profile, Sanitizer
from trimtab.process.run import run
from trimtab.toolchain.arguments import settings
from trimtab.toolchain.base import Companion, Coverage, Habits, Instrument, Linker, Toolchain, UseCounts
from trimtab.toolchain.compiler import first_found, version_of, which

_PROFDATA = "merged.profdata"
_UNMATCHED = re.compile(
    r"warning: (?P<file>.+?): (?:function control flow change detected \(hash mismatch\)"
    r"|no profile data available for function|Inconsistent number of counts in) (?P<function>[^\s:]+)"
)


class Clang(Toolchain):
    def llvm_tool(self, name: str) -> Path | None:
        """Bitcode and raw counts are tied to a release, so a tool of another one is no use."""
        paired = first_found([self.compiler.path.resolve().with_name(name), f"{name}-{self.compiler.major}"])
        if paired:
            return paired
        plain = which(name)
        return plain if plain and version_of(plain).startswith(f"{self.compiler.major}.") else None

    @cached_property
    def _companions(self) -> dict[str, Companion]:
        llvm, lld = f"llvm-{self.compiler.major}", f"lld-{self.compiler.major}"
        wanted = {
            "linker": ("ld.lld", "LTO and identical-code folding", lld),
            "ar": ("llvm-ar", "static libraries under LTO", llvm),
            "ranlib": ("llvm-ranlib", "static libraries under LTO", llvm),
            "counts": ("llvm-profdata", "PGO", llvm),
        }
        return {
            role: Companion(name, enables, self.llvm_tool(name), package)
            for role, (name, enables, package) in wanted.items()
        }

    def companions(self) -> dict[str, Companion]:
        return self._companions

    def strip_tools(self) -> tuple[Path | None, Path | None]:
        strip, objcopy = self.llvm_tool("llvm-strip"), self.llvm_tool("llvm-objcopy")
        return (strip, objcopy) if strip and objcopy else super().strip_tools()

    def linkers(self, profile: Profile, habits: Habits) -> Sequence[Linker]:
        if profile.small:
            return ("lld", "gold", None)
        return ("lld", None) if profile.uses_lto else (None,)

    def lto_flags(self, profile: Profile, habits: Habits, linker: Linker) -> Flags:
        lto = (f"-flto={profile.lto}", *(["-ffat-lto-objects"] if habits.ships_archives else []))
        # lld reads bitcode unasked. Other linkers load LLVM's plugin only when they are told to.
        return Flags(compile=lto, link=lto, outside_link=() if linker == "lld" else lto)

    def pgo_flags(self, stage: Instrument | UseCounts) -> Flags:
        # Static functions are otherwise known by their file's full path, which differs between checkouts.
        portable_names = ("-mllvm", "-static-func-full-module-prefix=false")
        if isinstance(stage, Instrument):
            generate = (f"-fprofile-generate={stage.raw}",)
            compile = (*generate, "-fprofile-update=atomic", *portable_names)
            return Flags(compile=compile, link=generate, outside_link=generate)
        report_stale = (
            "-mllvm",
            "-pgo-warn-missing-function",
            "-Wbackend-plugin",
            "-Wno-error=backend-plugin",
        )
        return Flags(compile=(f"-fprofile-use={stage.counts / _PROFDATA}", *portable_names, *report_stale))

    def sanitizer_link_flags(self, sanitizer: Sanitizer) -> tuple[str, ...]:
        runtime = self.sanitizer_runtime(sanitizer)
        return ("-shared-libsan", *([f"-Wl,-rpath,{runtime.parent}"] if runtime else []))

    def sanitizer_runtime(self, sanitizer: Sanitizer) -> Path | None:
        link = [f"-fsanitize={sanitizer}", "-shared-libsan", "-###", "-x", "c", os.devnull]
        found = re.search(r'"([^"]*libclang_rt\.[^"]*\.so)"', run([self.compiler.path, *link]).output)
        return Path(found[1]) if found and os.path.isfile(found[1]) else None

    def symbolizer(self) -> Path | None:
        return self.llvm_tool("llvm-symbolizer")

    def install_hint(self, profile: Profile) -> str:
        major = self.compiler.major
        runtime = f" libclang-rt-{major}-dev" if profile.pgo or profile.sanitizer else ""
        return f"apt install lld-{major} llvm-{major}{runtime}"

    def merge_counts(self, raw: Path, counts: Path, log: Path) -> Coverage:
        profdata, merged = self.require("counts"), counts / _PROFDATA
        result = run([profdata, "merge", raw, "-o", merged], log=log)
        if result.ok:
            result = run([profdata, "show", "--value-cutoff=1", merged], log=log)
        functions = re.search(r"Total functions: (\d+)", result.output)
        reached = re.search(r"\(>= 1\): (\d+)", result.output)
        if not (result.ok and functions and reached):
            raise BuildError(f"llvm-profdata could not read what training wrote: {result.complaint}", log=log)
        return Coverage(int(functions[1]), int(reached[1]))

    def unmatched(self, build_log: Iterable[str]) -> dict[str, bool]:
        return {
            f"{Path(match['file']).name}:{match['function']}": "no profile data" not in match[0]
            for match in filter(None, map(_UNMATCHED.search, build_log))
        }

    def shows_lto(self, recorded: str) -> bool:
        return settings(recorded.split()).get("lto", "").startswith("-flto")
