"""Source files and lines, however the debug information is written and wherever it is kept."""

import re
import shutil
from collections import Counter

import pytest
from elftools.elf.elffile import ELFFile
from size.asking import by_name, llvm_sections, rows_of, symbol_sizes, whole_report, within
from size.samples import SOURCES, UNITS, build
from support import output_of, trimtab

pytestmark = pytest.mark.needs_compiler

OBJCOPY = "llvm-objcopy-19"
FORMS = {
    "DWARF 4": ["CC -gdwarf-4"],
    "DWARF 5": ["CC -gdwarf-5"],
    "64-bit DWARF": ["CC -g -gdwarf64"],
    "DWARF 4 with ranges": ["CC -gdwarf-4 -ffunction-sections"],
    "DWARF 5 with ranges": ["CC -gdwarf-5 -ffunction-sections"],
    "zlib": ["CC -g", f"{OBJCOPY} --compress-debug-sections=zlib app"],
    "GNU's zlib": ["CC -g", "objcopy --compress-debug-sections=zlib-gnu app"],
    "zstd": ["CC -g", f"{OBJCOPY} --compress-debug-sections=zstd app"],
    "split DWARF 4": ["CC -gdwarf-4 -gsplit-dwarf"],
    "split DWARF 5": ["CC -gdwarf-5 -gsplit-dwarf"],
    "a package of DWARF 4": ["CC -gdwarf-4 -gsplit-dwarf", "dwp -e app", "find -name *.dwo -delete"],
}
KEEP = [f"{OBJCOPY} --only-keep-debug app kept.dbg", f"{OBJCOPY} --strip-all app"]


def check_units(app, truth, **options):
    """Against the symbol table's sizes, since each function's source file is known."""
    report = whole_report(app, "sections,compileunits", **options)
    assert report.warnings == []
    sections = by_name(report.rows)
    code, data = by_name(sections[".text"].children), by_name(sections[".rodata"].children)
    for unit in set(UNITS.values()):
        least = sum(size for name, size in truth.items() if UNITS.get(name.partition(".")[0]) == unit)
        assert 0 < least <= code[unit].filesize < least + 16  # a unit's range may hold padding
        assert not code[unit].inferred
    assert data["lib/engine.c"].filesize == 3000
    return sections


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_debug_information_gives_the_same_units(tmp_path, compiler, form):
    first, *rest = FORMS[form]
    app = build(tmp_path, f"{first.replace('CC', compiler)} -O1 SOURCES -o app", *rest) / "app"
    check_units(app, symbol_sizes(app))


def test_a_package_of_dwarf_5_names_the_units(tmp_path):
    compile = "clang-19 -O1 -gdwarf-5 -gsplit-dwarf SOURCES -o app"
    app = build(tmp_path, compile, "llvm-dwp-19 -e app -o app.dwp", "find -name *.dwo -delete") / "app"
    check_units(app, symbol_sizes(app))


def test_split_files_are_found_after_a_move_and_missed_with_a_warning(tmp_path, compiler):
    build(tmp_path / "built", f"{compiler} -O1 -g -gsplit-dwarf SOURCES -o app")
    app = (tmp_path / "built").rename(tmp_path / "moved") / "app"
    check_units(app, symbol_sizes(app))
    build(app.parent, "find -name *.dwo -delete")
    report = whole_report(app, "compileunits")
    assert ".dwo" in report.warnings[0]
    assert any(row.name.endswith("engine.c") for row in report.rows)


@pytest.mark.parametrize("version", [4, 5])
def test_debug_sections_are_charged_to_their_units(tmp_path, compiler, version):
    app = build(tmp_path, f"{compiler} -O1 -gdwarf-{version} SOURCES -o app") / "app"
    with app.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        units = {
            each.get_top_DIE().attributes["DW_AT_name"].value.decode(): each for each in dwarf.iter_CUs()
        }
        lines = {name: dwarf.line_program_for_CU(each)["unit_length"] + 4 for name, each in units.items()}
    assert within(app, ".debug_info", "compileunits") == {name: each.size for name, each in units.items()}
    assert within(app, ".debug_line", "compileunits") == lines
    lists = within(app, ".debug_loc" if version == 4 else ".debug_loclists", "compileunits")
    assert lists["lib/engine.c"] > 2 * lists["lib/util/light.c"] > 0


