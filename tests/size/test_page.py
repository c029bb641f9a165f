"""The treemap page, in Chromium."""

import re

import pytest
from browser import watched_page
from size.samples import HOSTILE, build
from support import trimtab


@pytest.fixture
def opened(tmp_path):
    with watched_page() as page:

        def open_page(*arguments):
            trimtab("size", "--html", tmp_path / "size.html", *arguments)
            page.goto((tmp_path / "size.html").as_uri())
            return page

        yield open_page


def listed(page):
    return page.eval_on_selector_all(
        "#list td:first-child", "cells => cells.map(each => each.firstChild.textContent)"
    )


def test_the_map_zooms_and_the_search_finds(samples, opened):
    page = opened(samples.program, "-d", "compileunits,symbols")
    assert page.inner_text("h1") == f"{samples.program.stat().st_size:,} bytes"
    largest = listed(page)[0]
    page.select_option("#measure", "vm")
    page.click("#canvas", position={"x": 20, "y": 8})
    assert page.locator("#trail button").all_inner_texts() == ["All", "lib/engine.c"]
    assert listed(page)[:3] == ["zeros", "lookup", "heavy"]
    page.hover("#canvas", position={"x": 30, "y": 30})
    assert page.inner_text("#tip").startswith("zeros\n5,000 bytes")
    page.keyboard.press("Escape")
    page.select_option("#measure", "file")
    assert listed(page)[0] == largest
    page.fill("#search", "HIDD")
    assert listed(page) == ["hidden"]
    page.fill("#search", "no such name")
    assert page.inner_text("#summary") == "Nothing matches."


SOURCES = {
    "main.cpp": "#include <string>\nint work(const std::string &);\nint domain_table[900] = {1};\n"
    "int main(int, char **words) { return work(words[0]); }",
    "work.cpp": "#include <string>\nint work(const std::string &text) { return text.size(); }",
}


@pytest.mark.needs_compiler
def test_a_debug_build_is_split_by_source_file_and_the_view_is_in_the_address(tmp_path, opened):
    app = build(tmp_path, "g++ -g main.cpp work.cpp -o app", files=SOURCES) / "app"
    page = opened(app)
    assert listed(page)[:2] == ["main.cpp", "work.cpp"]
    assert float(re.search(r"([\d.]+)% none", page.inner_text("header"))[1]) < 20
    page.get_by_role("button", name="work.cpp").click()
    page.locator("#search").press_sequentially("no such")
    assert page.locator("#trail button").all_inner_texts() == ["All", "work.cpp"]
    page.reload()
    assert page.inner_text("#summary") == "Nothing matches."
    page.go_back()
    assert "work()" in listed(page)
    page.go_back()
    assert listed(page)[0] == "main.cpp"
    page.select_option("#split", "sections,symbols")
    assert ".text" in listed(page)

    page = opened(app, "-d", "sections,compileunits,symbols")
    page.fill("#search", "main")
    assert listed(page)[0] == "main"
    assert listed(page).count("main.cpp") == listed(page).count("domain_table") == 1
    page.locator("tr", has_text=re.compile("^main.cpp")).locator("summary").click()
    page.get_by_role("button", name=".text", exact=True).first.click()
    assert page.locator("#trail button").all_inner_texts()[:2] == ["All", ".text"]

    ends = {
        "ns::parse(s<char, std::allocator<char>> const&)": "parse(s<char, std::allocator<char>> const&)",
        "std::vector<a::b>::push_back()": "push_back()",
        "(anonymous namespace)::Big::operator<(a::b)": "operator<(a::b)",
        "a::operator/(a::b)": "operator/(a::b)",
        "<a::B as core::Debug>::fmt": "fmt",
        "src/lib/": "lib/",
        "[section a/b]": "[section a/b]",
    }
    assert page.evaluate("names => names.map(lastPart)", list(ends)) == list(ends.values())


def test_a_diff_is_sorted_by_the_change_that_it_shows(samples, opened):
    page = opened("-d", "sections,symbols", samples.stripped, "--", samples.program)
    changes = [
        abs(int(each.replace(",", ""))) for each in page.locator("#list td:nth-child(2)").all_inner_texts()
    ]
    assert changes == sorted(changes, reverse=True)
    assert "within it" in page.inner_text("#list")
    page = opened("--source-filter", "debug_info", "-d", "sections", samples.stripped, "--", samples.program)
    page.select_option("#change", "new")
    assert page.inner_text("#summary") == "Nothing is new."


def test_a_diff_is_filtered_by_kind_of_change(samples, opened):
    page = opened("-d", "symbols", samples.stripped, "--", samples.program)
    page.select_option("#change", "gone")
    assert "hidden" in listed(page)
    page.select_option("#change", "new")
    assert "hidden" not in listed(page)
    assert "[unnamed functions]" in listed(page)


def test_names_stay_text(samples, opened):
    page = opened(samples.hostile, "-d", "symbols")
    assert {name for name in HOSTILE if name.isprintable()} <= set(listed(page))
    assert page.locator("img").count() == 0


@pytest.mark.needs_compiler
def test_the_work_of_drawing_does_not_grow_with_100000_symbols(tmp_path, opened):
    assembly = "".join(f"f{n}: .fill {1 + n % 50}\n.size f{n},{1 + n % 50}\n" for n in range(100_000))
    page = opened(build(tmp_path, "gcc -c a.s", files={"a.s": assembly}) / "a.o", "-d", "symbols")
    assert page.inner_text("#summary").startswith("100,0")
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    page.fill("#search", "f99999")
    assert listed(page) == ["f99999"]
