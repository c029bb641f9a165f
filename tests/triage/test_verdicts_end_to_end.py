from xml.etree import ElementTree

import pytest
from junitparser import JUnitXml
from triage_support import ODD, expect, expected, from_clean_shell, suite, triage, turns

from trimtab import api

# At most SEATS tests can sit at once.
SEAT = r"""
int sit(void) {
  char seat[] = "seat0";
  for (; seat[4] < '0' + SEATS; seat[4]++)
    if (open(seat, O_CREAT | O_EXCL, 0600) >= 0) return usleep(120000), unlink(seat);
  return 3;
}
"""
MARKED = "[tests]\nexpectations = 'expected.json'\n"


@pytest.mark.sweep_for(compiler="clang-19")
def test_each_way_to_fail_gets_its_verdict_and_write_makes_the_gate_pass(project, compiler):
    bodies = {
        "fine": "",
        "crash": "if (ODD) return stumble();",
        "always": "return 1;",
        "moody": "return n % 3 == 1;",
        "rare": "return ODD && n % 4 == 1;",
        "once": "return n == 1;",
        "mended": "",
    }
    suite(project, bodies, MARKED + "jobs = 1", compiler=compiler)
    expect(project, flags=["--keep"], expected_run_failures=["mended"])
    before = project.files()
    report = triage(project, "--reruns", "30")
    assert report.verdicts == {
        "crash": "caused",
        "always": "preexisting",
        "moody": "flaky",
        "rare": "caused",
        "once": "flaky",
        "mended": "unexpected-pass",
    }
    assert (report["format"], report["total"], report["passed"]) == (1, 7, 1)
    crash, rare = report.test("crash"), report.test("rare")
    assert (crash["signal"], crash["steady"], rare["signal"], rare["steady"]) == (
        "SIGSEGV",
        True,
        None,
        False,
    )
    assert crash["counts"]["alone"] == {"failures": 5, "runs": 5}
    assert crash["counts"]["baseline"] == {"failures": 0, "runs": turns(project, "release", "crash")}
    assert rare["confidence"] > 0.95
    assert "% confidence" in rare["why"]
    assert "stumble () at " in crash["diagnostics"]
    assert from_clean_shell(crash["reproduce"]).returncode in (139, -11)
    assert project.files() == before

    for path in project.root.rglob("*.turns"):
        path.unlink()
    written = triage(project, "--write", "--reruns", "30")
    assert expected(project) == {
        "config_name": "cpu",
        "flags": ["--keep"],
        "expected_run_failures": ["always", "crash"],
        "skip_run_tests": ["moody", "once", "rare"],
    }
    assert "Every profile now skips rare" in written["warnings"][0]
    rare_runs = turns(project, "odd", "rare")
    after = triage(project, status=0)
    assert after.verdicts == {"crash": "expected", "always": "expected"}
    assert (after["skipped"], after["added_runs"], turns(project, "odd", "rare")) == (3, 0, rare_runs)


def test_a_green_suite_runs_once_and_builds_no_baseline(project, capfd):
    suite(project, {"one": "", "two": ""})
    result = api.triage(project.root, profile="odd")
    assert (result.passed, result.tests, result.added_runs) == (2, [], 0)
    assert [turns(project, "odd", name) for name in ("one", "two")] == [1, 1]
    assert not (project.root / ".trimtab/profiles/release/build/app").exists()
    assert capfd.readouterr() == ("", "")


def test_five_failures_in_a_large_suite_add_at_most_100_runs(project):
    failing = {
        "crash": "if (ODD) return stumble();",
        "always": "return 1;",
        "moody": "return n % 2;",
        "rare": "return ODD && n % 3 == 1;",
        "once": "return n == 1;",
    }
    suite(project, failing | {f"fine{number}": "" for number in range(80)}, compiler="gcc")
    report = triage(project, quick=False)
    counted = sum(path.stat().st_size for path in project.root.rglob("*.turns"))
    assert report["added_runs"] == counted - 85 <= 100
    assert [name for name, verdict in report.verdicts.items() if verdict == "caused"] == ["crash", "rare"]
    assert (turns(project, "odd", "fine79"), turns(project, "release", "fine79")) == (1, 0)


@pytest.mark.parametrize(("seats", "others"), [(3, 0), (1, 60)])
def test_parallel_failures_get_the_highest_job_count_that_passes(project, seats, others):
    bodies = {f"guest{number}": "return sit();" for number in range(5)}
    bodies |= {f"fine{number}": "" for number in range(others)}
    suite(project, bodies, "[tests]\njobs = 5", extra=f"#define SEATS {seats}\n{SEAT}")
    report = triage(project, status=0)
    assert set(report.verdicts.values()) == {"parallel"}
    assert (report["job_limit"]["jobs"], report["job_limit"]["whole_suite"]) == (seats, not others)
    assert report["edits"] == []
    assert from_clean_shell(report["tests"][0]["reproduce"]).returncode
    assert triage(project, "--jobs", seats, status=0)["tests"] == []


