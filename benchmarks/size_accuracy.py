"""Checks `size` against readelf and pyelftools on Debian's files, and sets it beside Bloaty where that errs.

Targets: every total, section and symbol extent agrees; 99% of functions are in their right source file,
and 99% of variables too, in Lua built under each kind of LTO. First: python examples/prepare.py lua
Exits 1 on a miss. Without Bloaty, its column is left out.
"""

import argparse
import csv
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from subprocess import CalledProcessError

import size_subjects as subjects
from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile
from size_speed import TRIMTAB
from size_subjects import output_of

from trimtab import api

LTO = ("clang-19 -flto -fuse-ld=lld", "clang-19 -flto=thin -fuse-ld=lld", "gcc -flto")


def layout_agrees(binary):
    """The file's size, its size in memory, and each section's."""
    report, listing = api.size(binary, rows=0), output_of("readelf", "-SlW", binary)
    rows = {row.name: row.filesize for row in report.rows}
    sections = re.findall(r"\] (\.\S+) +(\w+) +\w{16} \w+ (\w+)", listing)
    memory = sum(int(each, 16) for each in re.findall(r"LOAD +(?:\S+ ){4}(\S+)", listing))
    right = [rows.get(name, 0) == int(size, 16) * (kind != "NOBITS") for name, kind, size in sections]
    return [*right, report.filesize == binary.stat().st_size, report.vmsize == memory]


def bodies(debug):
    """The names of each sized function and variable, by section, address and size."""
    found, names = defaultdict(list), [each.name for each in debug.iter_sections()]
    for symbol in debug.get_section_by_name(".symtab").iter_symbols():
        if (
            symbol["st_size"]
            and isinstance(symbol["st_shndx"], int)
            and symbol["st_info"]["type"] != "STT_TLS"
        ):
            found[names[symbol["st_shndx"]], symbol["st_value"], symbol["st_size"]].append(symbol.name)
    return found


