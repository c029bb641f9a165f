"""Past commits: built in a private tree, resumed, bisected, and spread over a cluster."""

import os
import signal
import subprocess
import time

import pytest
from history.repositories import SIZE, TARGETS, Repository
from hypothesis import given
from hypothesis import strategies as st
from support import TRIMTAB, wait_for_lines

from trimtab.workflows.history.bisect import find_step


def logging_compiles(repo, log, more=""):
    """Each compile adds its source file's name, and the id of the process group, to a log."""
    script = f'#!/bin/sh\nfor last; do :; done\necho "${{last##*/}}" >> "{log}"\n{more}\nexec "$@"\n'
    (log.parent / "launcher").write_text(script)
    (log.parent / "launcher").chmod(0o755)
    repo.cmake(f'set(CMAKE_C_COMPILER_LAUNCHER "{log.parent}/launcher")\n{TARGETS}')


def test_it_builds_incrementally_records_gaps_and_leaves_the_checkout_alone(repo, tmp_path):
    logging_compiles(repo, log := tmp_path / "compiles")
    revisions = repo.commits(4, 8, "oops", 8, 72)
    repo.set(rounds=77)
    repo.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})
    before = repo.files()
    result = repo.history("backfill", "HEAD").json
    assert repo.files() == before
    assert not (tmp_path / "hooked").exists()
    assert (log.read_text().count("main.c"), log.read_text().count("table.c")) == (1, 5)

    shown = repo.history("show").json
    assert result["gaps"] == shown["gaps"]
    assert [(each["revision"], each["reason"][:27]) for each in shown["gaps"]] == [
        (revisions[2], "It does not build: table.c:")
    ]
    assert [(each["revision"], each["after"] - each["before"]) for each in shown["changes"]] == [
        (revisions[1], 4096),
        (revisions[4], 65536),
    ]
    assert list(repo.series("build/release")) == revisions[:1]  # the others were not whole builds

    assert repo.history("backfill", "HEAD").json["skipped"] == 5
    assert repo.history("backfill", "HEAD~3..", "--retry").json["skipped"] == 2


def test_sizes_are_those_of_a_clean_build_anywhere(repo, tmp_path):
    """Across a default that changes, a glob that gains a file, a submodule that moves and a lost target."""
    inner = Repository(tmp_path / "inner")
    first, second = inner.commits(8, 24)
    repo.git("submodule", "--quiet", "add", inner.root, "inner")

    def commit(big, pinned, name="app"):
        repo.git("-C", "inner", "checkout", "--quiet", pinned)
        repo.cmake(f"""
            option(BIG "" {big})
            file(GLOB extras extra*.c)
            add_executable({name} main.c work.c inner/table.c ${{extras}} $<$<BOOL:${{BIG}}>:big.c>)
        """)
        return repo.commit()

    repo.config(targets=None, artifacts=["app"])
    repo.write({"big.c": "const char big[32768] = {1};"})
    revisions = [commit("OFF", first), commit("ON", first), commit("ON", second)]
    repo.write({"extra.c": "const char extra[8192] = {1};"})
    revisions += [commit("ON", second), commit("ON", second, "other")]
    assert [each["revision"] for each in repo.history("backfill", "HEAD").json["gaps"]] == revisions[4:]
    assert [(each["after"] - each["before"]) // 1024 for each in repo.history("show").json["changes"]] == [
        32,
        16,
        8,
    ]

    repo.git("checkout", "--quiet", revisions[3])
    kept = repo.history("checkout", "HEAD", "--output", tmp_path / "past").json["paths"]
    repo.history("record", "--workdir", tmp_path / "a/much/longer/path")
    repo.history(
        "checkout", "HEAD", "--workdir", tmp_path / "a/much/longer/path", "--output", tmp_path / "now"
    )
    assert kept == [str(tmp_path / "past/app")]
    assert (tmp_path / "now/app").read_bytes() == (tmp_path / "past/app").read_bytes()


def test_a_library_whose_target_is_named_as_another_targets_file_is_rebuilt(repo):
    repo.cmake("""
        add_library(app SHARED table.c)
        add_executable(program main.c table.c work.c)
        set_target_properties(program PROPERTIES OUTPUT_NAME app)
    """)
    repo.commits(4, 68)
    repo.history("backfill", "HEAD")
    (change,) = repo.history("show").json["changes"]
    assert (change["metric"], change["after"] - change["before"]) == ("size/release/libapp.so", 65536)


def test_scripts_see_their_commit_and_old_commits_borrow_new_scripts(repo):
    revisions = repo.commits(4, 1000)
    repo.write({"count.sh": "#!/bin/sh\ntouch scribble\nwc -c < table.c\n"})
    repo.config('[[metric]]\nname = "letters"\nrun = "./count.sh"')
    repo.history("backfill", "HEAD")
    assert repo.series("metric/letters") == dict(zip(revisions, [34, 37], strict=True))
    assert not (repo.root / "scribble").exists()