def test_a_test_that_needs_an_earlier_one_is_not_taken_for_preexisting(project):
    reads = 'return ODD || access("{}.turns", F_OK);'
    bodies = {"first": "", "second": reads.format("first"), "set_up": "", "user": reads.format("set_up")}
    order = """
        set_tests_properties(second PROPERTIES DEPENDS first)
        set_tests_properties(set_up PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED data)
    """
    suite(project, bodies | {"writer": "", "silent": reads.format("writer")}, "[tests]\njobs = 1", order)
    report = triage(project)
    assert report.verdicts == {"second": "caused", "user": "caused", "silent": "preexisting"}
    assert "ctest" in report.test("user")["reproduce"]
    assert from_clean_shell(report.test("user")["reproduce"]).returncode
    assert triage(project, "--whole-suite").verdicts["silent"] == "caused"


def test_a_fault_that_depends_on_addresses_is_steady_unless_they_are_left_random(project):
    body = {"where": 'FILE *f = fopen("seen", "a"); fprintf(f, "%p\\n", (void *)main); return 1;'}
    seen = project.root / ".trimtab/profiles/release/build/seen"
    suite(project, body)
    triage(project, profile="release", status=0)
    assert len(set(seen.read_text().split())) == 1
    suite(project, body, "[tests]\nrandom_addresses = true")
    triage(project, profile="release", status=0)
    assert len(set(seen.read_text().split())) > 2


def test_the_compile_lists_cover_tests_whose_build_step_fails(project):
    project.write(
        {
            "part.c": "#ifdef ODD\n#error not when odd\n#endif\nint main(void) { return 0; }\n",
            "never.c": "#error never\n",
            "wrap": '#!/bin/sh\n"$1"\n',
        }
    )
    cmake = """
        add_executable(part part.c)
        add_executable(never never.c)
        add_test(NAME direct COMMAND part)
        add_test(NAME wrapped COMMAND ${CMAKE_SOURCE_DIR}/wrap $<TARGET_FILE:part>)
        add_test(NAME unrun COMMAND part)
        add_test(NAME unbuilt COMMAND part)
        add_test(NAME never COMMAND never)
    """
    suite(project, {"mended": "", "moved": "return ODD;"}, MARKED, cmake, scope=["app", "part"])
    expect(
        project,
        skip_compile_tests=["unbuilt"],
        skip_run_tests=["unrun"],
        expected_compile_failures=["mended", "moved"],
        expected_run_failures=["direct"],
    )
    report = triage(project, "--write", "--bisect")
    assert report.test("direct")["culprits"] == []  # its error names the file already
    assert report.verdicts == {
        **dict.fromkeys(["direct", "wrapped", "unrun", "moved"], "caused"),
        "never": "preexisting",
        "mended": "unexpected-pass",
    }
    assert "not when odd" in report.test("wrapped")["diagnostics"]
    assert "not when odd" in from_clean_shell(report.test("direct")["reproduce"]).stdout
    assert expected(project)["expected_compile_failures"] == ["direct", "never", "unrun", "wrapped"]
    assert expected(project)["expected_run_failures"] == ["moved"]
    after = triage(project, status=0)
    assert (set(after.verdicts.values()), after["warnings"]) == ({"expected"}, [])


def test_a_profiles_own_file_takes_the_place_of_the_shared_one(project):
    suite(
        project,
        {"fine": "", "crash": "if (ODD) abort();"},
        MARKED + "[profile.own]\nextends = 'odd'\nexpectations = 'lists/own.json'",
    )
    expect(project, expected_run_failures=["crash", "gone"])
    shared = (project.root / "expected.json").read_bytes()
    assert "lists 1 test(s) that the suite lacks: gone" in triage(project, status=0)["warnings"][0]
    assert triage(project, "--write", profile="own").verdicts == {"crash": "caused"}
    assert expected(project, "lists/own.json")["expected_run_failures"] == ["crash"]
    assert (project.root / "expected.json").read_bytes() == shared


def test_marking_hides_nothing_from_evaluate(project):
    entry = r"{\"name\": \"BM\", \"real_time\": %f, \"cpu_time\": 1, \"time_unit\": \"ms\"}"
    bodies = {
        "time": f'printf("{{\\"benchmarks\\": [{entry}]}}", (ODD ? 50 : 100) + getpid() % 7 * 1e-3);',
        "crash": "if (ODD) return stumble();",
        "always": "return 1;",
    }
    tables = "[[benchmark]]\nrun = \"sh -c 'cd {build} && ./app time'\"\nformat = 'google-benchmark'\n"
    profiles = {"excused": "expected_run_failures", "skipping": "skip_run_tests"}
    for name, key in profiles.items():
        expect(project, f"{name}.json", **{key: ["crash", "always"]})
        tables += f"[profile.{name}]\nextends = 'odd'\nexpectations = '{name}.json'\n"
    suite(project, bodies, tables)
    result = project.evaluate("odd,excused,skipping")
    assert (result["odd"]["decision"], result["odd"]["tests"]["broken"]) == ("reject", ["crash"])
    for name in profiles:
        assert (result[name]["decision"], result[name]["tests"]["masked"]) == ("offer", ["crash"])
        said = "takes 50% less time. It is built with ODD, unlike release. Its expectations excuse 1 test(s)"
        assert said in result[name]["why"]
    page = (project.root / ".trimtab/report/index.html").read_text()
    assert "<h2>Test failures</h2>" in page
    assert "stumble () at " in page
    assert (
        "| odd | crash | caused | died of SIGSEGV |"
        in (project.root / ".trimtab/report/report.md").read_text()
    )


