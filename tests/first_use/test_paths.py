"""Projects in the places, and on the machines, that people really have."""

import os
import shutil
import subprocess

import pytest
import samples
from support import BENCHMARK, TRAIN, TRIMTAB, Outcome, Project, output_of, trimtab

from trimtab.base.store.places import default_workdir

ODD = 'my "odd" it\'s $HOME é中'
FORMS = {
    "cmake": lambda project, **keys: project.config(TRAIN + BENCHMARK, **keys),
    "make": samples.as_make,
    "meson": samples.as_meson,
    "cargo": lambda project, **keys: samples.as_cargo(project),
    "wheel": lambda project, **keys: samples.as_wheel(project, "setuptools", **keys),
}


def assert_whole(result, *names):
    for name in names:
        profile = result.built(name)
        assert (profile["shortfalls"], [each["outcome"] for each in profile["outputs"]]) == ([], ["same"])
        assert not profile["tests"] or (profile["tests"]["passed"] and not profile["tests"]["findings"])


@pytest.mark.parametrize("system", FORMS)
@pytest.mark.needs_compiler
@pytest.mark.sweep_for(system="wheel")
@pytest.mark.sweep_for(system="cargo")
def test_a_path_with_spaces_quotes_a_dollar_and_other_scripts(tmp_path, system):
    """One build is enough: PGO's, which has the most paths in its flags."""
    project = Project(tmp_path / ODD)
    FORMS[system](project, compiler="clang-19" if system == "cmake" else "gcc")
    if system == "cargo":
        samples.optimise_lightly(project)
    profile = project.build("pgo").built("pgo")
    assert (profile["shortfalls"], profile["training"]["reached"] >= 2) == ([], True)


@pytest.mark.parametrize(
    ("system", "family"),
    [("cmake", "gcc"), ("cmake", "clang-19"), *((name, "gcc") for name in FORMS if name != "cmake")],
)
@pytest.mark.needs_compiler
@pytest.mark.sweep
def test_every_stage_of_an_evaluation_in_an_odd_path(tmp_path, system, family):
    project = Project(tmp_path / ODD)
    FORMS[system](project, compiler=family)
    assert_whole(project.evaluate("bolt"), "pgo", "bolt")


@pytest.mark.needs_compiler
def test_tests_and_benchmarks_run_in_an_odd_path(tmp_path):
    project = Project(tmp_path / ODD)
    samples.as_make(project, compiler="gcc")
    assert_whole(project.evaluate("lto"), "lto")


@pytest.mark.needs_compiler
def test_builds_that_were_moved_aside_are_found_kept_apart_and_cleaned(tmp_path):
    project = Project(tmp_path / "my project")
    samples.as_autotools(project, compiler="gcc")
    work = project.root / ".trimtab"
    shipped = project.build("release").shipped("release")
    assert " " not in str(shipped)
    assert shipped.samefile(work / "profiles/release/ship/app")

    copy = tmp_path / "my copy"
    shutil.copytree(project.root, copy, symlinks=True)
    (copy / "trimtab.toml").write_text('[project]\nbuild = "cc main.c core.c -o app"\n')
    theirs = trimtab("build", "--profile", "release", "--fresh", "--json", "-", cwd=copy).shipped("release")
    assert (theirs != shipped, shipped.exists()) == (True, True)

    project.run("clean")
    assert (shipped.exists(), theirs.exists()) == (False, True)
    shutil.rmtree(copy)
    project.run("clean")
    assert not theirs.exists()


def test_a_source_tree_reached_through_links(project, tmp_path):
    project.config(TRAIN + BENCHMARK, compiler="gcc")
    (project.root / "core.c").rename(tmp_path / "elsewhere.c")
    (project.root / "core.c").symlink_to(tmp_path / "elsewhere.c")
    (tmp_path / "link").symlink_to(project.root)
    arguments = ["evaluate", "--profiles", "pgo", "--json", "-"]
    first = trimtab(*arguments, "--config", tmp_path / "link/trimtab.toml")
    assert_whole(first, "pgo")
    assert all(stage["cached"] for stage in project.run(*arguments)["pgo"]["stages"])

    (tmp_path / "elsewhere.c").write_text((tmp_path / "elsewhere.c").read_text().replace("40000", "90000"))
    grown = project.build("release").shipped("release").stat().st_size
    assert grown - first["release"]["artifacts"][0]["bytes"] > 45_000


@pytest.mark.parametrize("system", ["cmake", "make"])
def test_a_read_only_source_tree(project, system):
    FORMS[system](project, compiler="gcc")
    (project.root / "trimtab.toml").unlink()
    output_of("chmod", "-R", "a-w", project.root)
    as_anyone = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*as_anyone, *TRIMTAB, "evaluate", "--profiles", "size", "--json", "-"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    output_of("chmod", "-R", "u+w", project.root)
    result = Outcome(done.returncode, done.stdout, done.stderr)
    assert result.built("size")["size_ratio"] < 0.6
    assert result.json["report"].startswith(os.environ["XDG_CACHE_HOME"])


def test_a_history_in_a_read_only_folder_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert default_workdir(tmp_path).is_relative_to(os.environ["XDG_CACHE_HOME"])
    (tmp_path / ".trimtab/history").mkdir(parents=True)
    assert default_workdir(tmp_path) == tmp_path / ".trimtab"


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1"])
@pytest.mark.needs_compiler
@pytest.mark.sweep_for(encoding="UTF-8")
def test_a_german_locale(tmp_path, encoding):
    output_of("localedef", "-i", "de_DE", "-f", encoding, tmp_path / f"de_DE.{encoding}")
    env = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": f"de_DE.{encoding}", "LANGUAGE": "de"}
    assert output_of("/usr/bin/printf", "%.1f", "1", env=env) == "1,0"
    project = Project(tmp_path / "größe")
    samples.as_make(project, compiler="gcc")
    command = [*TRIMTAB, "evaluate", "--profiles", "bolt", "--json", "result.json"]
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    result = Outcome(0, (project.root / "result.json").read_text(), "")
    assert_whole(result, "pgo", "bolt")
    assert (result["pgo"]["tests"]["passed"], result["pgo"]["training"]["stale"]) == (1, 0)
