"""The programs of a run that was killed."""

import shutil
import time

import psutil
import pytest
from support import is_running


def kill_with_its_watchdog(run):
    (watchdog,) = (
        each for each in psutil.Process(run.pid).children() if "end_orphans" in str(each.cmdline())
    )
    watchdog.kill()
    run.kill()
    run.wait()


def test_they_end_with_it(project, stall):
    project.config(compiler="gcc", configure=stall.configure)
    stall.start(project, "evaluate").kill()
    deadline = time.monotonic() + 120
    while any(map(is_running, stall.pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("killed", "following"),
    [
        (["build", "--profile", "release"], ["build", "--profile", "release"]),
        (["history", "backfill", "HEAD"], ["clean"]),
    ],
)
def test_the_next_run_ends_those_that_outlived_the_watchdog(repo, stall, killed, following):
    repo.config(configure=stall.configure)
    repo.commit()
    kill_with_its_watchdog(stall.start(repo, *killed))
    repo.run("clean", "--dry-run")
    assert all(map(is_running, stall.pids))
    repo.run(*following)
    assert not any(map(is_running, stall.pids))


def test_a_copy_of_a_work_folder_gives_no_right_to_end_the_run_that_is_using_it(project, stall, tmp_path):
    project.config(compiler="gcc", configure=stall.configure)
    run = stall.start(project, "build", "--profile", "release")
    shutil.copytree(project.root / ".trimtab/scratch", tmp_path / "copy/scratch")
    shutil.copy(project.root / ".trimtab/trimtab-workdir.json", tmp_path / "copy")
    project.run("clean", "--workdir", tmp_path / "copy")
    assert all(map(is_running, stall.pids))
    stall.let_go()
    assert run.wait() == 0