def test_gccs_lto_is_traced_back_to_the_source_files(samples):
    sections = check_units(samples.lto, symbol_sizes(samples.lto))
    assert "<artificial>" in output_of("readelf", "--debug-dump=info", samples.lto)
    assert sum(row.filesize for row in sections[".text"].children if row.name == "<artificial>") < 32


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -flto"])
def test_what_dwz_moved_to_a_shared_file_is_read_from_there(tmp_path, flags):
    link = f"gcc -O1 {flags} SOURCES -o"
    app = build(tmp_path, f"{link} app", f"{link} other", "dwz -m common.debug app other") / "app"
    assert "<alt" in output_of("readelf", "--debug-dump=no-follow-links,info", app).replace("(alt", "<alt")
    check_units(app, symbol_sizes(app))
    (tmp_path / "common.debug").unlink()
    assert "common.debug" in whole_report(app, "compileunits").warnings[0]


@pytest.mark.parametrize("place", ["kept.dbg", ".debug/kept.dbg", "usr/lib/debug/.build-id/ab/cdef01.debug"])
def test_a_separate_debug_file_is_found_with_no_option(tmp_path, place):
    truth = symbol_sizes(build(tmp_path, "gcc -O1 -g -Wl,--build-id=0xabcdef01 SOURCES -o app") / "app")
    build(tmp_path, *KEEP, *[f"{OBJCOPY} --add-gnu-debuglink=kept.dbg app"] * ("build-id" not in place))
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "kept.dbg").rename(tmp_path / place)
    assert ".debug_info" not in check_units(tmp_path / "app", truth)
    assert within(tmp_path / "app", ".text", "symbols")["hidden"] == truth["hidden"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_never_used(tmp_path, build_id):
    for name, level in (("ours", 1), ("theirs", 0)):
        link = f"gcc -O{level} -g -Wl,--build-id={build_id} SOURCES -o app"
        build(tmp_path / name, link, *KEEP, f"{OBJCOPY} --add-gnu-debuglink=kept.dbg app")
    app, right = tmp_path / "ours/app", (tmp_path / "ours/kept.dbg").rename(tmp_path / "elsewhere")
    assert "hidden" in rows_of(app, "symbols", debug_files=right)

    wrong = shutil.copy(tmp_path / "theirs/kept.dbg", tmp_path / "ours")
    assert "another build" in trimtab("size", app, "--debug-file", wrong, status=2).stderr
    report = whole_report(app, "symbols")
    assert "another build" in report.warnings[0]
    assert "hidden" not in by_name(report.rows)


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev"])
def test_damaged_debug_information_gives_a_warning_and_the_coarser_view(samples, tmp_path, section):
    data = bytearray(samples.program.read_bytes())
    found = next(each for each in llvm_sections(samples.program) if each["Name"] == section)
    data[found["Offset"] : found["Offset"] + found["Size"]] = b"\xee" * found["Size"]
    (tmp_path / "app").write_bytes(data)
    shown = trimtab("size", tmp_path / "app", "-d", "compileunits", "--json", "-")
    assert "damaged" in shown.stderr
    assert "[section .text]" in [row["name"] for row in shown.json["rows"]]
    assert shown.json["filesize"] == len(data)


@pytest.mark.parametrize("version", [4, 5])
def test_inlines_gives_each_byte_the_line_that_llvm_does(tmp_path, compiler, version):
    files = SOURCES | {"lib/mix.h": "static inline unsigned mix(unsigned x) {\n  return x / 7 ^ sink;\n}\n"}
    files["lib/engine.c"] += '#include "mix.h"\nunsigned mixed(unsigned x) { return mix(x) + mix(x + 9); }\n'
    app = build(tmp_path, f"{compiler} -O2 -gdwarf-{version} SOURCES -o app", files=files) / "app"
    text = next(each for each in llvm_sections(app) if each["Name"] == ".text")
    addresses = "\n".join(hex(text["Address"] + offset) for offset in range(text["Size"]))
    answers = output_of("llvm-addr2line-19", "-e", app, input=addresses)
    truth = Counter(re.findall(rf"^{tmp_path}/(\S+:\d+)", answers, re.MULTILINE))
    found = within(app, ".text", "inlines")
    assert truth["lib/mix.h:2"] > 0
    assert all(size <= found[line] < size + 16 for line, size in truth.items())  # LLVM leaves out padding


def test_directories_are_a_tree_that_forks_where_the_paths_do(samples):
    units, root = rows_of(samples.program, "compileunits"), f"{samples.program.parent}/"
    top = by_name(rows_of(samples.program, "directories")[root].children)
    lib = by_name(top["lib/"].children)
    assert (sorted(top), sorted(lib)) == (["lib/", "main.c"], ["engine.c", "util/"])
    assert top["lib/"].filesize == units["lib/engine.c"].filesize + units["lib/util/light.c"].filesize
