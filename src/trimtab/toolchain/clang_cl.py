"""clang-cl, with lld-link. CMake runs the linker itself, so link flags are in the linker's own spelling."""

from functools import cached_property
from pathlib import Path

from trimtab.base.model.profile import Flags, Profile
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    CompilerTool,
    PgoStep,
    ProbeProgram,
)
from trimtab.toolchain.clang import Clang
from trimtab.toolchain.gnu import C_PROBE

_LIBRARY_PATHS = ("/libpath:", "/winsysroot:", "/vctoolsdir:", "/winsdkdir:")


class ClangCl(Clang):
    @cached_property
    def _tools(self) -> dict[str, CompilerTool]:
        llvm, lld = f"llvm-{self.compiler.major}", f"lld-{self.compiler.major}"
        return {
            "linker": CompilerTool("lld-link", "LTO", self.llvm_tool("lld-link"), lld),
            "ar": CompilerTool("llvm-lib", "static libraries under LTO", self.llvm_tool("llvm-lib"), llvm),
            "counts": CompilerTool("llvm-profdata", "PGO", self.llvm_tool("llvm-profdata"), llvm),
        }

    def pgo_paths(self, pgo: PgoStep) -> dict[str, Path]:
        """Instrumented objects ask for the runtime by name."""
        return super().pgo_paths(pgo) | {"runtime": self._runtime_folder}

    def tool_flags(self, profile: Profile) -> Flags:
        return Flags(archiver=str(self.require("ar")) if profile.uses_lto else None)

    @cached_property
    def _runtime_folder(self) -> Path:
        said = run([*self.compiler.command, "/clang:-print-resource-dir"]).output
        return Path(said.strip()) / "lib" / "windows"

    def probe_program(self, flags: Flags, linker: str | None) -> ProbeProgram:
        """With no C library, so that a cross build needs no Windows SDK for anything but PGO."""
        needs_library = any("-fprofile-generate" in flag for flag in flags.compile)
        paths = [word for word in self.compiler.link_arguments if word.lower().startswith(_LIBRARY_PATHS)]
        start = paths if needs_library else ["/nodefaultlib", "/entry:main", "/subsystem:console"]
        commands = [[*self.compiler.command, "/O2", *flags.compile, "/c", name] for name in C_PROBE]
        commands.append([str(self.require("linker")), *start, *flags.link, "main.obj", "part.obj"])
        return ProbeProgram(C_PROBE, commands, "main.exe")

    def install_hint(self, profile: Profile) -> str:
        if profile.pgo:
            return "PGO with clang-cl needs Microsoft's C library, and LLVM's clang_rt.profile for Windows."
        return super().install_hint(profile)
