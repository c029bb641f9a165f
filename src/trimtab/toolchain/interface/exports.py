"""The symbols that a file offers to others."""

import re
from collections.abc import Collection, Iterator

from trimtab.toolchain.interface.model import Difference, Export, Interface, doubt, loss
from trimtab.toolchain.tables import elf, pe

_NOT_THE_AUTHORS = re.compile(
    # Linkers and start files differ in which of these they export.
    r"_{0,2}(end|edata|etext|bss_start|bss_end|data_start)(__)?|_(init|fini|start|DYNAMIC|IO_stdin_used)"
    r"|_(GLOBAL_OFFSET|PROCEDURE_LINKAGE)_TABLE_|__(executable_start|ehdr_start|dso_handle|TMC_END__)"
    r"|__(start|stop)_\w+|__(preinit|init|fini)_array_(start|end)|__libc_csu_\w+|__global_pointer\$"
    r"|_dl_relocate_static_pie|_fp_hw|__(llvm_profile|gcov|gnu_lto)_\w+"
    # LTO's names for what was static.
    r"|.*\.(llvm|lto_priv)\.\d+"
    # Rust's own names change with the flags.
    r"|_ZN.*17h[0-9a-f]{16}E.*|_R[CMXYNI].*|__(rust|rdl_|rg_)\w+|rust_(eh|metadata)_\w+"
    r"|rust_(panic|begin_unwind)|anon\.[0-9a-f]{32}\..*"
)
# Every user of the standard library has its templates. Only an explicit instantiation emits such accessors.
_STANDARD_TEMPLATE = re.compile(
    r"_Z(T[VIST]|GV)?Z?N?[KVRO]*(S[tabsiod]|9__gnu_cxx)(?!.*(4size|5empty|3get)Ev$)"
)
_KINDS = {
    elf.STT_FUNC: Export("function"),
    elf.STT_GNU_IFUNC: Export("function"),
    elf.STT_OBJECT: Export("variable"),
    elf.STT_TLS: Export("thread-local variable"),
}

Exports = dict[tuple[str, str], Export]


def dynamic_exports(file: elf.ElfTables, *, is_program: bool) -> Exports:
    symbols, versions, needed = file.dynamic_symbols, file.defined_versions(), file.needed_versions()
    relocations = file.relocations() if is_program else ()
    # A program has copies of its libraries' variables, which are not its own.
    copies = {place for place, index, _ in relocations if index and symbols[index].value == place}
    is_cxx = any(each.name.startswith(("_Z", "__gxx_")) for each in symbols)
    found: Exports = {}
    for symbol, (index, is_default) in zip(symbols, file.symbol_versions(), strict=True):
        version = versions.get(index, "")
        if (
            _is_offered(symbol)
            and symbol.name != version
            and index not in needed
            and symbol.value not in copies
        ):
            is_inline: bool | None = symbol.binding != elf.STB_GLOBAL
            if symbol.binding == elf.STB_WEAK and not symbol.name.startswith("_Z"):
                is_inline = None if is_cxx else False
            found[symbol.name, version] = _export(symbol, is_default, is_inline)
    return found


def object_exports(file: elf.ElfTables) -> Exports:
    found: Exports = {}
    for symbol in filter(_is_offered, file.symbols):
        is_inline = symbol.section > 0 and bool(file.sections[symbol.section].flags & elf.SHF_GROUP)
        found[symbol.name, ""] = _export(symbol, True, is_inline and symbol.binding != elf.STB_GLOBAL)
    return found


def pe_exports(file: pe.PeTables) -> Exports:
    """MinGW exports inline functions unasked, and a DLL doesn't mark them."""
    named = (
        [(name, None if name.startswith("_Z") else False) for name in file.exports()]
        if file.is_linked
        else list(file.global_symbols())
    )
    return {
        (name, ""): Export(is_inline=each) for name, each in named if not _NOT_THE_AUTHORS.fullmatch(name)
    }


def _is_offered(symbol: elf.ElfSymbol) -> bool:
    return bool(symbol.section and symbol.binding and not _NOT_THE_AUTHORS.fullmatch(symbol.name))


def _export(symbol: elf.ElfSymbol, is_default: bool, is_inline: bool | None) -> Export:
    kind = _KINDS.get(symbol.type, Export()).kind
    return Export(kind, symbol.size if kind.endswith("variable") else 0, is_default, is_inline)


def dropped_weak_exports(old: Interface, new: Interface) -> set[str]:
    """Inline functions, but also explicit instantiations and GCC's vtables, which look the same."""
    kept = {name for name, _ in new.exports}
    weak = {name for (name, _), each in old.exports.items() if each.is_inline}
    return {name for name in weak - kept if not _STANDARD_TEMPLATE.match(name)}


def compare_exports(old: Interface, new: Interface, unwanted: Collection[str] = ()) -> Iterator[Difference]:
    """`unwanted` are the symbols that a program exported for libraries which no longer ask for them."""
    if new.bitcode_members > old.bitcode_members:
        yield from loss("holds {} in place of machine code, and only one compiler can link that", ["bitcode"])
        return
    if old.bitcode_members:
        yield from doubt("holds {}, whose symbols were not compared", ["bitcode"])
    if old.soname != new.soname:
        yield from loss(
            f"has the soname {new.soname or 'of its file'} in place of {{}}", [old.soname or "none"]
        )
    defaults = {name: each for (name, _), each in new.exports.items() if each.is_default}
    gone, unsure, demoted, changed, shrunk, grown = (list[str]() for _ in range(6))
    for (name, version), was in old.exports.items():
        label = f"{name}@{version}" if version else name
        now = new.exports.get((name, version)) if version else defaults.get(name)
        if now is None:
            if not was.is_inline and name not in unwanted:
                (unsure if was.is_inline is None else gone).append(label)
        elif was.is_default and not now.is_default:
            demoted.append(label)
        elif was.kind and now.kind and was.kind != now.kind:
            changed.append(f"{label} (from a {was.kind} to a {now.kind})")
        elif was.size and now.size and was.size != now.size:
            (shrunk if now.size < was.size else grown).append(
                f"{label} (from {was.size} to {now.size} bytes)"
            )
    yield from loss("no longer defines {}" if old.kind == "archive" else "no longer exports {}", gone)
    yield from doubt("no longer exports {}, which is harmless only for what is inline", unsure)
    yield from loss("no longer has {} as the default version", demoted)
    yield from loss("changes {}", changed)
    yield from loss("shrinks {}", shrunk)
    yield from doubt("enlarges {}, and programs that are already linked keep the old size", grown)
    named = {label.partition("@")[2] for label in gone}
    yield from loss("no longer defines the version {}", old.versions - new.versions - named)