def test_it_resumes_after_kill_9(repo, tmp_path):
    logging_compiles(repo, log := tmp_path / "compiles")
    revisions = repo.commits(4, 8, 12, 16, 20, 24)
    with subprocess.Popen(
        [*TRIMTAB, "history", "backfill", "HEAD"], cwd=repo.root, stderr=subprocess.DEVNULL
    ) as child:
        wait_for_lines(log, 5)
        child.kill()
    (repo.store.with_name("past") / "tree/.git/index.lock").touch()
    assert 2 <= repo.history("backfill", "HEAD").json["skipped"] < 6
    sizes = repo.series()
    assert [sizes[each] - sizes[revisions[0]] for each in revisions] == [4096 * n for n in range(6)]


def test_bad_ranges_and_shallow_clones_are_explained(repo, tmp_path):
    revisions = repo.commits(4, 8, 12)
    assert "no revision 'v9'" in repo.history("backfill", "v9..HEAD", status=2).stderr
    assert "put the older first" in repo.history("backfill", "HEAD..HEAD~1", status=2).stderr
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    assert "--unshallow" in shallow.history("backfill", "HEAD~2..HEAD", status=2).stderr
    assert "--unshallow" in shallow.history("backfill", "HEAD").json["warnings"][0]
    assert list(shallow.series()) == revisions[2:]


def test_bisect_finds_the_commit_in_log_n_builds(repo):
    revisions = [
        repo.commit(f"Commit {n}", kib="oops" if n == 16 else 4 if n < 21 else 68, rounds=n + 2)
        for n in range(33)
    ]
    result = repo.history("backfill", f"{revisions[0]}..HEAD", "--bisect").json
    culprit = result["culprit"]
    assert (culprit["revision"], culprit["title"], culprit["metric"], culprit["suspects"]) == (
        revisions[21],
        "Commit 21",
        SIZE,
        [],
    )
    assert len(result["revisions"]) <= 2 + 5 + 1  # the ends, log2 32, and the one that doesn't build
    assert [(each["revision"], each["commits"]) for each in repo.history("show").json["changes"]] == [
        (revisions[21], 1)
    ]
    assert "no step" in repo.history("backfill", "HEAD~3..", "--bisect").stderr


@pytest.mark.usefixtures("fake_clock")
def test_bisect_follows_a_time_by_paired_runs(repo):
    repo.config('[[benchmark]]\nname = "run"\nrun = "{build}/app"')
    revisions = [repo.commit(milliseconds=(1000 if n < 3 else 10_000) + n) for n in range(5)]
    culprit = repo.history("backfill", "HEAD", "--bisect", "--metric", "time/release/run").json["culprit"]
    assert (culprit["revision"], culprit["unit"]) == (revisions[3], "ratio")


@given(st.integers(2, 300), st.data())
def test_the_search_finds_any_step_among_drift_and_gaps(count, data):
    at = data.draw(st.integers(1, count - 1))
    gaps = data.draw(st.sets(st.integers(1, count - 2), max_size=4)) if count > 2 else set()
    asked = []

    def probe(place):
        asked.append(place)
        return None if place in gaps else -5000 * (place >= at) - place

    low, high, _, _ = find_step(count, probe)
    assert low < at <= high
    assert set(range(low + 1, high)) <= gaps
    assert len(asked) <= 3 + count.bit_length() + len(gaps)


@pytest.mark.sweep
def test_a_cluster_finishes_the_work_of_a_worker_that_is_killed(repo, tmp_path, cluster):
    address, workers = cluster
    # The second worker stalls in its second commit, so that it is surely killed in the middle of a task.
    stall = f"""case "$PWD $last" in *worker-1*table.c)
        echo >> {tmp_path}/second
        while [ -e {tmp_path}/hold ] && [ $(wc -l < {tmp_path}/second) -gt 1 ]; do sleep 0.1; done
    esac"""
    logging_compiles(repo, tmp_path / "compiles", stall)
    (tmp_path / "hold").touch()
    repo.config(
        '[[benchmark]]\nname = "run"\nrun = "{build}/app"\nstdin = "input.txt"\n'
        '[history]\nruns = 1\n[footprint]\napp = "app"'
    )
    revisions = repo.commits(4, 8, "oops", 16, 20)
    repo.write({"input.txt": "in no commit"})
    command = [*TRIMTAB, "history", "backfill", "HEAD", "--cluster", address]
    with subprocess.Popen(
        command, cwd=repo.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as client:
        wait_for_lines(tmp_path / "second", 2)
        os.kill(workers[1].pid, signal.SIGKILL)
        time.sleep(0.2)
        (tmp_path / "hold").unlink()
        output = client.communicate(timeout=300)[0]
    assert client.returncode == 0, output
    built = [*revisions[:2], *revisions[3:]]
    for metric in (SIZE, "footprint/release/Release"):
        sizes = repo.series(metric)
        assert [sizes[each] - sizes[built[0]] for each in built] == [0, 4096, 12288, 16384]
    assert list(repo.series("time/release/run")) == built
    assert [each["revision"] for each in repo.history("show").json["gaps"]] == revisions[2:3]
    assert not repo.store.with_name("past").exists()
    assert repo.history("record", "--no-times").json["points"][0]["value"] == repo.series()[revisions[4]]


def test_an_address_with_no_scheduler_is_named(repo):
    repo.commit()
    assert (
        "Can't reach a Dask scheduler"
        in repo.history("backfill", "HEAD", "--cluster", "nonsense://", status=2).stderr
    )
