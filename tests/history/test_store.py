"""The store under faults and concurrent writers, and the ways in and out of it."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from history.records import made, records_in, store_with
from history.repositories import SIZE
from hypothesis import given
from hypothesis import strategies as st
from support import TRIMTAB, output_of, trimtab, wait_for_lines

from trimtab.base.errors import DiskFullError
from trimtab.workflows.history.store.store import open_store
from trimtab.workflows.history.store.transfer import merge

WRITER = """
import os, sys
from pathlib import Path
from history.records import made
from trimtab.workflows.history.store.blobs import blob_name
from trimtab.workflows.history.store.store import open_store

with open_store(Path(sys.argv[1]), create=True) as store:
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        name = blob_name("snapshot", data := os.urandom(100_000))
        store.add(made(number, {"size/release/a": number}, snapshots={"size/release/a": name}), {name: data})
        print(number, flush=True)
"""


def writer(path, first, last):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent)}
    with path.with_name(f"{first}.log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-c", WRITER, path, str(first), str(last)], stdout=log, env=environment
        )


def whole_records(path):
    with open_store(path) as store:
        assert {name for each in store.records() for name in each.snapshots.values()} == set(
            store.blob_sizes()
        )
    with sqlite3.connect(path) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return {int(each.values[0]) for each in records_in(path)}


def test_writers_at_once_lose_nothing(tmp_path):
    children = [writer(tmp_path / "h.db", first, first + 25) for first in range(0, 100, 25)]
    assert [each.wait() for each in children] == [0] * 4
    assert whole_records(tmp_path / "h.db") == set(range(100))


def test_kill_9_leaves_whole_records_and_all_that_were_acknowledged(tmp_path):
    for first in range(0, 600_000, 100_000):
        with writer(tmp_path / "h.db", first, first + 100_000) as child:
            wait_for_lines(tmp_path / f"{first}.log", 2)
            time.sleep(random.Random(first).random() / 50)
            child.kill()
        assert set(map(int, (tmp_path / f"{first}.log").read_text().split())) <= whole_records(
            tmp_path / "h.db"
        )


def test_two_runs_in_one_project_both_finish(repo):
    revisions = repo.commits(4, 8, 12)
    commands = [["record"], ["record"], ["backfill", "HEAD~1"]]
    children = [subprocess.Popen([*TRIMTAB, "history", *each], cwd=repo.root) for each in commands]
    assert [each.wait() for each in children] == [0, 0, 0]
    assert list(repo.series()) == revisions


def test_a_full_disk_is_named_and_the_store_stays_whole(tmp_path):
    path = store_with(tmp_path / "h.db", [made(0, {"size/release/a": 0})])
    with pytest.raises(DiskFullError), open_store(path) as store:  # noqa: PT012
        store._database.execute("PRAGMA max_page_count = 30")  # SQLite then fails as it does on ENOSPC
        store.add(made(1, {"size/release/a": 1}), {"file-large": bytes(1 << 20)})
    assert whole_records(path) == {0}

    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert writer(tmp_path / "large.db", 1, 9).wait() == 0
    command = [*TRIMTAB, "history", "import", tmp_path / "large.db", "--store", path]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=small_files, capture_output=True, text=True)
    assert (done.returncode, "free space" in done.stderr) == (2, True)
    assert whole_records(path) == {0}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("PRAGMA user_version = 2", "newer trimtab"),
        ("PRAGMA application_id = 7", "not a history"),
        (None, "damaged"),
    ],
)
def test_a_store_that_is_newer_foreign_or_damaged_is_refused_and_left_alone(tmp_path, change, words):
    good, path = (store_with(tmp_path / name, [made(0, {SIZE: 1})]) for name in ("good.db", "h.db"))
    if change:
        sqlite3.connect(path).execute(change).connection.close()
    else:
        path.write_bytes(path.read_bytes()[:5000])
    before = path.read_bytes(), good.read_bytes()
    for arguments in (
        ["show", "--store", path],
        ["import", good, "--store", path],
        ["import", path, "--store", good],
    ):
        assert words in trimtab("history", *arguments, cwd=tmp_path, status=2).stderr
    assert (path.read_bytes(), good.read_bytes()) == before


RECORDS = st.lists(
    st.builds(
        lambda number, size, recorded: made(
            number, {SIZE: size} if size else {}, gap=None if size else "broken", recorded=recorded
        ),
        st.integers(0, 2),
        st.integers(0, 2),
        st.sampled_from([1.0, 2.0]),
    ),
    max_size=8,
)


@given(RECORDS, st.randoms())
def test_merging_gives_one_result_in_any_order_and_a_gap_never_wins(tmp_path_factory, records, chance):
    folder = tmp_path_factory.mktemp("merge")
    for name, order in (("a", records), ("b", chance.sample(records * 2, 2 * len(records)))):
        with open_store(folder / name, create=True) as store:
            merge(store, order, [])
    assert records_in(folder / "a") == records_in(folder / "b")
    assert {each.commit for each in records_in(folder / "a") if each.values} == {
        each.commit for each in records if each.values
    }


def test_export_and_import_carry_everything(repo, tmp_path):
    revisions = repo.commits(4, 68)
    other = repo.clone(tmp_path / "other")
    repo.history("backfill", "HEAD~1")
    other.history("record")
    repo.history("export", tmp_path / "light.db", "--no-binaries")
    assert other.history("import", tmp_path / "light.db").json["records"] == 1
    assert list(other.series()) == revisions
    assert other.history("diff", "HEAD~1").json["diffs"][0]["report"]["filesize"] == 65536
    other.history("checkout", "HEAD~1", status=2)

    repo.history("export", tmp_path / "all.db")
    assert [other.history("import", tmp_path / "all.db").json[key] for key in ("blobs", "records")] == [1, 0]
    assert output_of(other.history("checkout", "HEAD~1", "app").json["paths"][0]).startswith("0 ")
    assert "store itself" in repo.history("export", repo.store, status=2).stderr

    with sqlite3.connect(tmp_path / "all.db") as database:
        database.execute("UPDATE blobs SET data = x'00' WHERE name LIKE 'snapshot-%'")
    assert (
        "damaged"
        in other.history("import", tmp_path / "all.db", "--store", tmp_path / "new.db", status=2).stderr
    )
    assert records_in(tmp_path / "new.db") == []


def test_jobs_on_thrown_away_machines_share_a_branch(repo, tmp_path):
    jobs, revisions = [], []
    for kib in (4, 8, 12):
        revisions += repo.commits(kib)
        jobs.append(repo.clone(tmp_path / f"job-{kib}", "--depth=1"))
        assert "no branch" in jobs[-1].history("pull").stderr
        jobs[-1].history("record")
    racing = [subprocess.Popen([*TRIMTAB, "history", "push"], cwd=job.root) for job in jobs]
    assert [each.wait() for each in racing] == [0, 0, 0]
    assert (repo.git("rev-list", "--count", "trimtab-history"), repo.git("status", "--porcelain")) == (
        "3",
        "",
    )
    assert jobs[0].history("push").json["records"] == 0

    reader = repo.clone(tmp_path / "reader", "--depth=1")
    reader.history("pull")
    assert [each["revision"] for each in reader.history("show").json["changes"]] == revisions[1:]
    assert reader.history("diff", revisions[0], revisions[2]).json["diffs"][0]["report"]["filesize"] == 8192
    reader.history("checkout", "HEAD", status=2)
    jobs[2].history("push", "--binaries")
    reader.history("pull")
    reader.history("checkout", "HEAD")

    assert "other than a history" in reader.history("push", "--branch", "main", status=2).stderr
    assert repo.git("rev-parse", "main") == revisions[2]
