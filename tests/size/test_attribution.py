"""Who owns each byte: one test for each kind of fault that size tools make."""

import random

import pytest
from size.asking import by_name, rows_of, symbol_sizes, whole_report, within
from size.samples import SOURCES, build, cross, steps

pytestmark = pytest.mark.needs_compiler

MESSAGES = [f"message {n:03} " + "x" * 87 for n in range(300)]  # 100 bytes each, with its terminator
LINKS = {
    "pie": "gcc -fPIE -pie",
    "fixed": "gcc -fno-pie -no-pie",
    "packed relocations": "clang-19 -fuse-ld=lld -Wl,-z,pack-relative-relocs",
    "aarch64": f"{cross('aarch64-linux-gnu')} -fPIC -fvisibility=hidden -shared",
    "x86": f"{cross('i386-linux-gnu')} -fno-pic -static -Wl,-e,main",
}


def test_a_symbol_has_its_own_bytes_and_the_tables_that_serve_it(tmp_path, compiler):
    app = build(tmp_path, f"{compiler} -O1 SOURCES -o app") / "app"
    truth, code, rows = symbol_sizes(app), within(app, ".text", "symbols"), rows_of(app, "symbols")
    for name in ("heavy", "light", "hidden", "main"):
        assert code[name] == truth[name]
    assert within(app, ".symtab", "symbols")["heavy"] == 24
    assert within(app, ".strtab", "symbols")["heavy"] == len("heavy\0")
    assert within(app, ".eh_frame", "symbols")["heavy"] >= 16
    assert (rows["zeros"].vmsize, rows["zeros"].filesize) == (5000, 24 + len("zeros\0"))
    assert not rows["heavy"].inferred


@pytest.mark.parametrize("link", LINKS)
def test_strings_belong_to_what_points_at_them(tmp_path, link):
    source = f"""
        const char *first(void) {{ return "the only string that first uses"; }}
        const char *const table[] = {{{", ".join(f'"{text}"' for text in MESSAGES)}}};
        const char *last(void) {{ return "and a longer one, which only last uses"; }}
        int main(int count, char **words) {{ return table[count][0]; }}
    """
    app = build(tmp_path, f"{LINKS[link]} -O1 a.c -o app", files={"a.c": source}) / "app"
    rows = rows_of(app, "symbols")
    data = within(app, ".rodata", "symbols")
    assert data["first"] == len("the only string that first uses\0")
    assert data["last"] == len("and a longer one, which only last uses\0")
    assert rows["table"].inferred_filesize == 100 * len(MESSAGES)
    assert rows["main"].filesize < 200


def test_a_jump_table_belongs_to_its_function(tmp_path, compiler):
    cases = "".join(f"case {n}: sink = x * {n + 3}; sink += {n}; break;" for n in range(200))
    source = f"volatile int sink; int main(int x, char **w) {{ switch (x) {{ {cases} }} return 0; }}"
    app = build(tmp_path, f"{compiler} -O1 -fPIE -pie a.c -o app", files={"a.c": source}) / "app"
    assert within(app, ".rodata", "symbols")["main"] == 4 * 200


def test_a_reference_takes_only_a_bounded_part_of_data_whose_end_is_unseen(tmp_path):
    assembly = """
        .globl main\nmain: lea .Ldata(%rip), %rax\nret\n.size main, .-main
        .section .rodata\n.Ldata: .incbin "noise"\n.section .note.GNU-stack
    """
    files = {"a.s": assembly, "noise": b"\1" + random.Random(1).randbytes(50_000)}
    report = whole_report(build(tmp_path, "gcc a.s -o app", files=files) / "app", "symbols")
    assert by_name(report.rows)["main"].inferred_filesize == 256
    assert report.coverage.unknown > 49_000


def test_a_symbol_with_no_size_gets_its_bytes_and_a_mark(tmp_path):
    files = {
        "w.s": '.section .rodata\n.globl weights\nweights: .incbin "noise"\n.section .note.GNU-stack\n',
        "a.c": "extern char weights[]; int main(int n, char **w) { return weights[n] + weights[4096]; }",
        "noise": random.Random(2).randbytes(200_000),
    }
    rows = rows_of(build(tmp_path, "gcc -O1 a.c w.s -o app", files=files) / "app", "symbols")
    assert rows["weights"].inferred
    assert 199_900 <= rows["weights"].inferred_filesize <= 200_000
    assert rows["main"].filesize < 200


