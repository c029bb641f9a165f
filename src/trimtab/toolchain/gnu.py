"""What GCC and Clang do alike."""

from pathlib import Path

from trimtab.base.model.profile import Flags, Profile, Sanitizer
from trimtab.base.process.run import run
from trimtab.toolchain.base import (
    PgoStep,
    ProbeProgram,
    Toolchain,
)
from trimtab.toolchain.flush import compile_object

C_PROBE = {
    "main.c": "int twice(int), doubled(int);\nvolatile int one = 1;\n"
    "int main(void) { return twice(one) + doubled(one) != 4; }\n",
    # Twins for the linker to fold, which GCC must neither merge nor inline.
    "part.c": "#ifdef __clang__\n#define APART\n#else\n#define APART __attribute__((noipa))\n#endif\n"
    "APART int twice(int number) { return 2 * number; }\n"
    "APART int doubled(int number) { return 2 * number; }\n",
}
TWINS = ("twice", "doubled")


class GnuStyle(Toolchain):
    def sanitizer_link_flags(self, sanitizer: Sanitizer) -> tuple[str, ...]:
        """The runtime must be a shared library, since a program that is built without it may load ours."""
        return ()

    def tool_flags(self, profile: Profile) -> Flags:
        flags = Flags()
        if profile.sanitizer:
            wanted = f"-fsanitize={profile.sanitizer}"
            link = (wanted, *self.sanitizer_link_flags(profile.sanitizer))
            flags = Flags((wanted, "-fno-omit-frame-pointer", "-Wno-error"), link, outside_link=link)
        ar, ranlib = (self.tools()[role].path for role in ("ar", "ranlib"))
        if profile.uses_lto and ar and ranlib:  # another archiver may not see the symbols of LTO objects
            flags += Flags(archiver=str(ar), ranlib=str(ranlib))
        return flags

    def probe_program(self, flags: Flags, linker: str | None) -> ProbeProgram:
        driver, program = self.compiler.command, f"program{self.compiler.platform.program_suffix}"
        link = [*([f"-fuse-ld={linker}"] if linker else []), *flags.link, *flags.program_link]
        commands = [[*driver, "-O2", *flags.compile, "-c", name] for name in C_PROBE]
        commands.append([flags.archiver or self.archiver(), "rcs", "part.a", "part.o"])
        commands.append([*driver, "-O2", *link, "main.o", "part.a", "-o", program])
        return ProbeProgram(C_PROBE, commands, program)

    def compile_flush_object(self, pgo: PgoStep) -> None:
        if self.compiler.style == "elf":
            compile_object(self.compiler.command, pgo.flush_object, pgo.counts)

    def library_folders(self) -> list[Path]:
        if self.compiler.style != "mingw":
            return []
        names = ("libwinpthread-1.dll", "libstdc++-6.dll")
        found = (run([*self.compiler.command, f"-print-file-name={name}"]).output.strip() for name in names)
        return [Path(path).resolve().parent for path in found if Path(path).is_absolute()]
