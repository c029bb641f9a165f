"""Bytes that once had the wrong owner, or none."""

import random
import shutil
import struct

import pytest
from size.asking import by_name, rows_of, whole_report, within
from size.samples import build
from support import trimtab

from trimtab import api
from trimtab.binary.names.groups import compile_pattern

pytestmark = pytest.mark.needs_compiler

WITH_DATA = {
    "first.c": """
        unsigned first_table[4096] = {1, 2, 3};
        __attribute__((noinline)) unsigned first(unsigned i) { return first_table[i % 4096]++; }
    """,
    "last.c": """
        __attribute__((noinline))
        unsigned last(unsigned i) { static volatile unsigned count[50] = {7}; return count[i % 50] += i; }
    """,
    "main.c": """
        unsigned first(unsigned), last(unsigned);
        volatile int own[9] = {1};
        int main(int count, char **words) { return first(count) + last(count) == own[count]; }
    """,
}
WINDOWS = {
    "a.c": 'int crc(const char *, int); int start(void) { return crc("hello", 5); }',
    "b.c": """
        static const int lut[2048] = {1, 2, 3, [2047] = 9};
        __attribute__((noinline)) int crc(const char *p, int n) {
          int c = 0;
          while (n--) c = lut[(c ^ *(volatile char *)p++) & 2047] ^ (c >> 3);
          return c;
        }
    """,
}
COMPILE = "clang-19 --target=x86_64-pc-windows-msvc -O1 -g -gcodeview -c a.c b.c"
LINK = "lld-link-19 /entry:start /subsystem:console /nodefaultlib /debug a.o b.o /out:app.exe"


def owners(path, **options):
    rows = rows_of(path, "symbols,compileunits", **options)
    return {name: max(row.children, key=lambda each: each.vmsize) for name, row in rows.items()}


@pytest.mark.parametrize(
    "lto",
    [
        "clang-19 -flto -fuse-ld=lld",
        "clang-19 -flto=thin -fuse-ld=lld",
        "clang-19 -gdwarf-4 -flto -fuse-ld=lld",
        "gcc -flto",
    ],
)
def test_data_keeps_its_source_file_under_lto(tmp_path, lto):
    app = build(tmp_path, f"{lto} -O2 -g first.c last.c main.c -o app", files=WITH_DATA) / "app"
    found = {name.replace("last.", "").partition(".")[0]: row for name, row in owners(app).items()}
    rows = [found[name] for name in ("first_table", "count", "own")]
    assert [(row.name, row.inferred) for row in rows] == [(name, False) for name in WITH_DATA]


def test_a_large_constant_with_no_symbol_goes_to_its_users_file(tmp_path):
    numbers = ", ".join(map(str, random.Random(1).choices(range(1 << 30), k=8192)))
    files = {
        "table.c": f"void use(int *); void fill(void) {{ int local[] = {{{numbers}}}; use(local); }}",
        "main.c": "void fill(void); void use(int *p) {} int main(void) { fill(); }",
    }
    app = build(tmp_path, "clang-19 -O1 -g table.c main.c -o app", files=files) / "app"
    data = by_name(rows_of(app, "sections,compileunits")[".rodata"].children)
    assert (data["table.c"].filesize, data["table.c"].inferred) == (4 * 8192, True)


def test_a_marker_of_gos_linker_owns_nothing(tmp_path):
    assembly = """
        .globl main\nmain: ret\n.size main, 1
        .section .rodata\nruntime.pclntab: "go:string.*": .fill 9000, 1, 200\n.section .note.GNU-stack
    """
    app = build(tmp_path, "gcc a.s -o app", files={"a.s": assembly}) / "app"
    assert within(app, ".rodata", "symbols")["[section .rodata]"] >= 9000


@pytest.mark.parametrize("lto", ["", "-flto"])
def test_a_pdb_gives_symbols_and_source_files(tmp_path, lto):
    app = build(tmp_path, f"{COMPILE} {lto}", LINK, files=WINDOWS) / "app.exe"
    assert within(app, ".rdata", "symbols")["lut"] == 8192
    found = {name: row.name.rpartition("/")[2] for name, row in owners(app).items()}
    assert (found["start"], found["crc"], found["lut"]) == ("a.c", "b.c", "b.c")
    assert api.why(app, "lut").paths == [["start", "crc", "lut"]]
    moved = shutil.move(tmp_path / "app.pdb", tmp_path / "kept.pdb")
    assert "lut" not in rows_of(app, "symbols")
    assert "lut" in rows_of(app, "symbols", debug_files=moved)


def test_a_pdb_of_another_build_or_a_damaged_one_is_named(tmp_path):
    app = (
        build(tmp_path, COMPILE, LINK, "mv app.pdb old.pdb", f"{COMPILE} -O0", LINK, files=WINDOWS)
        / "app.exe"
    )
    assert "of another build" in trimtab("size", app, "--debug-file", tmp_path / "old.pdb", status=2).stderr
    whole, chance = (pdb := tmp_path / "app.pdb").read_bytes(), random.Random(1)
    pdb.write_bytes(whole[:9000])
    assert "app.pdb is damaged" in whole_report(app, "symbols").warnings[0]
    used = [at for at, byte in enumerate(whole) if byte]
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[chance.choice(used)] = chance.choice([0, 1, 127, 255])
        pdb.write_bytes(damaged)
        whole_report(app, "compileunits,symbols")


def test_zeros_outside_every_segment_are_in_the_vm_size(tmp_path):
    script = "PHDRS { code PT_LOAD; } SECTIONS { .text : { *(.text) } :code "
    script += ".heap 0x20000000 (NOLOAD) : { . += 4096; } :NONE }"
    files = {"a.s": '.globl _start\n_start: ret\n.section .heap,"aw",@nobits\n.zero 4', "a.ld": script}
    app = build(tmp_path, "gcc -c a.s", "ld.lld-19 -T a.ld a.o -o app", files=files) / "app"
    assert struct.unpack_from("<H", app.read_bytes(), 56) == (1,)
    assert rows_of(app, "sections")[".heap"].vmsize == 4100


def test_rows_are_chosen_by_the_size_that_is_shown(samples):
    rows = trimtab("size", samples.program, "--domain", "vm", "-n", 2, "--json", "-").json["rows"]
    assert {each["name"] for each in rows if each["name"][0] == "."} == {".bss", ".rodata"}


def test_an_iree_modules_metadata_is_opened_up(samples):
    parts = within(samples.iree(), "metadata", "symbols")
    assert {"[metadata: source map]", "[metadata: imports]", "[metadata: exports]"} < parts.keys()
    assert parts["[section metadata]"] < 0.15 * sum(parts.values())


@pytest.mark.parametrize(
    ("pattern", "matching"),
    [
        ("^[[:alpha:]]+$", ["aZ", "a"]),
        ("^[[:digit:][:upper:]_]+$", ["7", "_"]),
        ("^[^[:alnum:]]", ["_", ":]", "["]),
        ("^[[:^alpha:]]$", ["7", "_", "["]),
        (r"^\[|^[:alpha:]$", ["a", "["]),
    ],
)
def test_a_pattern_has_re2s_classes(pattern, matching):
    assert [*filter(compile_pattern(pattern).search, ["aZ", "a", "7", "_", ":]", "["])] == matching
