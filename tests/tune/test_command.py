"""`trimtab tune` on real compilers. An #ifdef stands in for a miscompile, and a fake clock for speed."""

import json
import signal
import subprocess
from pathlib import Path

import clock
import pytest
from browser import watched_page
from samples import as_make
from support import LIBRARY, TARGETS, TRIMTAB, output_of, wait_for_lines

HEADERS = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
TEST = "enable_testing()\nadd_test(NAME runs COMMAND app)\n"
BENCHMARK = "[[benchmark]]\nname = 'b'\nrun = '{build}/app'\n"
POINTERS = "const char *volatile words[600] = {" + '"w",' * 600 + "};\n"


def tune(project, *arguments, **options):
    return project.run("tune", "--json", "-", *arguments, **options).json


def program(project, body, top=""):
    main = f"{HEADERS}unsigned step(unsigned);\n{top}\nint main(int n, char **w) {{\n{body}\n}}\n"
    project.write({"main.c": main})


def takes(**milliseconds):
    """100 ms, or as long as the first macro that is defined says."""
    cases = "".join(
        f"#elif defined({name})\n{clock.statement(each)}\n" for name, each in milliseconds.items()
    )
    return f"\n#if 0\n{cases}#else\n{clock.statement(100)}\n#endif\n"


def trials_by_change(found):
    return {each["change"]: each for each in found["trials"]}


def test_the_smallest_build_is_written_built_and_adopted(project):
    program(project, "return step(1) != 4 || *words[n] != 'w';", POINTERS)
    project.cmake(TARGETS + TEST)
    project.config("# A note of mine.\n")
    found = tune(project, "--goal", "size", "--allow", "libc", "--builds", 2, "--write")
    winner, recipe = found["winner"], {each["knob"]: each for each in found["recipe"]}
    assert (winner["name"], winner["decision"], winner["costs"]) == ("tuned", "offer", ["libc"])
    assert (found["builds"] <= 2, found["relinks"] > 0, found["is_timed"]) == (True, True, False)
    assert "size alone" in str(found["warnings"])
    assert recipe["relr"]["bytes"] < -600 * 23
    assert not {"icf", "merge_strings", "as_needed"} & recipe.keys()
    assert winner["artifacts"][0]["bytes"] < found["judged"][1]["artifacts"][0]["bytes"]
    assert {each["cost"] for each in found["withheld"]} == {"identity", "unwind", "exports"}
    assert "# A note of mine.\n" in (project.root / "trimtab.toml").read_text()
    assert project.build("tuned")["tuned"]["identity"] == winner["identity"]
    adopted = project.run("adopt", "--profile", "tuned", "--json", "-").json
    assert (adopted["outcome"], adopted["verification"]["problems"]) == ("written", [])


@pytest.mark.sweep
def test_what_breaks_or_is_too_slow_is_named_and_the_search_goes_on(project, fake_clock):
    tables = "".join(
        f"#ifndef {name}\nvolatile char table_{name}[30000] = {{1}};\n"
        f"#else\nchar table_{name}[1] = {{1}};\n#endif\n"
        for name in ("FAILS", "DIFFERS", "SLOW", "FINE")
    )
    body = """
        printf("%d", table_FAILS[0] + table_DIFFERS[0] + table_SLOW[0] + table_FINE[0]);
        #ifdef DIFFERS
        puts("more");
        #endif
        #ifdef FAILS
        if (n > 1) return 1;
        #endif
    """
    program(project, takes(SLOW=110) + body, tables)
    project.cmake(TARGETS + TEST.replace("app)", "app x)"))
    choices = "".join(
        f"[tune.choice.{name.lower()}]\ndefines = ['{name}']\n"
        for name in ("FAILS", "DIFFERS", "SLOW", "FINE")
    )
    choices += "[tune.choice.typo]\ncflags = ['-f<b>no-such</b>']\n[tests]\nreruns = 10\n"
    project.config(BENCHMARK + choices, compiler="gcc")
    found = tune(project, "--goal", "size", "--builds", 8)
    trials = trials_by_change(found)
    for name, outcome, said in [
        ("fails", "broken", "It breaks 1 test(s)"),
        ("differs", "broken", "It changes the output of 'b'"),
        ("typo", "broken", "It does not build"),
        ("slow", "dropped", "over the 3.0% allowed"),
    ]:
        trial = trials[f"choice.{name}"]
        assert (trial["outcome"], said in trial["why"]) == (outcome, True), trial
        assert trial["at_fault"] == [f"choice.{name}"] * (outcome == "broken")
    assert (found["winner"]["decision"], found["winner"]["settings"]) == ("ship", ["FINE"])
    with watched_page() as page:
        page.goto(Path(found["report"]).as_uri())
        assert page.inner_text("h1") == "Use tuned, with FINE."
        assert page.locator(".worth span").count() == len(found["recipe"])
        assert page.locator("svg circle").count() == sum(bool(each["ratio"]) for each in found["trials"])
        assert "<b>no-such</b>" in page.inner_text(".warnings")
        page.click("text=The evaluation")
        assert "tuned passes 8 of 8" in page.inner_text("body")


