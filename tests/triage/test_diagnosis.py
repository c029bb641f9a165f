import os
import sys
from pathlib import Path

import pytest
from support import output_of
from triage_support import from_clean_shell, suite, triage

from trimtab.systems.cmake.tests import CTest
from trimtab.systems.testing.runner import Settings

CRASH = {"crash": "if (ODD) return stumble();"}
WRAPPERS = {
    "python": f"#!{sys.executable}\nimport subprocess, sys\nsys.exit(subprocess.call(sys.argv[1:]))\n",
    "shell": '#!/bin/sh\nls / | cat >/dev/null\n"$@"\nexit $?\n',
    "mute": '#!/bin/sh\nexec 2>/dev/null\n"$@" || exit 1\n',
    "bare": '#!/bin/sh\nenv -i "$@"\nexit $?\n',
}
WRAPPED = "".join(
    f"add_test(NAME {name} COMMAND ${{CMAKE_SOURCE_DIR}}/{name} $<TARGET_FILE:app> crash)\n"
    for name in WRAPPERS
)
TROUBLE = """
#include <sys/wait.h>
int sink(int depth) { volatile int room[99] = {depth}; return room[0] ? sink(depth + 1) % (room[1] + 7) : 0; }
void farewell(int number) { signal(number, SIG_DFL); raise(number); }
"""


def test_a_crash_is_decoded_and_traced_through_wrappers(project):
    project.write(WRAPPERS)
    bodies = {
        **CRASH,
        "trap": "if (ODD) __builtin_debugtrap();",
        "deep": "if (ODD) return sink(1);",
        "handled": "signal(SIGSEGV, farewell); if (ODD) return stumble();",
        "killed": "if (ODD) raise(SIGKILL);",
        "death_test": "if (!fork()) abort(); wait(0); return ODD;",
    }
    suite(project, bodies, cmake=WRAPPED, extra=TROUBLE)
    report = triage(project)
    for name, status in {"crash": -11, "python": 245, "shell": 139, "mute": 1}.items():
        found = report.test(name)
        assert (found["signal"], found["death"]["status"]) == ("SIGSEGV", status)
        assert "app received SIGSEGV" in found["backtrace"]
        assert f"stumble () at {project.root}/main.c:" in found["backtrace"]
        assert from_clean_shell(found["reproduce"]).returncode in (status, 139)
    for name, function in {"bare": "stumble", "handled": "stumble", "deep": "sink"}.items():
        assert f"{function} (" in report.test(name)["backtrace"].splitlines()[1]
    assert "app received SIGTRAP" in report.test("trap")["backtrace"]
    assert "SIGKILL, as when memory runs out" in report.test("killed")["why"]
    assert (report.test("death_test")["signal"], report.test("death_test")["backtrace"]) == (None, "")


@pytest.mark.sweep
def test_lldb_serves_where_gdb_is_missing(project, tmp_path):
    project.write(WRAPPERS)
    suite(project, CRASH, cmake=WRAPPED)
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in (tool for each in os.get_exec_path() for tool in Path(each).glob("*")):
        if tool.name != "gdb" and not os.path.lexists(folder / tool.name):
            (folder / tool.name).symlink_to(tool)
    env = os.environ | {"PATH": str(folder)}
    report = triage(project, env=env)
    for name in ("crash", "shell", "bare"):
        assert "app`stumble at main.c:" in report.test(name)["backtrace"].splitlines()[1]

    for tool in folder.glob("lldb*"):
        tool.unlink()
    assert "apt install gdb" in triage(project, "--test", "crash", env=env).test("crash")["backtrace"]


def test_assertions_and_sanitizers_say_why(project, compiler):
    bodies = {
        "freed": "char *volatile p = malloc(4); free(p); return ODD ? p[1] | 1 : 0;",
        "overflow": "volatile int most = 2147483647; volatile int more = most + ODD; return more < 0;",
        "invariant": "volatile int size = ODD; assert(size == 0); return size;",
        "wrong_anyway": "assert(c == 99); return ODD;",
    }
    suite(project, bodies, compiler=compiler)
    report = triage(project, quick=False)
    checks = {each["name"]: {check["name"]: check for check in each["checks"]} for each in report["tests"]}
    assert [check["result"] for check in checks["freed"].values()] == ["passed", "reported", "failed"]
    assert "heap-use-after-free" in checks["freed"]["ASan"]["summary"]
    assert "main.c:" in checks["freed"]["ASan"]["summary"]
    assert "signed integer overflow" in checks["overflow"]["UBSan"]["summary"]
    assert "Assertion `size == 0' failed" in report.test("invariant")["diagnostics"]
    assert "Assertion `c == 99' failed" in checks["wrong_anyway"]["asserts"]["summary"]


def test_a_function_that_the_compiler_emptied_is_named(project):
    extra = (
        "__attribute__((noinline)) int doomed(void) { if (ODD) __builtin_unreachable(); return getpid(); }\n"
    )
    suite(project, {"crash": "if (ODD) abort(); return !doomed();"}, extra=extra)
    assert f"doomed ({project.root}/main.c:" in triage(project).test("crash")["backtrace"]


def test_a_hang_is_ended_and_located_and_a_flood_keeps_its_ends(project):
    bodies = {
        "hang": "if (ODD) linger();",
        "flood": 'puts("FIRST"); for (int i = 0; i < 50000; i++) puts("more"); puts("LAST"); return ODD;',
    }
    extra = "__attribute__((noinline)) void linger(void) { for (;;) pause(); }\n"
    suite(project, bodies, "[tests]\ntimeout = 1", extra=extra)
    report = triage(project)
    hang, flood = report.test("hang"), report.test("flood")
    assert (hang["verdict"], hang["death"]["kind"], hang["counts"]["alone"]["runs"]) == (
        "caused",
        "timeout",
        3,
    )
    assert "in linger () at " in hang["backtrace"]
    assert from_clean_shell(hang["reproduce"]).returncode == 124
    assert (flood["output"][:5], flood["output"].split()[-1]) == ("FIRST", "LAST")
    assert len(flood["output"]) < 20_000
    assert (project.root / ".trimtab/profiles/odd/logs/test.log").stat().st_size < 300_000


def test_an_endless_flood_is_stopped_before_ctest_fills_memory(tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text("add_test(flood yes)\nadd_test(calm sleep 0.3)\n")
    runner = CTest(Settings(tmp_path, tmp_path / "log", timeout=60))
    runner.flood_limit = 2**20
    outcomes = runner.run_together(2)
    assert (outcomes["flood"].death.kind, outcomes["calm"].result) == ("flood", "passed")
    assert int(output_of("du", "-sk", tmp_path).split()[0]) < 500