@pytest.mark.parametrize("order", ["a.c b.c", "b.c a.c"])
def test_folded_functions_share_their_body_evenly(tmp_path, order):
    body = f"(unsigned x) {{ extern volatile unsigned sink; {steps(30)} return x; }}"
    files = {
        "a.c": f"unsigned one{body}",
        "b.c": f"unsigned two{body}",
        "m.c": "unsigned sink, one(unsigned), two(unsigned); int main(void) { return one(sink) + two(1); }",
    }
    link = f"clang-19 -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all {order} m.c -o app"
    app = build(tmp_path, link, files=files) / "app"
    size, code = symbol_sizes(app)["one"], within(app, ".text", "symbols")
    assert (code["one"], code["two"]) == (size - size // 2, size // 2)


def test_thread_local_data_takes_nothing_from_the_code_at_its_offset(tmp_path, compiler):
    source = """__thread char room[900000], filled[700] = {1};
        int main(int n, char **w) { return room[n] + filled[n]; }"""
    app = build(tmp_path, f"{compiler} -O1 a.c -o app", files={"a.c": source}) / "app"
    report = whole_report(app, "symbols")
    assert by_name(report.rows)["room"].filesize == 24 + len("room\0")
    assert within(app, ".tdata", "symbols")["filled"] == 700
    assert within(app, ".text", "symbols")["main"] == symbol_sizes(app)["main"]
    assert "900,000 bytes" in " ".join(report.notes)


def test_a_stripped_library_names_its_exports_and_marks_out_the_rest(samples, tmp_path):
    truth = symbol_sizes(build(tmp_path, "gcc -O1 -DBARE -fPIC -shared SOURCES -o lib.so") / "lib.so")
    code = within(samples.stripped, ".text", "symbols")
    assert (code["heavy"], code["light"]) == (truth["heavy"], truth["light"])
    assert [size for name, size in code.items() if name.startswith("[function at 0x")] == [truth["hidden"]]
    assert "--debug-file" in whole_report(samples.stripped, "symbols").notes[0]


def test_a_diff_marks_what_is_new_gone_and_changed(samples, tmp_path):
    files = SOURCES | {"lib/util/light.c": SOURCES["lib/util/light.c"].replace("hidden", "renamed")}
    files["lib/engine.c"] = files["lib/engine.c"].replace("lookup[3000]", "lookup[3512]")
    new = build(tmp_path, "gcc -O1 -g SOURCES -o app", files=files) / "app"
    rows = rows_of(new, "symbols", base=samples.program)
    assert (rows["renamed"].change, rows["hidden"].change, rows["lookup"].change) == (
        "new",
        "gone",
        "changed",
    )
    assert (rows["lookup"].filesize, rows["lookup"].vmsize) == (512, 512)
    assert rows["hidden"].filesize == -rows["hidden"].base_filesize
    assert "heavy" not in rows
    assert whole_report(new, "sections,symbols", base=new).rows == []


def test_a_diff_folds_the_suffix_that_thin_lto_gives(tmp_path):
    def linked(name, extra):
        light = SOURCES["lib/util/light.c"].replace(
            "__attribute__((noinline)) unsigned light", "unsigned light"
        )
        files = SOURCES | {"lib/util/light.c": light.replace(steps(20), "") + extra}
        return (
            build(tmp_path / name, "clang-19 -O2 -flto=thin -fuse-ld=lld SOURCES -o app", files=files) / "app"
        )

    old, new = linked("old", ""), linked("new", "int unrelated(void) { return 1; }")
    apart = rows_of(new, "symbols", base=old, fold=False)
    assert sorted(row.change for name, row in apart.items() if name.startswith("hidden.llvm.")) == [
        "gone",
        "new",
    ]
    assert not [name for name in rows_of(new, "symbols", base=old) if name.startswith("hidden")]


@pytest.mark.parametrize("suffix", ["lto_priv.{}", "part.{}", "isra.{}.cold", "constprop.{}.isra.0", "{}"])
def test_a_diff_folds_the_suffixes_that_gcc_gives(tmp_path, suffix):
    def made(number):
        name = f"_Z4workv.{suffix.format(number)}"
        assembly = f".type {name},@function\n{name}: .fill 100,1,0x90\n.size {name},100\n"
        return build(tmp_path / str(number), "gcc -c a.s", files={"a.s": assembly}) / "a.o"

    assert not [name for name in rows_of(made(7), "symbols", base=made(123)) if "work" in name]


def test_a_diff_matches_source_files_across_two_checkouts(tmp_path):
    def made(name, files):
        paths = " ".join(str(tmp_path / name / each) for each in files)
        return build(tmp_path / name, f"gcc -O1 -g {paths} -o app", files=files) / "app"

    grown = SOURCES | {"lib/engine.c": SOURCES["lib/engine.c"].replace("lookup[3000]", "lookup[4024]")}
    report = whole_report(made("new", grown), "compileunits", base=made("old", SOURCES))
    assert {row.change for row in report.rows} == {"changed"}
    assert by_name(report.rows)[str(tmp_path / "new/lib/engine.c")].vmsize == 1024
    assert "are matched" in report.notes[0]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_the_linkers_own_symbols_belong_to_no_source_file(tmp_path, linker):
    app = build(tmp_path, f"clang-19 -O1 -fuse-ld={linker} SOURCES -o app") / "app"
    assert list(within(app, ".dynamic", "compileunits")) == ["[section .dynamic]"]
    assert within(app, ".text", "compileunits")["light.c"] == symbol_sizes(app)["hidden"]


def test_sizes_past_32_bits_add_up(tmp_path):
    def made(name, size):
        assembly = ".bss\n" + "".join(f"{each}: .zero {size}\n.size {each},{size}\n" for each in "abc")
        return build(tmp_path / name, "gcc -c a.s", files={"a.s": assembly}) / "a.o"

    small, large = made("small", 2_000_000_000), made("large", 5_000_000_000)
    assert whole_report(small, "sections,symbols").vmsize == 6_000_000_000
    assert whole_report(large, "sections,symbols", base=small).vmsize == 9_000_000_000
