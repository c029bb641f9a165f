"""`why`, with the linker as the oracle."""

import random
import re
from contextlib import suppress

import pytest
from browser import watched_page
from size.asking import symbol_sizes
from size.samples import build
from support import trimtab

from trimtab import api
from trimtab.toolchain.loaded_size import loaded_size

pytestmark = pytest.mark.needs_compiler

NUMBERS = ", ".join(map(str, random.Random(1).choices(range(1, 1 << 30), k=5000)))
APART = "#define APART __attribute__((noinline))\nextern volatile int sink;\n"
FILES = {
    "unicode.c": APART
    + f"""
        static const int classes[] = {{{NUMBERS}}};
        static const char *const words[] = {{"alpha", "beta", "gamma", "delta"}};
        APART static int helper(int c) {{ return classes[c % 5000] + words[c & 3][1]; }}
        APART int is_letter(int c) {{ return helper(c) > sink; }}
        APART int never_called(int c) {{ sink = c * 77; return is_letter(c) + sink; }}
    """,
    "text.c": APART
    + """
        int is_letter(int);
        APART static int helper(int c) { return sink = c + 1; }
        APART int parse(int c) {
        #ifndef PLAIN
          c += is_letter(c);
        #endif
          return helper(c) + 2;
        }
    """,
    "main.c": APART
    + """
        volatile int sink;
        int parse(int);
        APART static int by_table(int c) { return sink = c * 3; }
        APART static int other(int c) { return parse(c) + 5; }
        APART static void early(void) { sink = 9; }
        int (*const commands[])(int) = {by_table, other};
        __attribute__((constructor)) static void set_up(void) { early(); sink++; }
        __attribute__((used, retain, section("codecs"))) static const int codec = 4;
        int main(int count, char **words) { return commands[count & 1](count) + 1; }
    """,
}
LINKS = {
    "pie": "gcc -fPIE -pie",
    "fixed": "gcc -fno-pie -no-pie",
    "lld": "clang-19 -fuse-ld=lld -Wl,-z,pack-relative-relocs",
    "aarch64": "aarch64-linux-gnu-gcc",
}
SPLIT = "-O2 -g -fno-ipa-icf -ffunction-sections -fdata-sections unicode.c text.c main.c"


def made(folder, link="gcc", flags="", name="app"):
    split = SPLIT.replace("-fno-ipa-icf", "") if "clang" in link else SPLIT
    return build(folder, f"{link} {split} {flags} -o {name}", files=FILES) / name


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return made(tmp_path_factory.mktemp("why"))


@pytest.mark.parametrize("kept", ["", "-Wl,--emit-relocs"])
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.sweep_for(link="fixed", kept="-Wl,--emit-relocs")
@pytest.mark.sweep_for(link="lld", kept="")
def test_chains_retained_bytes_and_unreachable_code_are_the_linkers(tmp_path, link, kept):
    whole = made(tmp_path, LINKS[link], kept)
    collected, plain = (
        made(tmp_path, LINKS[link], f"-Wl,--gc-sections {each}", f"gc{each}") for each in ("", "-DPLAIN")
    )
    found = api.why(whole, "classes")
    assert found.paths == [["_start", "main", "commands", "other", "parse", "is_letter", "helper", "classes"]]
    assert (found.roots, found.inferred) == (["entry point"], not kept)
    assert [each.name for each in found.unreachable] == ["never_called"]
    assert "never_called" not in symbol_sizes(collected)
    gone = loaded_size(collected).loaded - loaded_size(plain).loaded
    assert api.why(whole, "is_letter").retained_bytes == pytest.approx(gone, rel=0.02)
    assert api.why(collected, "main").unreachable_bytes == 0
    early, codec = api.why(whole, "early"), api.why(whole, "codec")
    assert (early.paths, early.roots, codec.roots) == (
        [["set_up", "early"]],
        ["constructor"],
        ["kept section"],
    )


