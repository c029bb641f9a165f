"""`tune --cluster`, with real workers. A wrapper of the compiler writes down where each compile ran."""

import clock
import pytest
from samples import as_make
from support import BENCHMARK, MAIN, TRAIN

NO_TESTS = "[tests]\nrunner = 'none'\n"


def tune(project, address, *arguments):
    return project.run("tune", "--json", "-", "--cluster", address, *arguments).json


def compiler(tmp_path, on_workers=":"):
    (path := tmp_path / "bin/gcc").parent.mkdir()
    path.write_text(
        f'#!/bin/sh\necho "$PWD $*" >> {tmp_path}/calls\n'
        f'case "$PWD $*" in */worker-*" -c "*) {on_workers};; esac\nexec gcc "$@"\n'
    )
    path.chmod(0o755)
    return str(path)


def places(tmp_path, *words):
    calls = (tmp_path / "calls").read_text().splitlines()
    found = (each for each in calls if all(word in each for word in ("main.c", *words)))
    return {"worker" if "/worker-" in each else "here" for each in found if "/probe" not in each}


def choices(*names):
    return "".join(f"[tune.choice.{name.lower()}]\ndefines = ['{name}']\n" for name in names)


def test_workers_rule_out_what_is_larger_and_the_winner_is_built_here(project, tmp_path, cluster):
    table = "#if defined(LARGER)\n#define N 90000\n#elif defined(SMALLER)\n#define N 10\n#else\n"
    table += "#define N 30000\n#endif\nvolatile char table[N] = {1};\n"
    project.write({"main.c": table + MAIN.replace("value = 1", "value = table[0]")})
    tables = NO_TESTS + choices("FIRST", "LARGER", "REFUSED", "SMALLER")
    as_make(project, tables, compiler=compiler(tmp_path, 'case "$*" in *REFUSED*) exit 1;; esac'))
    found = tune(project, cluster[0], "--goal", "size", "--builds", 8)
    trials = {each["change"]: each for each in found["trials"]}
    assert (found["winner"]["settings"], found["builds"] <= 8) == (["SMALLER"], True)
    assert trials["choice.larger"]["bytes"] - trials["choice.first"]["bytes"] == pytest.approx(
        60000, abs=4200
    )
    assert (trials["choice.larger"]["on_worker"], places(tmp_path, "-DLARGER")) == (True, {"worker"})
    assert (trials["choice.refused"]["outcome"], trials["choice.refused"]["on_worker"]) == ("dropped", False)
    assert places(tmp_path, "-DSMALLER") == {"worker", "here"}


@pytest.mark.sweep
def test_a_worker_trains_and_this_machine_times(project, tmp_path, cluster, fake_clock):
    takes = f"\n#ifdef QUICK\n{clock.statement(50)}\n#else\n{clock.statement(100)}\n#endif\n"
    is_trained = 'system(strstr(words[0], "/release/") ? "false" : "true") == 0'
    body = f"if (rounds == 1000) {{ if ({is_trained}) {{ {takes} }} else {{ {clock.statement(150)} }} }}\n"
    project.write(
        {"main.c": "#include <string.h>\n" + MAIN.replace("  if (count > 5)", body + "if (count > 5)")}
    )
    project.config(TRAIN + BENCHMARK + choices("FIRST", "QUICK"), compiler=compiler(tmp_path))
    found = tune(project, cluster[0], "--goal", "speed", "--builds", 5)
    [trial] = [each for each in found["trials"] if each["change"] == "choice.quick"]
    assert (trial["on_worker"], trial["outcome"], found["winner"]["settings"]) == (True, "kept", ["QUICK"])
    assert places(tmp_path, trial["name"], "-fprofile-generate") == {"worker"}
    assert places(tmp_path, trial["name"], "-fprofile-use") == {"worker", "here"}


@pytest.mark.sweep
def test_a_worker_with_other_tools_is_not_believed(project, tmp_path, cluster):
    tables = NO_TESTS + choices("FIRST", "SECOND")
    as_make(project, tables, compiler=compiler(tmp_path, 'set -- "$@" -O0 -fstack-protector-all -pg'))
    found = tune(project, cluster[0], "--goal", "size", "--builds", 5)
    assert "goes on without the cluster" in str(found["warnings"])
    assert not any(each["on_worker"] for each in found["trials"])
    said = project.run("tune", "--goal", "size", "--cluster", "nonsense://", status=2).stderr
    assert "Can't reach a Dask scheduler" in said
