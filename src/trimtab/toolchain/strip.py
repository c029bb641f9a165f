"""Makes the file that ships from the file that was linked."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.process.run import run
from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.bolt import MARK_SECTION
from trimtab.toolchain.elf import (
    SWITCHES_SECTION,
    build_id_note,
    is_archive,
    is_elf,
    is_macho,
    is_pe,
    loaded_digest,
    read_facts,
)
from trimtab.toolchain.loaded_size import loaded_size
from trimtab.toolchain.programs import which
from trimtab.toolchain.tables import macho
from trimtab.toolchain.tables.bitcode import count_bitcode
from trimtab.toolchain.tables.contents import mapped

_DEBUG_LINK = ".gnu_debuglink"
_OURS = f"--remove-section={SWITCHES_SECTION}"
# A static library ships its machine code. The LTO form beside it would suit one compiler version only.
LTO_SECTIONS = (".gnu.lto_*", ".gnu.debuglto_*", ".rela.gnu.debuglto_*", ".llvm.lto")


@dataclass(frozen=True)
class Stripper:
    strip: Path
    objcopy: Path | None  # None for Mach-O, which needs none
    takes_pe: bool = False  # MinGW keeps symbols in the file. Microsoft's linkers never do.

    @staticmethod
    def of(toolchain: Toolchain) -> "Stripper":
        compiler, (strip, objcopy) = toolchain.compiler, toolchain.strip_tools()
        if compiler.platform.system == "macos":
            if not strip:
                raise ToolMissingError(
                    "No strip for Mach-O was found.", "Install Xcode's command line tools, or llvm-strip."
                )
            return Stripper(strip, None)
        if not (strip and objcopy):
            raise ToolMissingError("strip and objcopy were not found.", "Install them: apt install binutils")
        return Stripper(
            strip, objcopy, compiler.style == "mingw" or compiler.platform.triple.endswith("windows-gnu")
        )

    def ship(self, linked: Path, shipped: Path, log: Path, *, strip: bool) -> Path | None:
        """Returns the file beside it that keeps its symbols, if it was stripped of them."""
        shipped.parent.mkdir(parents=True, exist_ok=True)
        debug = None
        if count_bitcode(linked):  # the project's own LTO, without which nothing would be left
            shutil.copyfile(linked, shipped)
        elif not self.objcopy:
            debug = self._ship_macho(linked, shipped, log, strip=strip)
        elif is_archive(linked) and linked.suffix != ".lib":
            removed = [f"--remove-section={name}" for name in LTO_SECTIONS]
            _run([self.objcopy, *(["--strip-debug"] if strip else []), _OURS, *removed, linked, shipped], log)
        elif is_elf(linked) and loaded_size(linked).loaded:  # GNU strip refuses what a linker has emptied
            debug = self._ship_elf(linked, shipped, log, strip=strip)
        elif strip and self.takes_pe and is_pe(linked):
            _run([self.strip, linked, "-o", shipped], log)
            debug = shutil.copyfile(linked, _debug_file(shipped))
        else:
            shutil.copyfile(linked, shipped)
        shutil.copymode(linked, shipped)
        if debug:
            debug.chmod(0o644)
        return debug

    def _ship_macho(self, linked: Path, shipped: Path, log: Path, *, strip: bool) -> Path | None:
        if not (strip and (is_macho(linked) or is_archive(linked))):
            shutil.copyfile(linked, shipped)
            return None
        if is_archive(linked):
            _run([self.strip, "-S", linked, "-o", shipped], log)
            return None
        with mapped(linked) as data:
            only_locals = [] if macho.is_program(data) else ["-S", "-x"]  # a library's users link to the rest
        _run([self.strip, *only_locals, linked, "-o", shipped], log)
        return shutil.copyfile(linked, _debug_file(shipped))

    def _ship_elf(self, linked: Path, shipped: Path, log: Path, *, strip: bool) -> Path | None:
        assert self.objcopy
        debug = _debug_file(shipped) if strip else None
        if debug:
            _run([self.strip, _OURS, linked, "-o", shipped], log)
            self._keep_symbols(linked, shipped, debug, log)
        else:
            _run([self.objcopy, _OURS, linked, shipped], log)
            if loaded_digest(shipped) != loaded_digest(linked):  # then it keeps the record of its flags
                shutil.copyfile(linked, shipped)
        # GNU strip corrupts a BOLTed file and exits 0, so no strip is taken at its word.
        if loaded_digest(shipped) != loaded_digest(linked):
            raise BuildError(
                f"Stripping corrupted {linked.name}.", "Install llvm-19 or later, or set strip = false.", log
            )
        return debug

    def _keep_symbols(self, linked: Path, shipped: Path, debug: Path, log: Path) -> None:
        assert self.objcopy
        facts = read_facts(linked)
        if MARK_SECTION in facts.sections:  # llvm-objcopy 19 can crash on BOLT's output
            shutil.copyfile(linked, debug)
        else:
            _run([self.objcopy, "--only-keep-debug", _OURS, linked, debug], log)
        if facts.build_id:
            return
        # A linker's build id is loaded, and moves what follows it. This one is in a section that is not.
        note = debug.with_suffix(".note")
        note.write_bytes(build_id_note(linked))
        added = f"--add-section=.note.gnu.build-id={note}"
        _run([self.objcopy, added, debug], log)
        # LLVM's symbolizer reads only a loaded id, but it follows a debug link.
        link = [] if _DEBUG_LINK in facts.sections else [f"--add-gnu-debuglink={debug}"]
        _run([self.objcopy, added, *link, shipped], log)
        note.unlink()


def _debug_file(shipped: Path) -> Path:
    return shipped.with_name(f"{shipped.name}.debug")


def _run(command: list[str | Path], log: Path) -> None:
    """LLVM 19's tools refuse a static program from GNU ld, so GNU's get a second try."""
    result, name = run(command, log=log), Path(command[0]).name
    if not result.ok and name.startswith("llvm-") and (gnu := which(name.split("-")[1])):
        result = run([gnu, *command[1:]], log=log)
    if not result.ok:
        raise BuildError(f"{name} failed: {result.complaint}", log=log)
