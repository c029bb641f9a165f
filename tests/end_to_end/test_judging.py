import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from support import BENCHMARK, TARGETS, TRAIN

from trimtab import api

SUITE = r"""
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
#ifdef __OPTIMIZE_SIZE__
  if (!strcmp(words[1], "fragile")) return 1;
#endif
  if (!strcmp(words[1], "alternating")) return unlink("mark") ? close(creat("mark", 0600)), 1 : 0;
  return !strcmp(words[1], "broken") ? 1 : !strcmp(words[1], "skips") ? 77 : 0;
}
"""


def with_main(project, body):
    headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    project.write({"main.c": f"{headers}int main(int n, char **w) {{\n{body}\n}}\n"})


@pytest.mark.sweep_for(compiler="clang-19")
def test_only_a_test_that_the_profile_breaks_is_held_against_it(project, compiler):
    project.write({"main.c": SUITE})
    tests = "".join(
        f"add_test(NAME {name} COMMAND app {name})\n" for name in ("steady", "broken", "alternating", "skips")
    )
    odd = """
        cmake_policy(SET CMP0110 NEW)
        add_test(NAME "fragile (a+b)" COMMAND app fragile)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    """
    project.cmake(f"{TARGETS}enable_testing()\n{tests}{odd}")
    project.config(compiler=compiler)
    result = project.evaluate("lto,size")
    assert result["size"]["decision"] == "reject"
    assert result["size"]["tests"]["broken"] == ["fragile (a+b)"]
    assert result["lto"]["decision"] != "reject"
    assert (result["lto"]["tests"]["preexisting"], result["lto"]["tests"]["unsteady"]) == (
        ["broken"],
        ["alternating"],
    )
    assert result.json["recommended"] != "size"


def test_tests_run_the_stripped_and_bolted_file(project):
    project.write({"inspect": '#!/bin/sh\nreadelf -SW "$1" > sections && ! grep -q symtab sections\n'})
    project.cmake(
        TARGETS
        + "enable_testing()\nadd_test(NAME inspect COMMAND ${CMAKE_SOURCE_DIR}/inspect $<TARGET_FILE:app>)"
    )
    project.config(TRAIN)
    bolt = project.evaluate("bolt").built("bolt")
    assert bolt["tests"]["passed"] == 1
    assert ".bolt.org.text" in Path(bolt["build"], "sections").read_text()


def test_a_test_program_that_no_longer_links_is_a_broken_test(project):
    project.write(
        {
            "extra.c": "#ifndef LEAN\nint extra(void) { return 0; }\n#endif\n",
            "check.c": "int extra(void);\nint main(void) { return extra(); }\n",
        }
    )
    project.cmake(
        TARGETS
        + (
            "target_sources(core PRIVATE extra.c)\nadd_executable(check check.c)\n"
            "target_link_libraries(check core)\nenable_testing()\nadd_test(NAME check COMMAND check)"
        )
    )
    project.config("[profile.size]\ndefines = ['LEAN']")
    result = project.evaluate("size")
    assert result["release"]["tests"]["passed"] == 1
    assert (result["size"]["decision"], result["size"]["tests"]["broken"]) == ("reject", ["check"])


def test_a_suite_that_was_asked_for_and_ran_nothing_is_an_error(project):
    project.cmake(TARGETS + "enable_testing()")
    assert "No tests were run" in project.evaluate("lto").stderr
    project.config("[tests]\nrunner = 'ctest'")
    assert "CTest ran no tests" in project.evaluate("lto", status=2).stderr


def test_changed_output_rejects_unless_it_is_masked_turned_off_or_varies(project):
    with_main(project, 'printf("%s pid %d\\nlevel %d\\n", w[0], getpid(), LEVEL);')
    project.cmake("add_compile_definitions(LEVEL=1)\n" + TARGETS)
    benchmarks = {"plain": "", "masked": "mask = ['^level']", "off": "check_output = false"}
    tables = "".join(
        f"[[benchmark]]\nname = '{name}'\nrun = '{{build}}/app'\n{more}\n"
        for name, more in benchmarks.items()
    )
    project.config(tables + "[profile.wrong]\ndefines = ['LEVEL=2']")
    result = project.evaluate("lto,wrong")
    assert [check["outcome"] for check in result["wrong"]["outputs"]] == ["changed", "unchecked", "unchecked"]
    assert result["wrong"]["decision"] == "reject"
    assert "was 'level 1' and is now 'level 2'" in result["wrong"]["why"]
    assert result["lto"]["outputs"][0]["outcome"] == "same"


def test_written_files_are_compared_and_a_crash_rejects(project):
    with_main(
        project,
        (
            "#ifdef CRASH\nabort();\n#endif\n"
            'fprintf(fopen(w[1], "w"), "%d %d", getchar(), atoi(getenv("SEED")) + LEVEL);'
        ),
    )
    project.cmake("add_compile_definitions(LEVEL=1)\n" + TARGETS)
    project.write({"input": "A"})
    benchmark = (
        "[[benchmark]]\nrun = '{build}/app {build}/out'\n"
        "outputs = ['{build}/out']\nstdin = 'input'\nenv = {SEED = '10'}\n"
    )
    project.config(benchmark + "[profile.wrong]\ndefines = ['LEVEL=2']\n[profile.crash]\ndefines = ['CRASH']")
    result = project.evaluate("crash,wrong")
    assert "was '65 11' and is now '65 12'" in result["wrong"]["why"]
    assert (result["crash"]["decision"], result["crash"]["comparisons"]) == ("reject", [])
    assert "SIGABRT" in result["crash"]["why"]


