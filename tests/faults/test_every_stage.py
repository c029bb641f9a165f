"""kill -9 or a full disk at every stage. What comes of it in the end is what an undisturbed run gives."""

import shutil
import sqlite3
from pathlib import Path

import pytest
from faults.harness import ordeal
from history.records import records_in
from samples import as_make
from support import BENCHMARK, TARGETS, TRAIN

from trimtab.workflows.history.store.store import open_store

NO_GAIN_COUNTS = "[decision]\nsize_gain = '99%'\nmin_gain = '99%'\n"  # or chance would add stages
MAKEFILE = "app: main.o table.o work.o\n\t$(CC) -o $@ $^\n"


def verdicts(evaluation):
    """All but the times, with the bytes that ship."""
    return {
        each["name"]: (
            {
                key: each[key]
                for key in ("status", "artifacts", "tests", "training", "bolt", "outputs", "proof")
            },
            [Path(file[kind]).read_bytes() for file in each["artifacts"] for kind in ("path", "debug")],
        )
        for each in evaluation["profiles"]
    }


def check_evaluation(fault, project, profiles):
    undisturbed = verdicts(project.evaluate(profiles).json)
    assert {each["status"] for each, _ in undisturbed.values()} == {"built"}
    shutil.rmtree(project.root / ".trimtab")
    found = ordeal(fault, project, "evaluate", "--profiles", profiles)
    assert verdicts(found.result) == undisturbed
    assert len(list((project.root / ".trimtab/report").iterdir())) == 3
    return found


@pytest.mark.sweep
def test_evaluate_is_killed(project):
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)")
    project.config(TRAIN + BENCHMARK + NO_GAIN_COUNTS)
    found = check_evaluation("kill", project, "bolt")
    assert found.met("configure", "compile", "run_training", "apply_bolt", "ship", "run_all", "run_paired")
    assert found.met("save_report")
    # The last run had only the timing and the report left to do.
    assert all(stage["cached"] for each in found.result["profiles"] for stage in each["stages"])


@pytest.mark.sweep
def test_the_disk_fills_under_evaluate(project):
    as_make(project, "", compiler="gcc")
    assert check_evaluation("fill", project, "lto").met("compile", "ship", "run_all", "save_report")


def stored(repo):
    """All but the times, with the files."""
    with sqlite3.connect(repo.store) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with open_store(repo.store) as store:
        return [
            (
                (each.commit, each.part, each.gap, each.setting),
                {metric.name: each.value(metric.name) for metric in each.metrics if metric.exact},
                [
                    store.blob(name)
                    for name in (*each.snapshots.values(), *(file.blob for file in each.files))
                ],
            )
            for each in records_in(repo.store)
        ]


@pytest.mark.parametrize(
    ("fault", "command", "generator"),
    [
        ("kill", ["record"], None),
        ("kill", ["backfill", "HEAD~2.."], "Unix Makefiles"),
        ("fill", ["backfill", "HEAD~1.."], None),
    ],
)
@pytest.mark.sweep_for(generator="Unix Makefiles")
def test_history(repo, fault, command, generator):
    """Under Make, which takes any file that is newer than its source for a finished one."""
    if generator:
        repo.config(configure=[f"-G{generator}"])
    else:
        (repo.root / "CMakeLists.txt").unlink()
        repo.write({"Makefile": MAKEFILE})
        repo.config("[[metric]]\nname = 'lines'\nrun = 'wc -l main.c'\npattern = '(\\d+) '")
    repo.commits(4, 8, 12)
    repo.history("backfill", "HEAD~2")
    earlier = repo.store.read_bytes()
    repo.history(*command)
    undisturbed = stored(repo)
    assert all(values for _, values, _ in undisturbed)

    shutil.rmtree(repo.store.parent)
    repo.store.parent.mkdir()
    repo.store.write_bytes(earlier)
    assert ordeal(fault, repo, "history", *command).met("compile", "ship", "keep")
    assert stored(repo) == undisturbed
