"""Adopt changes a project wholly and safely, or not at all."""

import shutil
from pathlib import Path

import pytest
from support import TARGETS, output_of

from trimtab.systems.adoption import patch as patching
from trimtab.systems.adoption.patch import Patch, inserted
from trimtab.systems.meson.writer import _enter_subdirectory

MODULE = "cmake/OptimizationProfile.cmake"


def adopt(project, profile, *more, status=0):
    return project.run("adopt", "--profile", profile, "--json", "-", *more, status=status).json


def test_edits_are_kept_and_a_needed_change_comes_as_a_patch(project, tmp_path):
    project.config('[profile.tiny]\nextends = "size"\n')
    adopt(project, "size", "--no-verify")
    for name in (MODULE, "docs/optimization-profiles.md"):
        (project.root / name).write_text((project.root / name).read_text() + "# mine\n")
    before = project.files()
    again = adopt(project, "size", "--no-verify")
    assert (again["outcome"], [each["action"] for each in again["files"]]) == (
        "unchanged",
        ["kept", "unchanged", "kept"],
    )

    refused = adopt(project, "tiny", status=2)
    assert refused["reasons"] == [f"{MODULE} has been edited, and would have to change."]
    assert project.files() == before
    copy = shutil.copytree(project.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".trimtab"))
    output_of("git", "apply", refused["patch"], cwd=copy)
    assert '"tiny"' in (copy / MODULE).read_text()


def test_a_patch_that_does_nothing_is_not_written(project):
    project.cmake(TARGETS + "return()\n")
    before = project.files()
    adoption = adopt(project, "size", status=1)
    assert (adoption["outcome"], "has the baseline's code" in adoption["reasons"][0]) == ("mismatch", True)
    assert project.files() == before
    assert Path(adoption["patch"]).read_text() == adoption["diff"]


def test_what_must_not_ship_is_refused(project):
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)\n")
    project.write({"main.c": "int main(void) {\n#ifdef __OPTIMIZE_SIZE__\nreturn 1;\n#endif\n}\n"})
    before = project.files()
    for profile, said in [("size", "was rejected"), ("asserts", "never ships"), ("pgo", "[[train]]")]:
        assert said in project.run("adopt", "--profile", profile, status=2).stderr
    assert project.files() == before


def add_line(text):
    return text if "added" in text else inserted(text, "added\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\n", b"a\n\nadded\n"),
        (b"a", b"a\n\nadded\n"),
        (b"\xef\xbb\xbfa\r\nb", b"\xef\xbb\xbfa\r\nb\r\n\r\nadded\r\n"),
        (b"caf\xe9\x0c\n", b"caf\xe9\x0c\n\nadded\n"),
    ],
)
def test_a_file_keeps_its_bytes_and_the_diff_applies(tmp_path, old, new):
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(old)
    (tmp_path / "ours/file").chmod(0o750)
    patch = Patch(tmp_path / "ours", ["lto"])
    patch.edit("file", add_line)
    (tmp_path / "diff").write_bytes(patch.diff().encode(errors="surrogateescape"))
    patch.apply(tmp_path / "ours")
    output_of("git", "apply", "--whitespace=nowarn", tmp_path / "diff", cwd=tmp_path / "theirs")
    assert (tmp_path / "ours/file").read_bytes() == (tmp_path / "theirs/file").read_bytes() == new
    assert (tmp_path / "ours/file").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("prepare", "said"),
    [
        (lambda root: (root / "file").write_text("a", encoding="utf-16"), "not UTF-8"),
        (lambda root: (root / "file").touch(0o444), "read-only"),
        (lambda root: (root / "file").symlink_to(root.parent / "outside"), "leads out"),
        (lambda root: (root / "cmake").symlink_to(root.parent), "leads out"),
        (lambda root: (root / "cmake").touch(), "cmake is in its way"),
        (lambda root: (root / "cmake").mkdir() or (root / "cmake/own").write_text("theirs"), "project's own"),
    ],
)
def test_hazards(tmp_path, prepare, said):
    (root := tmp_path / "root").mkdir()
    (tmp_path / "outside").touch()
    prepare(root)
    patch = Patch(root, ["lto"])
    patch.own("cmake/own", "text\n")
    patch.edit("file", add_line)
    [hazard] = patch.hazards
    assert said in hazard


def test_a_write_that_fails_undoes_the_others(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("a\n")
    patch = Patch(tmp_path, ["lto"])
    patch.edit("file", add_line)
    patch.own("own", "text\n")
    write = patching._write
    monkeypatch.setattr(
        patching, "_write", lambda file, text: write(file / "x" if file.name == "file" else file, text)
    )
    with pytest.raises(FileExistsError):
        patch.apply(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "a\n")]


def test_mesons_line_goes_after_the_whole_project_call():
    head = "# project(not this)\nproject('a)', 'c', # )\n"
    head += "  version: run_command('x', '''\n)''').stdout()) # end\n"
    assert (
        _enter_subdirectory("optimization", head + "rest()\n") == head + "\nsubdir('optimization')\nrest()\n"
    )