def test_a_gain_that_new_runs_do_not_show_is_not_claimed(project, fake_clock):
    """It is quick in every folder but the one in which the winner is judged."""
    lucky = f'\n#ifdef LUCKY\nif (!strstr(w[0], "/tuned/")) {{ {clock.statement(50)} }} else\n#endif\n'
    program(project, f'{lucky}{clock.statement(100)} puts("result");')
    project.config(BENCHMARK + "[tune.choice.lucky]\ndefines = ['LUCKY']\n", compiler="gcc")
    before = (project.root / "trimtab.toml").read_text()
    found = tune(project, "--goal", "speed", "--builds", 3, "--write")
    assert trials_by_change(found)["choice.lucky"]["ratio"] == pytest.approx(0.5, abs=0.01)
    assert (found["winner"]["name"], found["recipe"], found["written"]) == ("release", [], None)
    assert (project.root / "trimtab.toml").read_text() == before


@pytest.mark.sweep
def test_it_says_which_training_run_the_gain_rests_on_and_what_training_missed(project, fake_clock, compiler):
    """The program looks in its build folder to see whether it was built with PGO."""
    top = """
        __attribute__((noinline))
        unsigned elsewhere(unsigned n) { unsigned x = 1; while (n--) x = step(x); return x; }
    """
    body = f"""
        char command[4000];
        if (n > 1) return !step(atoi(w[1]));
        sprintf(command, "grep -qs profile-use $(dirname %s)/compile_commands.json", w[0]);
        if (strstr(w[0], "instrumented") || system(command)) {{ {clock.statement(100)} }}
        else {{ {clock.statement(50)} }}
        printf("%u", elsewhere(n * 100000));
    """
    program(project, body, top)
    runs = "".join(f"[[train]]\nrun = '{{build}}/app {each}'\n" for each in (1, 2))
    project.config(BENCHMARK + runs, compiler=compiler)
    found = tune(project, "--goal", "speed", "--builds", 5)
    assert found["winner"]["knobs"]["pgo"]
    assert trials_by_change(found)["gc_sections = true"]["compiled"] is False
    assert [(each["run"][-1], each["holds"]) for each in found["left_out"]] == [
        ("1", True),
        ("2", True),
    ]
    [missed, *_] = [
        each for each in found["untrained"] if each["name"] in ("elsewhere", "functions of main.c")
    ]
    assert missed["share"] > 0.1


@pytest.mark.sweep
def test_a_library_is_not_shrunk_by_exporting_nothing(project):
    project.write({"core.c": LIBRARY})
    project.cmake("add_library(core SHARED core.c)")
    project.config(targets=["core"])
    found = tune(project, "--goal", "size", "--allow", "exports", "--builds", 4)
    assert trials_by_change(found)['visibility = "hidden"']["outcome"] == "broken"
    assert " step\n" in output_of("nm", "-D", found["winner"]["artifacts"][0]["path"])


@pytest.mark.sweep
def test_a_stopped_search_tells_its_best_and_carries_on_from_there(project, tmp_path):
    as_make(project, "[tests]\nrunner = 'none'\n[tune.choice.wait]\ndefines = ['WAIT']\n", compiler="gcc")
    calls, hold = tmp_path / "calls", tmp_path / "hold"
    script = (
        f'case "$*" in *-DWAIT*) [ -e {hold} ] && echo >> {hold} && sleep 600;; esac\necho "$*" >> {calls}'
    )
    project.write({"cc/gcc": f'#!/bin/sh\n{script}\nexec gcc "$@"\n'})
    hold.touch()
    arguments = ["--goal", "size", "--compiler", "cc/gcc"]
    tune(project, *arguments, "--builds", 0)
    reports = project.root / ".trimtab/report/tune"
    finished = {each: each.read_bytes() for each in reports.rglob("*.*")}
    with subprocess.Popen(
        [*TRIMTAB, "tune", *arguments], cwd=project.root, stderr=subprocess.PIPE, text=True
    ) as run:
        wait_for_lines(hold, 1)
        run.send_signal(signal.SIGINT)
        said = run.communicate()[1]
    assert (run.returncode, "The best so far is size" in said, "Plan for" in said) == (130, True, True), said
    assert finished == {each: each.read_bytes() for each in finished} != {}
    stopped = json.loads((reports / "stopped/report.json").read_text())
    assert (stopped["stopped"], stopped["winner"]) == (True, None)
    calls.write_text("")
    found = tune(project, *arguments, "--minutes", 0, "--write")
    assert "It was tuned for cc/gcc" in str(found["warnings"])
    assert found["winner"]["artifacts"][0]["bytes"] == stopped["trials"][1]["bytes"]
    assert "core.c" not in calls.read_text()
    assert not (reports / "stopped").exists()


@pytest.mark.no_compiler
@pytest.mark.parametrize(
    ("arguments", "tables", "said"),
    [
        ("--goal size --allow lib", "", "Did you mean 'libc'?"),
        ("--goal speed", "", "Add a [[benchmark]]"),
        ("--goal size --max-slowdown 3", "", 'Write it as "5%".'),
        ("--goal size --builds=-1", "", "Give 0 or more."),
        ("--goal size --minutes nan", "", "Give 0 or more."),
        ("--goal small", "", "size"),
        ("--goal size", "[tune.choice.empty]", "is empty"),
        ("--goal size", "[tune.choice.a]\ndefine = ['A']", "Did you mean 'defines'?"),
    ],
)
def test_a_bad_request_is_refused_before_any_build(project, arguments, tables, said):
    project.config(tables)
    assert said in " ".join(project.run("tune", *arguments.split(), status=2).stderr.split())
    assert not (project.root / ".trimtab").exists()