def report_times(project, quick_time):
    """A benchmark that prints the time that it is told to, so that a verdict needn't rest on a clock."""
    entry = r"{\"name\": \"BM_a\", \"real_time\": %f, \"cpu_time\": 1, \"time_unit\": \"ms\"}"
    with_main(project, f'printf("{{\\"benchmarks\\": [{entry}]}}", TIME + getpid() % 7 * 1e-3);')
    project.cmake(
        f"add_compile_definitions(TIME=100)\n{TARGETS}enable_testing()\nadd_test(NAME runs COMMAND app)"
    )
    benchmark = "[[benchmark]]\nname = 'suite'\nrun = '{build}/app'\nformat = 'google-benchmark'\n"
    project.config(benchmark + f"[profile.quick]\ndefines = ['TIME={quick_time}']")


def test_a_benchmarks_own_times_decide(project):
    report_times(project, 80)
    result = project.evaluate("quick")
    [comparison] = result["quick"]["comparisons"]
    assert (comparison["name"], comparison["outcome"], comparison["rounds"]) == ("suite/BM_a", "faster", 20)
    assert comparison["low"] <= comparison["ratio"] == pytest.approx(0.8, abs=1e-3)
    assert (result["quick"]["decision"], result.json["recommended"], result["release"]["decision"]) == (
        "ship",
        "quick",
        None,
    )


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_reports_hold_the_evidence_and_keep_users_text_as_text(project, tmp_path):
    hostile = "<script>x</script> | [red]*a*[/] @team \x1b[2J"
    project.write({"core.c": (project.root / "core.c").read_text() + '#warning "<img src=x>"\n'})
    benchmark = f"[[benchmark]]\nname = {json.dumps(hostile)}\nrun = '{{build}}/app 9'\n"
    project.config(benchmark + BENCHMARK + "[profile.bad]\ncflags = ['-fno-such-flag']", name=hostile)
    outputs = ["--json", tmp_path / "r.json", "--markdown", tmp_path / "r.md", "--html", tmp_path / "r.html"]
    shown = project.run("evaluate", "--profiles", "bad,size", *outputs)
    result = json.loads((tmp_path / "r.json").read_text())

    assert (result["format"], result["baseline"], result["project"]) == (1, "release", hostile)
    assert [each["status"] for each in result["profiles"]] == ["built", "failed", "built"]
    assert len(result["profiles"][2]["measurements"][0]["cpu"]["samples"]) == 20
    assert "[red]*a*[/]" in shown.stdout
    assert "\x1b" not in shown.stdout + shown.stderr

    page = Page(Path(result["report"]).read_text())
    assert (tmp_path / "r.html").read_text() == Path(result["report"]).read_text()
    assert not {"script", "img", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 4
    for text in (
        "<script>x</script>",
        "<img src=x>",
        "-Wl,--gc-sections",
        "-fno-such-flag",
        "Clang 19",
        result["why"],
    ):
        assert text in page.text

    markdown = (tmp_path / "r.md").read_text()
    assert r"\<script\>x\</script\> \| \[red\]\*a\*\[/\]" in markdown
    assert "@team" not in markdown
    assert f"{result['profiles'][2]['artifacts'][0]['bytes']:,}" in markdown


@pytest.mark.sweep_for(compiler="clang-19")
def test_reports_say_where_each_profiles_bytes_went(project, compiler):
    project.cmake(TARGETS + 'file(WRITE ${CMAKE_BINARY_DIR}/notes.txt "no binary")')
    project.config(compiler=compiler, artifacts=["app", "notes.txt"])
    result = project.evaluate("size")
    shipped = {name: sum(each["bytes"] for each in result[name]["artifacts"]) for name in ("release", "size")}
    sections, units, symbols = result["size"]["size_changes"]
    assert result["release"]["size_changes"] == []
    assert (sections["base_filesize"], sections["filesize"]) == (
        shipped["release"],
        shipped["size"] - shipped["release"],
    )
    largest = [min(each["rows"], key=lambda row: row["filesize"]) for each in (sections, units, symbols)]
    assert [row["name"] for row in largest] == [".rodata", "core.c", "unused_table"]
    assert (largest[2]["filesize"], largest[2]["change"]) == (-40000, "gone")
    names = [row["name"] for each in (sections, units, symbols) for row in each["rows"]]
    assert "[padding and headers]" in names
    assert not [name for name in names if re.match(r"\[(Unmapped|LOAD|ELF|padding\])", name)]
    page = Path(result.json["report"])
    assert re.search(r"unused_table\s+-40,000\s+gone", Page(page.read_text()).text)
    assert "| unused_table | -40,000 (gone) |" in page.with_name("report.md").read_text()

    project.config(compiler=compiler, debug_info=False)
    assert [each["sources"] for each in project.evaluate("size")["size"]["size_changes"]] == [
        ["sections"],
        ["symbols"],
    ]


def test_the_python_api_returns_what_the_commands_write(project, capfd):
    evaluation = api.evaluate(project.root / "trimtab.toml", profiles=["size"])
    built = api.build(project.root / "trimtab.toml", profiles=["size"])
    assert evaluation.profiles[1].decision == "offer"
    assert Path(evaluation.report).exists()
    assert built.profiles[0].artifacts == evaluation.profiles[1].artifacts
    assert api.compare("true", ["true"], max_rounds=20).comparisons[0].rounds == 20
    with pytest.raises(api.TrimtabError, match="Did you mean 'size'"):
        api.build(project.root, profiles=["sise"])
    assert capfd.readouterr() == ("", "")