@pytest.mark.parametrize("flags", ["-fPIC -shared", "-fPIC -shared -Wl,--emit-relocs", "-fno-pie -no-pie"])
@pytest.mark.sweep_for(compiler="gcc", flags="-fPIC -shared -Wl,--emit-relocs")
@pytest.mark.sweep_for(compiler="clang-19", flags="-fno-pie -no-pie")
def test_vtables_the_plt_and_exception_tables_are_followed(tmp_path, compiler, flags):
    source = """
        #define HIDDEN __attribute__((visibility("hidden")))
        struct HIDDEN Caught { virtual ~Caught(); };
        Caught::~Caught() {}
        struct HIDDEN Shape { virtual int area(); };
        int Shape::area() { return 4; }
        void (*volatile hook)(void *);
        __attribute__((noinline)) int interposable(int x) { hook(&x); return x; }
        int interposable(long x) { return hook != 0; }
        int main(int count, char **) {
          try { hook(new Shape); } catch (Caught &) { return 1; }
          return interposable(count);
        }
    """
    driver = compiler.replace("gcc", "g++").replace("clang", "clang++")
    file = build(tmp_path, f"{driver} -O1 {flags} a.cc -o out", files={"a.cc": source}) / "out"
    assert api.why(file, "Shape::area").paths[0][-3:] == ["main", "vtable for Shape", "Shape::area()"]
    assert api.why(file, "typeinfo for Caught").paths[0][-1] == "typeinfo for Caught"
    assert "main" in api.why(file, "typeinfo for Caught").paths[0]
    assert ["main", "interposable()"] in [each[-2:] for each in api.why(file, "interposable(int)").paths]
    with pytest.raises(
        api.TrimtabError, match=r"(?s)matches 2 names.*interposable\(int\).*interposable\(long\)"
    ):
        api.why(file, "interposable")


def test_a_function_that_the_link_names_for_the_start_is_a_root(tmp_path):
    found = api.why(made(tmp_path, flags="-Wl,-init,never_called"), "never_called")
    assert (found.roots, found.unreachable_bytes) == (["constructor"], 0)


def test_a_start_files_symbol_with_no_bytes_is_no_root(tmp_path):
    assembly = """
        .globl _start, dead, __dso_handle\n__dso_handle = 0
        _start: ret\n.size _start, 1\ndead: nop; ret\n.size dead, 2
    """
    app = build(tmp_path, "gcc -nostdlib -static a.s -o app", files={"a.s": assembly}) / "app"
    found = api.why(app, "dead")
    assert (found.paths, [each.name for each in found.unreachable]) == ([], ["dead"])


def test_a_source_file_and_an_archives_member_are_asked_for_whole(tmp_path):
    commands = (
        "gcc -O2 -g -c unicode.c text.c",
        "ar rcs libtext.a unicode.o text.o",
        "gcc -O2 main.c libtext.a -o app",
    )
    app = build(tmp_path, *commands, files=FILES) / "app"
    names = ["unicode.c", "./unicode.c", str(tmp_path / "unicode.c"), "unicode.o", "libtext.a(unicode.o)"]
    found = [api.why(app, each) for each in names]
    assert [each.paths[0][-2:] for each in found] == [["parse", "is_letter"]] * 5
    assert len({each.retained_bytes for each in found}) == 1
    assert 20000 < found[0].retained_bytes < 20600
    assert [each.kind for each in found[2:]] == ["source file", "archive member", "archive member"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("is_leter", "Did you mean 'is_letter'?"),
        ("unicod.c", "Did you mean 'unicode.c'?"),
        ("helper", r"(?s)matches 2 names.*in unicode\.c.*in text\.c"),
        ("", "nothing named"),
        ("0xffffffffffffffff", "nothing named"),
        ("a(b[*", "nothing named"),
    ],
)
def test_a_name_that_is_not_one_thing_gets_the_nearest_or_a_list(app, name, said):
    assert re.search(said, " ".join(trimtab("why", app, name, status=2).stderr.split()))


