"""Two runs in one work folder."""

import os
import sys

import pytest
from history.repositories import SIZE
from support import output_of

from trimtab.base.errors import InputError
from trimtab.base.store.workdir import claim_workdir, open_workdir


def test_a_second_run_is_refused_and_does_the_first_no_harm(project, stall):
    project.config(compiler="gcc", configure=stall.configure)
    first = stall.start(project, "evaluate", "--profiles", "lto")
    for command in (["evaluate", "--fresh"], ["clean"]):
        assert "Another trimtab run is using" in project.run(*command, status=2).stderr
    stall.let_go()
    assert first.wait() == 0
    assert output_of(project.root / ".trimtab/profiles/lto/ship/app") == "4\n"


def test_a_second_backfill_waits_and_then_builds_nothing_twice(repo, stall):
    repo.config(configure=stall.configure)
    revisions = repo.commits(4, 8)
    first = stall.start(repo, "history", "backfill", "HEAD")
    second = stall.beside(repo, "history", "backfill", "HEAD")
    assert "Waiting for another run" in second.stderr.readline()
    assert "Another trimtab run is using" in repo.run("clean", status=2).stderr
    stall.let_go()
    assert (first.wait(), second.wait()) == (0, 0)
    assert "2 had their records already" in second.stdout.read()
    sizes = repo.series(SIZE)
    assert [sizes[each] - sizes[revisions[0]] for each in revisions] == [0, 4096]


def test_of_two_that_start_at_once_in_a_new_folder_only_one_gets_it(tmp_path, monkeypatch):
    """The other comes and takes the lock after this one has looked, and found no marker."""
    mkdir, others = os.mkdir, []

    def overtaken(*arguments):
        monkeypatch.setattr(os, "mkdir", mkdir)
        mkdir(*arguments)
        others.append(open_workdir(tmp_path / "work"))
        others[0].__enter__()

    monkeypatch.setattr(os, "mkdir", overtaken)
    with pytest.raises(InputError, match="Another trimtab run"), open_workdir(tmp_path / "work"):
        pass
    others[0].__exit__(*sys.exc_info())


def test_a_claim_that_was_cut_off_is_finished(tmp_path):
    (tmp_path / ".gitignore").touch()
    claim_workdir(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == "*\n"
    (tmp_path / "trimtab-workdir.json").write_text("")
    (tmp_path / "profiles").mkdir()
    claim_workdir(tmp_path)
    assert (tmp_path / "trimtab-workdir.json").read_text() == '{"format":1}'
