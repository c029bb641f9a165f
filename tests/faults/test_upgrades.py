"""A tool that is upgraded in place between two runs."""

import os

import pytest
from history.repositories import SIZE
from support import MAIN, TARGETS, TRAIN, output_of


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a version of a tool on PATH. It runs the real one, with flags that show in what it makes."""
    real_path = os.environ["PATH"]
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{real_path}")

    def install(name, command):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nPATH='{real_path}' exec {command} \"$@\"\n")
        (tmp_path / "bin" / name).chmod(0o755)
        return str(tmp_path / "bin" / name)

    return install


def test_no_stage_of_an_evaluation_outlives_its_compiler(project, install):
    """The upgrade keeps the version's number, as a distribution's often does."""
    project.write({"main.c": MAIN.replace("value = 1", "value = START")})
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)")
    for start, answer in ((1, "4\n"), (2, "7\n")):
        install("gcc", f"gcc -DSTART={start}")
        project.config(TRAIN, compiler="gcc")
        result = project.evaluate("pgo")
        stages = [stage for each in result.json["profiles"] for stage in each["stages"]]
        assert {each["name"] for each in stages} == {"instrument", "train", "build", "test"}
        assert not any(each["cached"] for each in stages)
        assert [output_of(result.shipped(name)) for name in ("release", "pgo")] == [answer] * 2


def test_a_profile_is_linked_again_by_its_new_linker(project, install):
    for build_id in ("11" * 8, "22" * 8):
        linker = install("ld.gold", f"""sh -c 'exec ld.gold "$@" --build-id=0x{build_id}' sh""")
        project.config(
            f"[profile.gold]\nldflags = ['-fuse-ld=gold', '-B{os.path.dirname(linker)}']", compiler="gcc"
        )
        assert project.build("gold").built("gold")["artifacts"][0]["build_id"] == build_id


def test_backfill_keeps_no_object_of_the_old_compiler_and_marks_the_change(repo, install):
    """The second commit doesn't touch the table, so only a whole build has the new compiler's."""
    revisions = [repo.commit(kib="KIB"), repo.commit(rounds=2)]
    install("gcc", "gcc -DKIB=4")
    repo.history("backfill", "HEAD~1")
    install("gcc", "gcc -DKIB=68 -U__GNUC_MINOR__ -D__GNUC_MINOR__=99")
    assert repo.history("backfill", "HEAD").json["skipped"] == 1
    shown = repo.history("show").json
    before, after = (each["value"] for each in shown["points"] if each["metric"] == SIZE)
    assert after - before == 64 * 1024
    assert [(each["revision"], each["cause"]) for each in shown["marks"]] == [(revisions[1], "toolchain")]
    assert shown["changes"] == []
