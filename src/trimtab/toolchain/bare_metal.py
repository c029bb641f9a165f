"""How a small program is built for a processor with no operating system."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from trimtab.base.model.profile import Flags
from trimtab.base.process.run import run
from trimtab.toolchain.compiler import Compiler
from trimtab.toolchain.programs import TOOL_TIMEOUT

_PROCESSOR = re.compile(r"-m(?!llvm).+")
_LINKER = re.compile(r"-fuse-ld=.+|--ld-path=.+|-B.+")
_LAYOUT = re.compile(r"-nostdlib|-nostartfiles|-nodefaultlibs|-static|--?specs=.+|-[TL].+|-Wl,.+")
_NAMES_A_FILE = re.compile(r"-Map|--dependency-file|--out-implib|\.[ao](,|$)")
_VERSIONS = {"mold": "mold", "LLD": "lld", "GNU gold": "gold", "GNU ld": "bfd"}


def probe_flags(arguments: Sequence[str], folders: Sequence[Path]) -> tuple[Flags, Flags]:
    """The project's own, and then the fewest that link, for a script that needs the project's symbols.

    `folders` are where its link may have run.
    """
    processor = tuple(_matching(_PROCESSOR, arguments))
    common = (*processor, *_matching(_LINKER, arguments))
    layout = (each for each in _matching(_LAYOUT, arguments) if not _NAMES_A_FILE.search(each))
    own = (*common, *(f"-L{each}" for each in folders), *layout)
    return Flags(processor, own), Flags(processor, (*common, "-nostdlib", "-Wl,-e,main"))


def linker_in_use(compiler: Compiler, arguments: Sequence[str]) -> str | None:
    """Asks the linker, since a bare-metal Clang's is lld unless it was configured otherwise."""
    command = [*compiler.command, *_matching(_LINKER, arguments), "-nostdlib", "-Wl,--version"]
    said = run(command, timeout=TOOL_TIMEOUT).output
    return next((name for sign, name in _VERSIONS.items() if re.search(rf"\b{sign} ", said)), None)


def _matching(pattern: re.Pattern[str], arguments: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in ("-Xlinker", "-Xclang", "-mllvm"):
            next(words, "")
        elif pattern.fullmatch(word := word + next(words, "") if word in ("-T", "-L", "-B") else word):
            yield word
