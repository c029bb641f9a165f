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
    is_pe,
    loaded_digest,
    read_facts,
)
from trimtab.toolchain.loaded_size import loaded_size
from trimtab.toolchain.programs import which

_DEBUG_LINK = ".gnu_debuglink"
_OURS = f"--remove-section={SWITCHES_SECTION}"
# A static library ships its machine code. The LTO form beside it would suit one compiler version only.
_LTO_SECTIONS = (".gnu.lto_*", ".gnu.debuglto_*", ".rela.gnu.debuglto_*", ".llvm.lto")


@dataclass(frozen=True)
class Stripper:
    strip: Path
    objcopy: Path
    takes_pe: bool = False  # MinGW keeps symbols in the file. Microsoft's linkers never do.

    @staticmethod
    def of(toolchain: Toolchain) -> "Stripper":
        strip, objcopy = toolchain.strip_tools()
        if not (strip and objcopy):
            raise ToolMissingError("strip and objcopy were not found.", "Install them: apt install binutils")
        compiler = toolchain.compiler
        return Stripper(
            strip, objcopy, compiler.style == "mingw" or compiler.platform.triple.endswith("windows-gnu")
        )

    def ship(self, linked: Path, shipped: Path, log: Path, *, strip: bool) -> Path | None:
        """Returns the file beside it that keeps its symbols, if it was stripped of them."""
        shipped.parent.mkdir(parents=True, exist_ok=True)
        debug = None
        if is_archive(linked) and linked.suffix != ".lib":
            removed = [f"--remove-section={name}" for name in _LTO_SECTIONS]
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

    def _ship_elf(self, linked: Path, shipped: Path, log: Path, *, strip: bool) -> Path | None:
        debug = _debug_file(shipped) if strip else None
        if debug:
            _run([self.strip, _OURS, linked, "-o", shipped], log)
            self._keep_symbols(linked, shipped, debug, log)
        else:
            _run([self.objcopy, _OURS, linked, shipped], log)
        # GNU strip corrupts a BOLTed file and exits 0, so no strip is taken at its word.
        if loaded_digest(shipped) != loaded_digest(linked):
            raise BuildError(
                f"Stripping corrupted {linked.name}.", "Install llvm-strip, or set strip = false.", log
            )
        return debug

    def _keep_symbols(self, linked: Path, shipped: Path, debug: Path, log: Path) -> None:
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
