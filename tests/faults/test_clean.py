"""`trimtab clean`."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from support import output_of, trimtab

from trimtab.base.device.prefixed import Wine
from trimtab.base.model.device import DevicePlan
from trimtab.base.store.cleaning import clean
from trimtab.base.store.files import cache_folder, cache_scratch
from trimtab.base.store.workdir import claim_workdir


def files_in(folder):
    """With their sizes, and without the link to the probes that all tests share."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    paths = (path for path in paths if path != cache_folder() / "probes")
    return {path.relative_to(folder).as_posix(): path.lstat().st_size for path in paths}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("12345")


def test_it_frees_every_build_and_keeps_history_and_reports(repo):
    repo.config('[footprint]\napp = "app"\n[history]\nfootprint = false', copy_source=True)
    repo.commits(4, 8)
    for command in (["history", "backfill", "HEAD~1"], ["history", "record"], ["footprint"]):
        repo.run(*command)
    repo.evaluate("lto")
    work, sizes = repo.root / ".trimtab", repo.series()
    before, aside = files_in(work), files_in(cache_folder())
    assert aside, "The repository's path has a space, so it builds in the cache."

    planned = repo.run("clean", "--dry-run", "--json", "-")
    assert files_in(work) == before
    assert "Would free" in planned.stderr
    (repo.root / "trimtab.toml").rename(repo.root / "aside")
    result = repo.run("clean", "--json", "-").json
    assert result == planned.json | {"dry_run": False}
    after = files_in(work)
    assert files_in(cache_folder()) == {}
    assert result["freed_bytes"] == sum([*before.values(), *aside.values()]) - sum(after.values())
    assert {name for name in after if not name.endswith((".lock", ".gitignore", "workdir.json"))} == {
        *("history/history.db", "report/index.html", "report/report.json", "report/report.md")
    }
    assert {each["path"] for each in result["kept"]} == {str(work / "report"), str(repo.store)}
    assert repo.series() == sizes

    assert "reports" in trimtab("clean", "--reports", "--config", repo.root / "aside").stdout
    assert not (work / "report").exists()
    assert "Nothing to free" in trimtab("clean", "--workdir", work).stdout
    (repo.root / "aside").rename(repo.root / "trimtab.toml")
    assert output_of(repo.build("release").shipped("release")).startswith("0 ")


def test_it_leaves_what_is_not_its_own_and_follows_no_link(tmp_path):
    work, outside = claim_workdir(tmp_path / "work").root, claim_workdir(tmp_path / "outside").root
    theirs = ["notes.txt", "history/head/essay.txt", "footprint/mine/profiles/a", "demo/profiles/a"]
    plant(work, *theirs, "profiles/lto/build/app", "history/past.lock")
    plant(outside, "profiles/precious")
    for link in ("sources", "profiles/lto/build/link", "history/past", "footprint/link"):
        (work / link).symlink_to(outside)
    (work / "profiles/lto/build").chmod(0o555)
    before = files_in(outside)
    result = clean(work, reports=True, dry_run=False)
    file_and_link = 5 + len(os.fsencode(outside))
    assert [(each.path, each.bytes) for each in result.freed] == [(str(work / "profiles"), file_and_link)]
    assert not (work / "profiles").exists()
    assert files_in(work).keys() >= set(theirs)
    assert (work / "sources").is_symlink()
    assert files_in(outside) == before


def test_it_makes_no_work_folder_and_refuses_a_folder_that_is_none(tmp_path):
    plant(tmp_path, "mine/profiles/a")
    assert "Nothing to free" in trimtab("clean", cwd=tmp_path).stdout
    assert "not a work folder" in trimtab("clean", "--workdir", "mine", cwd=tmp_path, status=2).stderr
    assert "There is no" in trimtab("clean", "--config", "absent.toml", cwd=tmp_path, status=2).stderr
    assert [each.name for each in tmp_path.iterdir()] == ["mine"]
    assert list(files_in(tmp_path)) == ["mine/profiles/a"]


def test_it_finds_the_demo_and_what_no_run_is_using_in_the_cache(tmp_path, monkeypatch):
    plant(claim_workdir(tmp_path / ".trimtab/demo").root, "profiles/a")
    plant(cache := cache_folder(), "wine/system.reg", "killed/scratch/app", "killed/scratch.lock", "other/a")
    monkeypatch.delenv("WINEPREFIX", raising=False)
    wine = Wine(DevicePlan(("sh", "-c", "echo Windows; cat"), emulated=True))
    wine.test_environment(tmp_path)
    with cache_scratch() as scratch:
        result = clean(tmp_path / ".trimtab", reports=False, dry_run=False)
        assert scratch.is_dir()
    wine.close()
    assert [Path(each.path).name for each in result.freed] == ["profiles", "killed"]
    assert [each.what for each in result.kept] == ["in use"] * 2
    clean(tmp_path / ".trimtab", reports=False, dry_run=False)
    assert files_in(cache).keys() == {"other/a", "wine.lock"}


def test_a_removal_that_is_cut_off_leaves_no_half_of_a_build(tmp_path, monkeypatch):
    work = claim_workdir(tmp_path).root
    plant(work, "profiles/lto/stages/build.json", "profiles/lto/build/app")
    rmtree = shutil.rmtree

    def cut_off(folder):
        if (folder / "lto").exists():
            rmtree(folder / "lto/build")
            raise OSError(errno.EIO, "cut off")
        rmtree(folder)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", cut_off)
        with pytest.raises(OSError, match="cut off"):
            clean(work, reports=False, dry_run=False)
    assert not (work / "profiles").exists()
    assert clean(work, reports=False, dry_run=False).freed_bytes == 5
