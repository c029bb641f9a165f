import json
import sys

import pytest
from support import is_running
from triage_support import ODD, PRELUDE, expect, expected, from_clean_shell, program, triage, turns

COMMAND = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "checks"]  # that plugin loads slowly
PYTEST = f"[tests]\nrunner = 'pytest'\nrun = {json.dumps(COMMAND)}\n"
LIBRARY = """
int crash(void) { return ODD ? stumble() : 0; }
int answer(void) { char *volatile p = malloc(4); free(p); return ODD ? p[1] | 1 : 42; }
int hang(void) { while (ODD) pause(); return 0; }
#if !ODD
int optional(void) { return 0; }
#endif
"""
LOAD = "import ctypes, os, pytest\nlib = ctypes.CDLL(os.environ['TRIMTAB_BUILD'] + '/libapp.so')\n"


def python_suite(project, files, tables="", **keys):
    project.write(
        {"lib.c": PRELUDE + LIBRARY, **{f"checks/{name}": LOAD + text for name, text in files.items()}}
    )
    project.cmake("add_library(app SHARED lib.c)")
    project.config(f"{PYTEST}{tables}\n{ODD}", **keys)


def test_pytest_carries_on_past_a_crash_a_hang_and_an_import_that_fails(project):
    tests = (
        "def test_before(): pass\n"
        "@pytest.mark.parametrize('word', ['a b'])\ndef test_crash(word): lib.crash()\n"
        "def test_hang(): lib.hang()\n"
        "def test_after(): pass\n"
        "def test_marked(): lib.crash()\n"
        "@pytest.mark.skip\ndef test_skipped(): pass\n"
    )
    files = {"test_main.py": tests, "test_optional.py": "lib.optional\ndef test_it(): pass\n"}
    python_suite(project, files, "timeout = 1.5\nexpectations = 'expected.json'")
    expect(project, skip_run_tests=["checks/test_main.py::test_marked"])
    before = project.files()
    report = triage(project, "--reruns", "10")
    assert {each["name"]: (each["verdict"], each["death"]["kind"]) for each in report["tests"]} == {
        "checks/test_main.py::test_crash[a b]": ("caused", "signal"),
        "checks/test_main.py::test_hang": ("caused", "timeout"),
        "checks/test_optional.py": ("caused", "build"),
    }
    assert (report["total"], report["passed"], report["skipped"]) == (7, 2, 2)
    crash = report.test("checks/test_main.py::test_crash[a b]")
    assert (crash["signal"], "stumble () at " in crash["backtrace"]) == ("SIGSEGV", True)
    assert "undefined symbol: optional" in report.test("checks/test_optional.py")["output"]
    assert project.files() == before
    reproduced = from_clean_shell(crash["reproduce"])
    assert (reproduced.returncode in (139, -11), "collected 1 item" in reproduced.stdout) == (True, True)


@pytest.mark.sweep
def test_pytest_loads_a_sanitized_library_and_notices_a_mended_import(project, compiler):
    files = {
        "test_main.py": "def test_answer(): assert lib.answer() == 42\n",
        "test_ok.py": "def test_it(): pass\n",
    }
    python_suite(project, files, "expectations = 'expected.json'", compiler=compiler)
    expect(project, expected_compile_failures=["checks/test_ok.py"])
    report = triage(project, "--write", quick=False)
    assert "heap-use-after-free" in report.test("checks/test_main.py::test_answer")["checks"][1]["summary"]
    assert expected(project)["expected_compile_failures"] == []
    assert expected(project)["expected_run_failures"] == ["checks/test_main.py::test_answer"]