def test_every_report_keeps_a_tests_name_and_bytes_as_text(project, tmp_path):
    name = "<b>a|b</b> [red]*x* $(id) 'q' @team"
    noise = r'fwrite("<script>\xff\xfe\0\x1b[2J]]>```\xef\xbf\xbe end", 1, 28, stdout); return ODD;'
    cmake = f"cmake_policy(SET CMP0110 NEW)\nadd_test(NAME [=[{name}]=] COMMAND app noise)\n"
    cmake += f"set_tests_properties([=[{name}]=] PROPERTIES FAIL_REGULAR_EXPRESSION never)\n"
    suite(project, {"noise": noise, "fine": "", "always": "return 1;"}, "[tests]\nexclude = '^noise'", cmake)
    files = ["--markdown", tmp_path / "r.md", "--junit", tmp_path / "r.xml"]
    shown = project.run("triage", "--profile", "odd", "--quick", *files, status=1).stdout
    assert name in shown
    assert "<script>\ufffd\ufffd" in shown
    assert "\x1b" not in shown
    reproduced = from_clean_shell(shown.split("Reproduce: ")[1].splitlines()[0] + " | grep -a 'tests failed'")
    assert "1 tests failed out of 1" in reproduced.stdout

    markdown = (tmp_path / "r.md").read_text()
    assert r"| \<b\>a\|b\</b\> \[red\]\*x\* \$(id)" in markdown
    assert "\n``````text\n<script>" in markdown

    [cases] = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    assert (cases.tests, cases.failures, cases.skipped) == (3, 1, 1)
    assert [case.name for case in cases if case.is_failure] == [name]

    project.evaluate("odd")
    page = (project.root / ".trimtab/report/index.html").read_text()
    assert ("&lt;script&gt;" in page, "<script>" in page, "<b>a|b" in page) == (True, False, False)
    only = project.run("triage", "--profile", "odd", "--test", "fine", "--junit", "-").stdout
    assert [case.get("name") for case in ElementTree.fromstring(only).iter("testcase")] == ["fine"]


@pytest.mark.parametrize(
    ("tables", "arguments", "message"),
    [
        ("[tests]\ninclude = 'nothing'", [], "CTest ran no tests"),
        ("[tests]\ninclude = '('", [], "can't read 'include'"),
        ("[tests]\nexpectations = 'all.json'", [], "All 1 were skipped"),
        ("[tests]\nrunner = 'none'", [], "nothing to triage"),
        ("[tests]\nrunner = 'command'", [], "names no command"),
        ("[tests]\nrunner = 'command'\nrun = 'no-such-tool'", [], "'no-such-tool' was not found"),
        ("[tests]\nrunner = 'command'\nrun = 'true {junit}'", [], "ran no tests"),
        ("[tests]\nrunner = 'command'\nrun = 'false {junit}'", [], "ran no tests"),
        ("[tests]\nrun = 'true'", [], "for another runner"),
        ("", ["--write"], "needs an expectations file"),
        ("", ["--test", "fien"], "Did you mean 'fine'?"),
        ("", ["--jobs", "0"], "--jobs"),
        ("[tests]\nexpectations = 'all.json'", ["--json", "all.json"], "would be overwritten"),
    ],
)
def test_bad_input_is_an_error_that_says_what_to_do(project, tables, arguments, message):
    suite(project, {"fine": ""}, tables, compiler="gcc")
    expect(project, "all.json", skip_run_tests=["fine"])
    assert message in project.run("triage", "--profile", "odd", *arguments, status=2).stderr


def test_a_project_with_no_suite_or_a_profile_that_does_not_build_is_never_a_pass(project):
    project.config(ODD + "[profile.bad]\ncflags = ['-fno-such-flag']")
    assert "CTest ran no tests" in project.run("triage", "--profile", "odd", status=2).stderr
    assert "-fno-such-flag" in project.run("triage", "--profile", "bad", status=1).stderr


@pytest.mark.parametrize("command", [["triage", "--write", "--profile"], ["evaluate", "--profiles"]])
def test_a_malformed_expectations_file_is_named_with_its_line_and_left_alone(project, command):
    suite(project, {"always": "return 1;"}, MARKED)
    project.write({"expected.json": '{\n  "skip_run_tests": [\n    "a"\n    "b"\n  ]\n}\n'})
    before = project.files()
    assert "expected.json, line 4: expected ','" in project.run(*command, "odd", status=2).stderr
    assert project.files() == before
    assert not (project.root / ".trimtab/profiles/odd").exists()
