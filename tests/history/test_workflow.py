"""The example workflow and the history branch, against stand-ins that behave as GitHub's documents say."""

import json
import os
import random
from pathlib import Path

import pytest
import yaml
from history.records import made, store_with
from support import output_of

from trimtab.workflows.history.git import branch
from trimtab.workflows.history.store.blobs import blob_name, pack_file
from trimtab.workflows.history.store.store import open_store

WORKFLOW = Path(__file__).parents[2] / "examples/github-actions/trimtab.yml"
# It lists the comments through the caller's filter, and notes any other call with the body that it sends.
GH = """#!/bin/bash
if [ "$2" = --paginate ]; then exec jq -r "$5" comments.json; fi
echo "$4 $5" >sent && cat "${7#body=@}" >>sent
"""
# It refuses large files.
HOOK = """#!/bin/sh
read -r _ new _
git ls-tree -r --long "$new" | awk '$4 > 1000 { exit 1 }'
"""
BOT, MARK = "github-actions[bot]", "<!-- trimtab history check -->"


def test_the_check_needs_nothing_that_a_fork_lacks():
    workflow = yaml.safe_load(WORKFLOW.read_text())
    needed = json.dumps([workflow["env"], workflow["jobs"]["check"]])
    assert "vars." not in needed
    assert "secrets." not in needed


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("comments", "call"),
    [
        ([(BOT, "Coverage: 80%"), ("someone", MARK)], "POST repos/a/b/issues/7/comments"),
        ([(BOT, MARK), (BOT, f"{MARK}\nOld"), (BOT, "Coverage: 80%")], "PATCH repos/a/b/issues/comments/11"),
    ],
)
def test_only_its_own_comment_is_edited(tmp_path, comments, call):
    step = yaml.safe_load(WORKFLOW.read_text())["jobs"]["check"]["steps"][-1]
    listed = [{"id": id, "user": {"login": who}, "body": text} for id, (who, text) in enumerate(comments, 10)]
    (tmp_path / "comments.json").write_text(json.dumps(listed))
    (tmp_path / ".trimtab/history").mkdir(parents=True)
    (tmp_path / ".trimtab/history/check.md").write_text("It grew.\n")
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    env = step["env"] | {"NUMBER": "7", "GITHUB_REPOSITORY": "a/b", "RUNNER_TEMP": str(tmp_path)}
    output_of(
        "bash", "-ec", step["run"], cwd=tmp_path, env=env | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    )
    assert (tmp_path / "sent").read_text() == f"{call}\n{MARK}\nIt grew.\n"


def test_files_and_pushes_over_the_hosts_limits_go_in_parts_and_come_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(branch, "_LARGEST_FILE", 1000)
    monkeypatch.setattr(branch, "_LARGEST_PUSH", 13_000)
    host, job = tmp_path / "host", tmp_path / "job"
    output_of("git", "init", "--bare", host)
    output_of("git", "init", job)
    (host / "hooks/pre-receive").write_text(HOOK)
    (host / "hooks/pre-receive").chmod(0o755)
    files = [random.Random(size).randbytes(size) for size in (100, 2000, 12_000)]
    blobs = {blob_name("file", each): pack_file(each) for each in files}
    there = branch.Branch.of(job, str(host), "history")
    with open_store(store_with(tmp_path / "ours.db", [made(1, {"size/release/app": 5})])) as store:
        with store.transaction():
            for name, packed in blobs.items():
                store.put_blob(name, packed)
        sent = there.push(store, binaries=True)
        assert (sent.records, sent.blobs, there.push(store, binaries=True).blobs) == (1, 3, 0)
    assert int(output_of("git", "-C", host, "rev-list", "--count", "history")) > 1
    with open_store(tmp_path / "theirs.db", create=True) as store:
        assert there.pull(store).records == 1
        assert {name: store.blob(name) for name in blobs} == blobs