@pytest.mark.sweep
def test_pytest_with_jobs_survives_a_crashed_worker(project, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")  # it needs xdist
    tests = "def test_crash(): lib.crash()\n" + "".join(f"def test_{each}(): pass\n" for each in "abcd")
    python_suite(project, {"test_main.py": tests}, "jobs = 2")
    report = triage(project)
    assert (report["passed"], report["suite_runs"], report["tests"][0]["signal"]) == (4, 5, "SIGSEGV")
    assert "2 workers" in (project.root / ".trimtab/profiles/odd/logs/test.log").read_text()


@pytest.mark.sweep
def test_pytest_that_collects_nothing_is_an_error(project):
    python_suite(project, {"helper.py": ""})
    assert "pytest ran no tests" in project.run("triage", "--profile", "odd", status=2).stderr
    project.write({"checks/conftest.py": "import no_such_module"})
    assert "pytest ran no tests" in project.run("triage", "--profile", "odd", status=2).stderr
    (project.root / "checks").rename(project.root / "moved")
    assert "file or directory not found" in project.run("triage", "--profile", "odd", status=2).stderr


# Runs `app` for each name, and writes JUnit as carelessly as some frameworks do.
HARNESS = r"""#!/bin/sh
cd "$1" && report="$2" && shift 2
cases=""
for name in "$@"; do
  name="${name#unit.}"
  ./app "$name" && inner="" ||
    inner="<failure message=\"exit code $?\">$(printf '\377\033[1m&#x1;')</failure>"
  cases="$cases<testcase classname=\"unit\" name=\"$name\">$inner</testcase>"
done
printf '<testsuites><testsuite>%s</testsuite></testsuites>' "$cases" > "$report"
case "$cases" in *failure*) exit 1 ;; esac
"""


@pytest.mark.parametrize(
    ("keys", "fine_runs"),
    [
        (
            "run = './harness {build} {junit} fine crash always'\nrerun = './harness {build} {junit} {test}'",
            1,
        ),
        ("run = './harness {build} out.xml fine crash always'\njunit = '{build}/*.xml'", 7),
    ],
)
def test_a_commands_junit_names_its_tests(project, keys, fine_runs):
    program(project, {"fine": "", "crash": "if (ODD) return stumble();", "always": "return 1;"})
    project.write({"harness": HARNESS})
    project.config(f"[tests]\nrunner = 'command'\n{keys}\n{ODD}")
    report = triage(project)
    assert report.verdicts == {"unit.crash": "caused", "unit.always": "preexisting"}
    crash = report.test("unit.crash")
    assert (crash["signal"], "stumble () at " in crash["backtrace"]) == ("SIGSEGV", True)
    assert turns(project, "odd", "fine") == fine_runs
    assert from_clean_shell(crash["reproduce"]).returncode == 1


def test_a_plain_command_is_one_test_and_may_flood_and_hang(project):
    script = '#!/bin/sh\ncd "$TRIMTAB_BUILD"\napp it && exit\nsleep 600 & echo $! > child\necho FIRST\nyes\n'
    project.write({"check": script})
    program(project, {"it": "return ODD;"})
    project.config(f"[tests]\nrunner = 'command'\nrun = './check'\ntimeout = 0.5\n{ODD}")
    [found] = triage(project)["tests"]
    assert (found["name"], found["verdict"], found["death"]["kind"]) == ("[command]", "caused", "timeout")
    assert found["output"].startswith("FIRST")
    assert "bytes left out]" in found["output"]
    assert not is_running(int((project.root / ".trimtab/profiles/odd/build/child").read_text()))
    assert project.evaluate("lto")["lto"]["tests"]["passed"] == 1


def test_a_command_that_dies_before_its_report_does_not_pass_on_an_old_one(project):
    write = 'fputs("<testsuite><testcase name=\'a\'/></testsuite>", fopen(w[2], "w"));'
    program(project, {"all": f"if (ODD && n > 1) abort(); {write}"})
    command = "run = \"sh -c 'cd {build} && ./app all out.xml'\"\njunit = '{build}/out.xml'"
    project.config(f"[tests]\nrunner = 'command'\n{command}\n{ODD}")
    assert triage(project, status=0)["passed"] == 1
    report = triage(project)
    assert (report.verdicts, report["passed"]) == ({"[command]": "caused"}, 0)


def test_a_rerun_that_runs_the_wrong_test_clears_nothing(project):
    program(project, {"fine": "", "crash": "return ODD;", "always": "return 1;"})
    project.write({"harness": HARNESS})
    keys = "run = './harness {build} {junit} crash always'\nrerun = './harness {build} {junit} no-{test}'"
    project.config(f"[tests]\nrunner = 'command'\n{keys}\n{ODD}")
    report = triage(project)
    assert report.verdicts == {"unit.crash": "caused", "unit.always": "preexisting"}
    assert "Alone, these tests did not run: unit.crash" in report["warnings"][0]
