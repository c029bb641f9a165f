"""Triage says what it knows as soon as it knows it."""

import json
import signal
import subprocess

import pytest
from support import TRIMTAB, wait_for_lines
from triage_support import ODD, Report, suite

from trimtab.base.model.triage import Edit
from trimtab.measure.tests import json_text
from trimtab.measure.tests.expectations import FAILS_RUN, SKIP_RUN, write_expectations

WARNS = "int main(void) {\n#ifdef ODD\n  int unused;\n#endif\n  return 0;\n}\n"


@pytest.mark.sweep_for(compiler="gcc")
def test_a_test_that_does_not_build_gets_its_error_and_a_cure_and_no_bisecting(project, compiler):
    project.write({"check.c": WARNS})
    project.cmake(
        """
        add_library(core STATIC core.c)
        add_executable(app main.c)
        add_executable(check check.c)
        target_link_libraries(app core)
        target_link_libraries(check core)
        target_compile_options(check PRIVATE -Wall -Werror)
        enable_testing()
        add_test(NAME check COMMAND check)
        """
    )
    project.config(ODD, compiler=compiler)
    done = project.run("triage", "--profile", "odd", "--bisect", "--json", "-", status=1)
    cure = 'cflags = ["-Wno-error=unused-variable"]'
    assert done.stderr.index(cure) < done.stderr.index("odd: test")
    finding = Report(done.json).test("check")
    assert (cure in finding["why"], "check.c:3" in finding["output"], done.json["bisection"]) == (
        True,
        True,
        None,
    )

    project.config(f"{ODD}{cure}\n", compiler=compiler)
    assert project.run("triage", "--profile", "odd", "--json", "-").json["passed"] == 1


def test_an_interrupted_triage_prints_what_it_has_and_invents_no_verdict(project, tmp_path):
    hold = tmp_path / "hold"
    waits = f'if (n > 1) {{ system("echo >> {hold}"); pause(); }} return ODD;'
    suite(project, {"good": "", "known": "return 1;", "slow": waits}, "[tests]\nexpectations = 'known.json'")
    project.write({"known.json": json.dumps({FAILS_RUN: ["known"]})})
    command = [*TRIMTAB, "triage", "--profile", "odd", "--write", "--json", "-"]
    with subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        wait_for_lines(hold, 1)
        run.send_signal(signal.SIGINT)
        printed, said = run.communicate()
    report = Report(json.loads(printed))
    assert (run.returncode, report["stopped"], report["written"]) == (130, True, False)
    assert (report["passed"], report.verdicts, report["undecided"]) == (1, {"known": "expected"}, ["slow"])
    assert "Stopped with no verdict yet on slow" in said


@pytest.mark.parametrize("indent", [None, 2])
def test_thousands_of_edits_take_three_readings_of_the_file(tmp_path, monkeypatch, indent):
    names, path, readings = [f"test {number:05}" for number in range(6000)], tmp_path / "known.json", []
    path.write_text(json.dumps({FAILS_RUN: names[::2]}, indent=indent))
    monkeypatch.setattr(
        json_text, "parse", lambda text, parse=json_text.parse: readings.append(1) or parse(text)
    )
    edits = [Edit("add", key, name) for key in (FAILS_RUN, SKIP_RUN) for name in names[1::2]]
    write_expectations(path, edits + [Edit("remove", FAILS_RUN, name) for name in names[::6]], "lto")
    wanted = {FAILS_RUN: sorted({*names} - {*names[::6]}), SKIP_RUN: names[1::2]}
    assert (json.loads(path.read_text()), len(readings)) == (wanted, 3)
