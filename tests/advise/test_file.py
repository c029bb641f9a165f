"""`advise` on a bare file: each kind is found where it is planted, and its estimate is near the truth."""

import random

import pytest
from browser import watched_page
from size.samples import IREE_TARGETS, MODEL, TOOLS, build, steps
from support import trimtab

from trimtab import api
from trimtab.toolchain.loaded_size import loaded_size

pytestmark = pytest.mark.needs_compiler

NUMBERS = ", ".join(map(str, random.Random(1).choices(range(1 << 24, 1 << 30), k=3000)))
HEADER = f"""
extern volatile unsigned sink;
#define APART __attribute__((noinline))
static const int shared_table[] = {{{NUMBERS[: NUMBERS.index(",", 3000)]}}};
static inline __attribute__((always_inline)) unsigned churn(unsigned x) {{\n{steps(12)} return x; }}
"""
WASTEFUL = {
    "common.h": HEADER,
    "a.cc": f"""
        #include "common.h"
        volatile unsigned sink;
        int sparse[4000] = {{1, 2}};
        const char *labels[] = {{{", ".join(f'"label {n}"' for n in range(200))}}};
        APART unsigned twin_a(unsigned x) {{\n{steps(30)} return x; }}
        APART unsigned twin_b(unsigned x) {{\n{steps(30)} return x; }}
        template <int N> APART unsigned family(unsigned x) {{ x += N;\n{steps(10)} return x; }}
        unsigned twin_b(unsigned), lookup(unsigned), one_of_many(unsigned);
        int main(int n, char **) {{
          sparse[n]++;
          n += churn(n) + twin_a(n) + churn(n) + twin_b(n) + churn(n) + lookup(n) + churn(n) + one_of_many(n);
          n += family<1>(n) + family<2>(n) + churn(n) + family<3>(n) + family<4>(n) + churn(n);
          return labels[n % 200][6] + shared_table[n % 200];
        }}
    """,
    "b.cc": f"""
        #include "common.h"
        static const int unicode[] = {{{NUMBERS}}};
        APART unsigned lookup(unsigned x) {{ return unicode[x % 3000]; }}
        __attribute__((constructor)) static void also() {{ sink = shared_table[sink % 200]; }}
    """,
    "member.cc": f"""
        extern volatile unsigned sink;
        unsigned one_of_many(unsigned x) {{ return x + sink; }}
        unsigned dead_weight(unsigned x) {{\n{steps(100)} return x; }}
    """,
}
COMMAND = "clang++-19 -O2 -g -fuse-ld=lld -ffunction-sections -fdata-sections a.cc b.cc member.cc -lz"


@pytest.fixture(scope="module")
def wasteful(tmp_path_factory):
    return build(tmp_path_factory.mktemp("advice"), f"{COMMAND} -o app", files=WASTEFUL) / "app"


def by_kind(advice):
    return {each.kind: each for each in reversed(advice.findings)}


def test_each_kind_is_found_and_ranked(wasteful):
    advice = api.advise(wasteful)
    found = by_kind(advice)
    assert [each.bytes for each in advice.findings] == sorted(
        (each.bytes for each in advice.findings), reverse=True
    )
    assert not any(each.measured or not each.fix for each in advice.findings)
    assert {
        kind: each.names[0] for kind, each in found.items() if kind not in ("symbols", "debug-information")
    } == {
        "unreachable": "dead_weight()",
        "archive-member": "one_of_many()",
        "identical-functions": "twin_a()",
        "relative-relocations": ".rela.dyn",
        "needless-library": "libz.so.1",
        "duplicate-data": "shared_table",
        "nearly-zero-data": "sparse",
        "template-family": "family<>()",
        "pointer-table": "labels",
        "retainer": "lookup()",
        "inlined-code": "churn",
    }
    assert found["retainer"].chain == ["_start", "main", "lookup()"]
    assert found["inlined-code"].names[1].endswith("common.h")
    assert "relr = true" in found["relative-relocations"].fix
    assert "newer C library" in found["relative-relocations"].cost


@pytest.mark.parametrize(
    ("kind", "flag"),
    [
        ("unreachable", "-Wl,--gc-sections"),
        ("identical-functions", "-Wl,--icf=all"),
        ("relative-relocations", "-Wl,-z,pack-relative-relocs"),
    ],
)
def test_an_estimate_is_near_what_its_flag_saves_and_then_goes(wasteful, kind, flag):
    fixed = build(wasteful.parent, f"{COMMAND} {flag} -o fixed", files={}) / "fixed"
    saved = loaded_size(wasteful).loaded - loaded_size(fixed).loaded
    kinds = {kind, "duplicate-data"} if "icf" in flag else {kind}  # lld folds constants too
    assert sum(by_kind(api.advise(wasteful))[each].bytes for each in kinds) == pytest.approx(saved, rel=0.15)
    assert kind not in by_kind(api.advise(fixed))


def test_a_tight_file_gets_no_advice_and_a_loose_one_does(tmp_path):
    tight = "gcc -Os -s -fno-asynchronous-unwind-tables -no-pie -Wl,--gc-sections SOURCES -o app"
    files = {"a.c": "int main(void) { return 0; }"}
    assert api.advise(build(tmp_path, tight.replace("SOURCES", "a.c"), files=files) / "app").findings == []
    assert "Nothing was found" in trimtab("advise", tmp_path / "app").stdout
    files = {"a.c": "".join(f"int f{n}(int x) {{ return x * {n + 2}; }}" for n in range(40)) + files["a.c"]}
    found = by_kind(api.advise(build(tmp_path, "gcc -O1 -g -rdynamic a.c -o app", files=files) / "app"))
    assert found.keys() == {"unwind-tables", "unused-exports", "symbols", "debug-information"}


def test_each_flag_for_an_iree_module_saves_about_what_is_said(samples, tmp_path):
    findings = api.advise(module := samples.iree()).findings
    assert len(findings) == 3
    flags = " ".join(each.names[0] for each in findings)
    command = f"{TOOLS}/iree-compile {IREE_TARGETS['cpu']} {flags} m.mlir -o small.vmfb"
    small = build(tmp_path, command, files={"m.mlir": MODEL}) / "small.vmfb"
    saved = module.stat().st_size - small.stat().st_size
    assert sum(each.bytes for each in findings) == pytest.approx(saved, rel=0.3)
    assert api.advise(small).findings == []


def test_a_file_with_no_graph_says_why_there_is_no_more(samples):
    assert "no roots" in api.advise(samples.archive).notes[0]
    assert "and a file was named" in " ".join(
        trimtab("advise", samples.program, "--options", status=2).stderr.split()
    )


def test_the_page_and_the_markdown_agree_with_the_json_and_keep_names_as_text(wasteful, tmp_path):
    (file := tmp_path / "<img src=x onerror=alert(1)>").write_bytes(wasteful.read_bytes())
    outputs = ("--html", tmp_path / "a.html", "--markdown", tmp_path / "a.md", "--json", "-")
    findings = trimtab("advise", file, *outputs).json["findings"]
    assert "\\<img" in (text := (tmp_path / "a.md").read_text())
    assert text.count("<br>estimate") == len(findings)
    with watched_page() as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((tmp_path / "a.html").as_uri())
        assert page.locator(".finding h3").all_inner_texts() == [each["title"] for each in findings]
        assert f"may save about {findings[0]['bytes']:,}." in page.inner_text("h1")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
