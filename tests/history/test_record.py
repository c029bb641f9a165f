"""Recording the tree as it stands, and reading it back."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from history.repositories import SIZE
from support import output_of

EVERYTHING = """
[[benchmark]]
name = "run"
run = "{build}/app"

[[metric]]
name = "lines"
run = "sh -c 'echo starting; wc -l < main.c'"

[[metric]]
name = "micro"
run = ["sh", "-c", 'test -x "$0" && cat micro.json', "{build}/app"]

[history]
profiles = ["release", "size"]
files = ["models/*.bin"]
runs = 2

[footprint]
app = "app"
"""
MICRO = {"benchmarks": [{"name": "BM_add/8", "real_time": 250, "cpu_time": 240, "time_unit": "ns"}]}


def stored(repo, kind):
    with sqlite3.connect(repo.store) as database:
        return database.execute("SELECT count(*) FROM blobs WHERE name LIKE ?", [f"{kind}-%"]).fetchone()[0]


def test_it_records_every_kind_of_number(repo):
    repo.config(EVERYTHING)
    repo.write({"models/m.bin": "x" * 777, "micro.json": json.dumps(MICRO)})
    head = repo.commit()
    assert repo.history("record").json["gaps"] == []
    points = {each["metric"]: each for each in repo.history("show").json["points"]}
    assert {name: each["unit"] for name, each in points.items()} == {
        **dict.fromkeys([SIZE, "size/size/app", "file/models/m.bin", "footprint/release/Release"], "bytes"),
        **dict.fromkeys(["build/release", "build/size", "time/release/run", "time/size/run"], "seconds"),
        **dict.fromkeys(["metric/release/micro/BM_add/8", "metric/size/micro/BM_add/8"], "seconds"),
        "metric/lines": "",
    }
    assert {each["revision"] for each in points.values()} == {head}
    assert [points[name]["value"] for name in ("file/models/m.bin", "metric/lines")] == [777, 6]
    assert points["metric/size/micro/BM_add/8"]["value"] == pytest.approx(250e-9)
    (path,) = repo.history("checkout", "HEAD", SIZE).json["paths"]
    assert Path(path).stat().st_size == points[SIZE]["value"]
    assert output_of(path) == "0 ./main.c\n"
    assert repo.git("status", "--porcelain") == ""


def test_a_step_is_found_and_explained_with_no_rebuild(repo, tmp_path):
    revisions = []
    for kib in (4, 4, 68):
        revisions += repo.commits(kib)
        repo.history("record")
    (change,) = repo.history("show").json["changes"]
    assert (change["revision"], change["metric"], change["since"]) == (revisions[2], SIZE, revisions[1])
    assert change["after"] - change["before"] == 64 * 1024
    assert "Make it 68 KiB" in repo.run("history", "show").stdout
    assert (stored(repo, "file"), stored(repo, "snapshot")) == (2, 2)  # the unchanged binary is there once

    shutil.rmtree(repo.store.with_name("head"))
    repo.git("commit", "--quiet", "--amend", "--message", "Rewritten")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    (diff,) = repo.history("diff", "HEAD~2", revisions[2][:8]).json["diffs"]
    (file,) = diff["report"]["rows"]
    assert (file["name"], file["filesize"], file["children"][0]["name"]) == ("./table.c", 64 * 1024, "table")
    assert "rewritten" in repo.history("show").json["warnings"][0]
    assert list(repo.series(SIZE, "all")) == revisions
    assert "backfill" in repo.history("diff", "HEAD~2", "HEAD", status=2).stderr
    assert "no revision 'nope'" in repo.history("diff", "nope", status=2).stderr


def test_a_binary_that_differs_only_in_its_build_id_is_stored_once_and_handed_back_exactly(repo):
    shipped = []
    for comment in ("", "// This moves the lines, and so the build id.\n"):
        repo.write({"table.c": f"{comment}const char table[9] = {{1}};"})
        repo.commit()
        repo.history("record")
        shipped.append(next(repo.store.parent.glob("head/work/*/profiles/*/ship/app")).read_bytes())
    assert shipped[0] != shipped[1]
    assert stored(repo, "file") == 1
    kept = [repo.history("checkout", each).json["paths"][0] for each in ("HEAD~1", "HEAD")]
    assert [Path(each).read_bytes() for each in kept] == shipped


def test_a_dirty_tree_is_recorded_as_such_and_is_no_step(repo):
    head = repo.commit()
    repo.write({"notes.txt": "not code"})
    repo.history("record")
    repo.set(kib=100)
    assert "uncommitted" in repo.history("record").stderr
    shown = repo.history("show").json
    sizes = [each for each in shown["points"] if each["metric"] == SIZE]
    assert [(each["revision"], each["dirty"]) for each in sizes] == [(head, False), (f"{head}-dirty", True)]
    assert sizes[1]["value"] > sizes[0]["value"]
    assert shown["changes"] == []

    repo.git("checkout", "table.c")
    repo.write({"new.c": "int untracked;"})
    assert repo.history("record").json["revisions"][0]["revision"] == f"{head}-dirty"


def test_a_change_of_toolchain_is_marked_and_not_blamed_on_the_commit(repo):
    revisions = []
    for compiler, kib in (("gcc", 4), ("clang-19", 40), ("clang-19", 80)):
        revisions += repo.commits(kib)
        repo.history("record", "--compiler", compiler)
    shown = repo.history("show").json
    assert [each["revision"] for each in shown["changes"]] == revisions[2:]
    (mark,) = shown["marks"]
    assert (mark["revision"], mark["cause"], mark["before"][:3], mark["after"][:5]) == (
        revisions[1],
        "toolchain",
        "GCC",
        "Clang",
    )
    assert "different toolchains" in repo.history("diff", "HEAD~2", "HEAD~1").stderr


def test_a_broken_build_is_a_gap_and_a_slip_in_the_config_is_not(repo):
    broken = repo.commit(kib="oops")
    assert "oops" in repo.history("record", status=3).stderr
    repo.config(targets=["ap"])
    repo.commit(kib=4)
    assert "Did you mean 'app'?" in repo.history("record", status=2).stderr
    assert [each["revision"] for each in repo.history("show").json["gaps"]] == [broken]


def test_gc_keeps_the_latest_the_tagged_and_the_steps(repo, tmp_path):
    revisions = [repo.commit(kib=kib, rounds=number + 2) for number, kib in enumerate([4, 4, 4, 64, 64, 64])]
    repo.git("tag", "--annotate", "v1", revisions[0], "--message", "v1")
    repo.history("backfill", "HEAD")
    before = repo.series()
    assert repo.history("gc", "--keep", 1, "--dry-run").json["blobs"] == 2
    assert stored(repo, "file") == 6
    repo.history("gc", "--keep", 1)
    for number, revision in enumerate(revisions):
        repo.history("checkout", revision, status=2 * (number in (1, 4)))
    assert repo.series() == before
    assert (
        repo.history("diff", revisions[1], revisions[4]).json["diffs"][0]["report"]["filesize"] == 60 * 1024
    )

    (tmp_path / "app").write_text("the user's own")
    assert "overwritten" in repo.history("checkout", "v1", "--output", tmp_path, status=2).stderr


def test_it_says_what_is_missing(repo, project):
    assert "no history" in repo.history("show", status=2).stderr
    assert "no commits" in repo.history("record", status=2).stderr
    assert "not in a git repository" in project.run("history", "record", status=2).stderr