def extents_agree(binary, truth):
    """By name. Aliases share a body, to within a byte. Symbols that overlap in part have no one answer."""
    least, most, unclear, reached = Counter(), Counter(), set(), (0, [])
    for (section, start, size), names in sorted(truth.items(), key=lambda each: each[0][1:]):
        unclear.update([*names, *reached[1]] if start < reached[0] else [])
        reached = max(reached, (start + size, names))
        for name in names:
            least[section, name] += size // len(names)
            most[section, name] += -(-size // len(names))
    report = api.size(binary, sources="sections,rawsymbols", rows=0)
    found = {
        (section.name, row.name): row.vmsize - row.inferred_filesize
        for section in report.rows
        for row in section.children
    }
    return [least[key] <= found.get(key, 0) <= most[key] for key in least if key[1] not in unclear]


def unit_finder(dwarf):
    """From an address to its source file: by .debug_aranges, and under LTO by each function's origin."""

    def name(unit):
        attribute = unit.get_top_DIE().attributes.get("DW_AT_name")
        return attribute.value.decode() if attribute else None

    origins, entries = {}, dwarf.get_aranges().entries
    ranges = [(each.begin_addr, each.begin_addr + each.length, each.info_offset) for each in entries]
    for unit in (each for each in dwarf.iter_CUs() if name(each) == "<artificial>"):
        for entry in unit.get_top_DIE().iter_children():
            if "DW_AT_low_pc" in entry.attributes:
                address = entry.attributes["DW_AT_low_pc"].value
                while entry.cu is unit and "DW_AT_abstract_origin" in entry.attributes:
                    entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
                origins[address] = name(entry.cu)

    def find(address):
        # Each unit that had a copy of an inline function claims the one that was kept: the first's.
        offset = min((unit for start, end, unit in ranges if start <= address < end), default=None)
        found = origins.get(address) or (None if offset is None else name(dwarf.get_CU_at(offset)))
        return None if found == "<artificial>" else found

    return find


def units_agree(binary, truth, dwarf):
    report, find = api.size(binary, sources="sections,rawsymbols,compileunits", rows=0), unit_finder(dwarf)
    code = next(each for each in report.rows if each.name == ".text")
    found = {row.name: {unit.name for unit in row.children} for row in code.children}
    return [
        any(unit in found.get(name, ()) for name in names)
        for (section, start, _), names in truth.items()
        if section == ".text" and (unit := find(start))
    ]


def check(title, binary, debug):
    root = next(each for each in debug.parents if (each / "unpacked").exists())

    def load_shared(path):
        return (root / (path.decode() if isinstance(path, bytes) else path).lstrip("/")).open("rb")

    with debug.open("rb") as file:
        parsed = ELFFile(file, load_shared)
        truth = bodies(parsed)
        results = [layout_agrees(binary), extents_agree(binary, truth)]
        results.append(units_agree(binary, truth, parsed.get_dwarf_info()))
    print(f"| {title} |", " | ".join(f"{sum(each):,} of {len(each):,}" for each in results), "|", flush=True)
    return all(results) and all(results[0] + results[1]) and sum(results[2]) >= 0.99 * len(results[2])


def variable_units(dwarf):
    """By address, the source files of the variables there. The linker merges like strings."""
    found = defaultdict(set)
    for unit in dwarf.iter_CUs():
        for entry in unit.iter_DIEs():
            location = entry.attributes.get("DW_AT_location") if entry.tag == "DW_TAG_variable" else None
            if not (location and location.form == "DW_FORM_exprloc" and location.value):
                continue
            first, *rest = DWARFExprParser(unit.structs).parse_expr(location.value)
            if first.op_name in ("DW_OP_addr", "DW_OP_addrx") and not rest:
                address = (
                    first.args[0] if first.op_name == "DW_OP_addr" else dwarf.get_addr(unit, first.args[0])
                )
                while "DW_AT_abstract_origin" in entry.attributes:
                    entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
                found[address].add(entry.cu.get_top_DIE().attributes["DW_AT_name"].value.decode())
    return found


def check_data(source, flags, folder):
    binary, files = folder / "lua-with-lto", sorted(each.name for each in source.glob("l*.c"))
    files.remove("luac.c")
    output_of(*flags.split(), "-O2", "-g", *files, "-lm", "-o", binary, cwd=source)
    with binary.open("rb") as file:
        parsed = ELFFile(file)
        truth, units = bodies(parsed), variable_units(parsed.get_dwarf_info())
    report = api.size(binary, sources="rawsymbols,compileunits", rows=0)
    found = {row.name: {unit.name for unit in row.children if not unit.inferred} for row in report.rows}
    right = [
        any(units[start] & found.get(name, set()) for name in names)
        for (_, start, _), names in truth.items()
        if start in units
    ]
    print(f"| `{flags}` | {sum(right):,} of {len(right):,} |", flush=True)
    return right and sum(right) >= 0.99 * len(right)


def sheet(command, *arguments):
    header, *lines = csv.reader(
        output_of(*command, "--csv", "-n", 0, *arguments, errors="replace").splitlines()
    )
    return [(*line[: header.index("vmsize")], int(line[header.index("filesize")])) for line in lines]


def share(rows, section, chosen):
    sizes = [(name, size) for within, name, size in rows if within == section]
    return f"{sum(size for name, size in sizes if name == chosen) / sum(size for _, size in sizes):.1%}"


def ownerless_data(command, library):
    try:
        rows = sheet(command, "-d", "sections,symbols", library)
    except CalledProcessError:
        return "fails"
    return share(rows, ".rodata", "[section .rodata]")


def known_faults(command, folder):
    (new, new_debug), (old, old_debug) = subjects.python(folder), subjects.python(folder, age=1)
    units = sheet(command, "-d", "sections,compileunits", f"--debug-file={new_debug}", new)
    debug_files = [f"--debug-file={each}" for each in (new_debug, old_debug)]
    churn = sum(abs(size) for _, size in sheet(command, "-d", "symbols", *debug_files, new, "--", old))
    found = {
        "python3.11's `.text` left in `<artificial>`": share(units, ".text", "<artificial>"),
        "Churn by symbol between two python3.11 updates": f"{churn / 1e3:.0f} KB",
    }
    for name in ("libasan8", "libc6", "libstdc++6"):
        library = subjects.aarch64_library(folder, name)
        found[f"AArch64 {name}: `.rodata` with no owner"] = ownerless_data(command, library)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bloaty", default=shutil.which("bloaty"), help="default: from PATH")
    parser.add_argument(
        "--folder", type=Path, default=subjects.DEFAULT_FOLDER, help="where subjects are kept"
    )
    parser.add_argument("--lua", type=Path, default=Path(__file__).parents[1] / "examples/lua/upstream")
    parser.add_argument("--only-data", action="store_true", help="check only the owners of data under LTO")
    given = parser.parse_args()
    (folder := given.folder.resolve()).mkdir(parents=True, exist_ok=True)
    print("| Lua built with | Variables' source files |\n|---|---|")
    passed = [check_data(given.lua / "src", flags, folder) for flags in LTO]
    if given.only_data:
        sys.exit(not all(passed))
    print(
        "\n| File | Totals and sections | Symbols' extents | Functions' source files |\n" + "|---" * 4 + "|"
    )
    chosen = {"python3.11": subjects.python, "libc6": subjects.libc, "librados2": subjects.librados}
    passed += [check(title, *subject(folder)) for title, subject in chosen.items()]

    tools = {"trimtab": TRIMTAB} | ({"Bloaty": [given.bloaty]} if given.bloaty else {})
    columns = [known_faults(command, folder) for command in tools.values()]
    print(f"\n| | {' | '.join(tools)} |\n" + "|---" * (1 + len(tools)) + "|")
    for fault in columns[0]:
        print(f"| {fault} | {' | '.join(each[fault] for each in columns)} |")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
