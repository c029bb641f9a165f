"""What a C++ file's static initialisers use.

They all share one constructor, whose name stays when one of them goes. So the file is compiled again
without optimisation, where each still refers to its variable and to the functions that it calls.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from trimtab.base.model.graph import ObjectFile
from trimtab.base.process.compiler_wrapper import expanded
from trimtab.base.process.query import query
from trimtab.base.store.files import cache_scratch
from trimtab.toolchain.interface.macros import as_flags, defining_flags, predefined
from trimtab.toolchain.tables import elf, pe
from trimtab.toolchain.tables.contents import DAMAGED

_INITIALISER = re.compile(
    r"_GLOBAL__(sub_)?[ID]_|__cxx_global_|(_Z\d+)?__static_initialization_|__tls_init|__tcf_"
)
# The compiler's own labels and helpers, which come and go with flags such as -fPIC.
_NOT_THE_PROJECTS = re.compile(r"$|[.$]|_GLOBAL_OFFSET_TABLE_|__x86\.|__stack_chk_|_Unwind_|__dso_handle")
# These write into the build, or need the optimiser.
_LEFT_OUT = re.compile(
    r"(?m)^(?:(?:-o|-M[FTQJ])\n.*|-Xclang\n-include-pch\n-Xclang\n.*|-include-pch\n.*|(?:-Wp,)?-M.*|-o.+"
    r"|-f(?:no-)?(?:profile|lto|whole-program|virtual-function|cs-profile|auto-profile).*|-save-temps.*)\n"
)
_UNOPTIMISED = ("-O0", "-g0", "-w", "-ffunction-sections", "-fdata-sections")


def lost_uses(before: ObjectFile, after: ObjectFile, macros: Collection[str] = ()) -> set[str] | None:
    """The symbols that the initialisers now use less often. None if that can't be learned.

    Each side keeps its values of `macros`, which may go with its level of optimisation.
    """
    before, after = _unoptimised(before, macros), _unoptimised(after, macros)
    texts = [_compile(each, "-E", "-P") for each in (before, after)]
    if texts[0] is not None and texts[0] == texts[1]:  # far quicker than to compile
        return set()
    # Two compilers call other helpers for the same source, but set the same variables.
    is_rough = before.command[0] != after.command[0]
    old, new = (_uses(each, variables_only=is_rough) for each in (before, after))
    return None if old is None or new is None else set(old - new)


def _unoptimised(file: ObjectFile, macros: Collection[str]) -> ObjectFile:
    whole = expanded([*file.command], str(file.cwd))
    words = _LEFT_OUT.sub("", "".join(f"{each}\n" for each in whole)).splitlines()
    own = predefined(file.command[:1], defining_flags(whole)) if macros else None
    kept = as_flags({name: own.get(name) for name in macros}) if own else []
    return replace(file, command=(*words, *_UNOPTIMISED, *kept))


def _compile(file: ObjectFile, *flags: str) -> bytes | None:
    with cache_scratch() as folder:
        output = Path(folder, "output")
        try:
            answer = query([*file.command, *flags, "-o", output], file.cwd, {})
            return None if answer.status else output.read_bytes()
        except OSError:
            return None


def _uses(file: ObjectFile, *, variables_only: bool) -> Counter[str] | None:
    if (data := _compile(file)) is None:
        return None
    try:
        names: Iterable[str]
        if pe.is_coff(data):
            names, symbols = _in_coff(coff := pe.PeTables(data)), coff.symbols().values()
            variables = {
                each.name.removeprefix(coff.name_prefix)
                for each in symbols
                if each.section > 0 and not each.is_function
            }
        else:
            names = _in_elf(tables := elf.ElfTables(data))
            variables = {each.name for each in tables.symbols if each.section and each.type != elf.STT_FUNC}
        names = variables.intersection(names) if variables_only else names
        return Counter(
            each for each in names if not (_NOT_THE_PROJECTS.match(each) or _INITIALISER.match(each))
        )
    except DAMAGED:
        return None


def _in_elf(file: elf.ElfTables) -> Iterator[str]:
    defined = _by_section((each.section, each.name) for each in file.symbols)
    for section, names in defined.items():
        for _, number, _ in file.relocations(section) if any(map(_INITIALISER.match, names)) else ():
            symbol = file.symbols[number]
            # A static symbol is reached through its section.
            yield from [symbol.name] if symbol.name else defined[symbol.section]


def _in_coff(file: pe.PeTables) -> Iterator[str]:
    symbols = file.symbols()
    defined = _by_section(
        (each.section, each.name.removeprefix(file.name_prefix)) for each in symbols.values()
    )
    for section, names in defined.items():
        if any(map(_INITIALISER.match, names)):
            for number, _ in file.pointers(file.sections[section - 1]):
                symbol = symbols[number]
                name = symbol.name.removeprefix(file.name_prefix).rpartition(".refptr.")[2]
                yield from defined[symbol.section] if name.startswith(".") else [name]


def _by_section(symbols: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    found = defaultdict(list)
    for section, name in symbols:
        if section > 0:
            found[section].append(name)
    return found