def test_a_namesake_is_picked_by_its_file_or_its_address(app):
    assert api.why(app, "text.c:helper").paths[0][-2:] == ["parse", "helper"]
    address = re.search(r"helper@0x\w+", trimtab("why", app, "helper", status=2).stderr)[0]
    assert api.why(app, address).paths[0][-2:] == ["is_letter", "helper"]


def test_the_terminal_says_what_is_unreachable_and_unseen(app):
    text = trimtab("why", app, "never_called").stdout
    assert text.startswith("Nothing reaches never_called.")
    assert "parse -> is_letter -> [the rest of unicode.c] -> never_called" in text
    assert "The graph can't see:" in text
    assert "parse -\\> is_letter" in trimtab("why", app, "is_letter", "--markdown", "-").stdout


def test_a_stripped_or_unlinked_file_gets_what_can_be_said(tmp_path):
    library = made(tmp_path, "gcc -fPIC -shared -s")
    found = api.why(library, "is_letter")
    assert (found.roots[0], found.retained_bytes > 20000, "stripped" in found.notes[0]) == (
        "export",
        True,
        True,
    )
    assert "has no symbols" in " ".join(trimtab("why", library, "helper", status=2).stderr.split())
    build(
        tmp_path,
        "gcc -c main.c",
        "clang-19 --target=riscv64 -nostdlib -fuse-ld=lld text.c -DPLAIN -Dextern= -o riscv",
        files=FILES,
    )
    assert "no roots" in trimtab("why", tmp_path / "main.o", "main", status=2).stderr
    assert "--emit-relocs" in trimtab("why", tmp_path / "riscv", "parse", status=2).stderr


def test_damage_gives_an_answer_or_a_plain_error(tmp_path):
    whole, chance = made(tmp_path, flags="-g0 -Wl,--emit-relocs").read_bytes(), random.Random(2)
    places = [*range(0x700), *range(len(whole) - 6000, len(whole))]
    answers = 0
    for _ in range(120):
        damaged = bytearray(whole)
        for at in chance.sample(places, 3):
            damaged[at] = chance.choice([0, 1, 127, 255])
        (tmp_path / "damaged").write_bytes(damaged)
        with suppress(api.TrimtabError):
            answers += bool(api.why(tmp_path / "damaged", "parse").paths)
            api.advise(tmp_path / "damaged")
    assert 60 < answers < 120


def test_a_diff_names_the_reference_that_pulled_the_growth_in(tmp_path):
    new, old = (
        made(tmp_path, flags=f"-Wl,--gc-sections {each}", name=f"app{each}") for each in ("", "-DPLAIN")
    )
    (tmp_path / "old.size").write_bytes(api.size_snapshot(old))
    for base in (old, tmp_path / "old.size"):
        [found] = api.size(new, base=base).new_references
        assert (found.referrer, found.target, found.path[-1]) == ("parse", "is_letter", "classes")
        assert found.bytes == pytest.approx(20200, abs=200)
    assert "A new reference from parse to is_letter" in trimtab("size", new, "--", old).stdout
    assert api.size(old, base=new).new_references == []


def test_the_size_page_shows_retained_bytes_and_a_clicked_symbols_chain(app, tmp_path):
    trimtab("size", app, "-d", "symbols", "--html", tmp_path / "size.html")
    with watched_page() as page:
        page.goto((tmp_path / "size.html").as_uri())
        page.fill("#search", "is_letter")
        assert page.inner_text("#list td:last-child") == f"{api.why(app, 'is_letter').retained_bytes:,}"
        page.click("#list button")
        steps = page.locator("#chain li").all_inner_texts()
        assert steps == ["_start (entry point)", "main", "commands", "other", "parse", "is_letter"]
        page.fill("#search", "never_called")
        page.click("#list button")
        assert page.inner_text("#chain").strip() == "Nothing reaches never_called."
