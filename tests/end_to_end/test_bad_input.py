import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import BENCHMARK, TRIMTAB, is_running, trimtab, wait_for_lines


@pytest.fixture
def hanger(project, tmp_path):
    """A workload that hangs, with one child in its group and one that has left its session."""
    pids = tmp_path / "pids"
    project.write(
        {
            "hang": (
                f"#!/bin/sh\necho $$ >> {pids}\nsleep 600 & echo $! >> {pids}\n"
                f"setsid sleep 600 & echo $! >> {pids}\nwait\n"
            )
        }
    )
    return pids


def assert_all_ended(pids):
    assert [is_running(int(pid)) for pid in pids.read_text().split()] == [False] * 3


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ({"artefacts": ["app"]}, 2, "Did you mean 'artifacts'?"),
        (
            {"targets": ["ap"]},
            2,
            "'ap', in 'targets' under [project], is no target of the project.\n  Did you mean 'app'?",
        ),
        ({"scope": ["libcore.a"]}, 2, "That file is built by 'core'."),
        ({"artifacts": ["bin/app"]}, 2, "Did you mean 'app'?"),
        ({"system": "meson"}, 2, "It looks like a cmake project"),
        ({"source": ".."}, 2, "no CMakeLists.txt"),
        ({"compiler": "clang-3"}, 3, "apt install clang-3"),
        ({"compiler": "/bin/false"}, 3, "baseline failed"),
    ],
)
@pytest.mark.usefixtures("plain_cmake")
def test_a_wrong_project_table(project, keys, status, said):
    project.config(**keys)
    result = project.evaluate("lto", status=status)
    assert said in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["evaluate", "--profiles", "lot"], "Did you mean 'lto'?"),
        (["evaluate", "--profles", "lto"], "--profiles"),
        (["evaluate", "--config", "absent.toml"], "There is no"),
        (["evaluate", "--json", "main.c/out.json"], "Can't write"),
        (["evaluate", "--json", "-", "--markdown", "-"], "Only one"),
        (["evaluate", "--workdir", "main.c"], "is a file"),
        (["evaluat"], "evaluate"),
        (["build"], "--profile"),
        (["build", "--profile", "lto", "--save-training", "t.zip"], "one profile that trains"),
    ],
)
@pytest.mark.no_compiler
def test_wrong_usage_is_refused_before_any_work(project, arguments, said):
    assert said in project.run(*arguments, status=2).stderr
    assert not (project.root / ".trimtab").exists()


@pytest.mark.parametrize("command", [["evaluate"], ["build", "--profile", "lto"]])
def test_a_baseline_that_does_not_compile_gives_its_first_error_and_the_log(project, compiler, command):
    project.write({"core.c": "int first(void) { return nowhere; }\nint second(void) { return absent; }\n"})
    project.config(compiler=compiler)
    said = project.run(*command, status=3).stderr
    assert re.search(r"error: The baseline failed.*core\.c:1:\d+: error: .*nowhere", said)
    assert "absent" not in said
    assert "absent" in Path(re.search(r"log: (.*)", said)[1]).read_text()


def test_a_baseline_that_does_not_configure_gives_cmakes_message(project):
    project.cmake('message(FATAL_ERROR "needs a GPU")')
    assert "CMakeLists.txt:3 (message): needs a GPU" in project.evaluate("lto", status=3).stderr


def test_a_missing_cmake_is_named(project, tmp_path):
    assert "apt install cmake" in project.evaluate("lto", env={"PATH": str(tmp_path)}, status=3).stderr


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("sh -c 'echo no such model >&2; exit 7'", "exited with status 7: no such model"),
        ("{build}/nope", "was not found"),
    ],
)
def test_a_benchmark_that_fails_stops_the_run_before_the_other_builds(project, run, said):
    project.config(f'[[benchmark]]\nname = "b"\nrun = "{run}"')
    stderr = project.evaluate("lto", status=2).stderr
    assert "The benchmark 'b' fails on the baseline" in stderr
    assert said in stderr
    assert "release: build" in stderr
    assert "lto: build" not in stderr


def test_a_benchmark_that_hangs_is_ended_with_all_that_it_started(project, hanger):
    project.config("[[benchmark]]\nrun = './hang'\ntimeout = 2")
    assert "did not finish in 2 s" in project.evaluate("lto", status=2).stderr
    assert_all_ended(hanger)


def test_a_training_run_that_hangs_fails_only_its_profile(project, hanger):
    project.config("[[train]]\nrun = './hang'\ntimeout = 2\n" + BENCHMARK)
    result = project.evaluate("bolt,lto")
    assert all("did not finish in 2 s" in result[name]["reason"] for name in ("pgo", "bolt"))
    assert result.built("lto")["decision"]
    assert_all_ended(hanger)  # three, not six: bolt does not wait for the same run again


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_timing_leaves_nothing_behind(project, hanger, number):
    with subprocess.Popen(
        [*TRIMTAB, "compare", "./hang", "true"], cwd=project.root, stderr=subprocess.PIPE
    ) as run:
        wait_for_lines(hanger, 3)
        run.send_signal(number)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == 130
    assert_all_ended(hanger)
    assert os.listdir(Path(os.environ["XDG_CACHE_HOME"], "trimtab")) == ["probes"]


def test_a_full_disk_is_not_blamed_on_the_profile(project, tmp_path):
    full = tmp_path / "full"
    project.write(
        {
            "launch": (
                f"#!/bin/sh\n"
                f'case "$*" in *-flto*) [ -e {full} ] && exec "$@" -o /dev/full;; esac\nexec "$@"\n'
            )
        }
    )
    project.config(configure=[f"-DCMAKE_C_COMPILER_LAUNCHER={project.root}/launch"])
    full.touch()
    assert "The disk is full" in project.evaluate("lto", status=2).stderr
    full.unlink()
    result = project.evaluate("lto")
    assert result["release"]["stages"][0]["cached"]
    result.built("lto")


def test_a_full_disk_under_a_report_is_named():
    assert (
        "The disk is full"
        in trimtab("compare", "true", "true", "--max-rounds", 20, "--json", "/dev/full", status=2).stderr
    )
