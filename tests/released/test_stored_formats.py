"""Files that a release itself wrote, in /tmp/project, open whole. `released/record.py` made them."""

import json
import re
import tarfile
from pathlib import Path

import pytest
from history.repositories import SIZE, Repository
from released.surface import RELEASE, recorded
from support import Project, output_of, trimtab

from trimtab.toolchain.loaded_size import loaded_size

MADE_IN = "/tmp/project"


def unpack(name, root, kind=Project):
    with tarfile.open(RELEASE / f"{name}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(root)
    project = object.__new__(kind)
    project.root = root
    return project


def narrowed(today, released):
    """Today's answer without the fields that have been added since."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: narrowed(each, released[key]) for key, each in today.items() if key in released}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return [narrowed(*pair) for pair in zip(today, released, strict=True)]
    return today


def check_answer(name, outcome):
    released = recorded("answers")[name]
    assert narrowed(outcome.json, released) == released


def check_history(repo):
    check_answer("show", repo.history("show"))
    check_answer("diff", repo.history("diff", "HEAD~1", "HEAD"))
    [kept] = repo.history("checkout", "HEAD").json["paths"]
    assert Path(kept).stat().st_size == repo.series(SIZE)[repo.git("rev-parse", "HEAD")]


@pytest.fixture
def repo(tmp_path):
    return unpack("work-folder", tmp_path / "project", Repository)


def test_the_history_in_a_work_folder_gives_the_same_answers(repo):
    check_history(repo)


def test_old_records_gain_their_loaded_and_memory_bytes(repo):
    points = repo.history("show", "--metric", "loaded/*", "--metric", "memory/*").json["points"]
    assert len(points) == 2 * len(repo.series(SIZE))
    last = {
        each["metric"]: each["value"] for each in points if each["revision"] == repo.git("rev-parse", "HEAD")
    }
    truth = loaded_size(Path(repo.history("checkout", "HEAD").json["paths"][0]))
    assert last == {"loaded/release/app": truth.loaded, "memory/release/app": truth.memory}
    check_history(repo)


def test_an_export_gives_the_same_answers(repo):
    repo.store.unlink()
    assert repo.history("import", RELEASE / "export.db").json["records"] > 0
    check_history(repo)


def test_a_snapshot_gives_the_same_answer():
    asked = ("-d", "sections,symbols", "-n", "3", "--json", "-")
    check_answer("size", trimtab("size", "app.size", *asked, cwd=RELEASE))


def test_clean_frees_the_builds_of_a_work_folder_and_keeps_its_report_and_history(repo):
    work = repo.root / ".trimtab"
    report = {path: path.read_bytes() for path in (work / "report").iterdir()}
    assert list(work.rglob("*.o"))
    repo.run("clean")
    assert not list(work.rglob("*.o"))
    assert {path: path.read_bytes() for path in (work / "report").iterdir()} == report
    check_history(repo)


def test_a_work_folder_builds_todays_source_and_its_history_grows(repo):
    for path in (repo.root / ".trimtab").rglob("*"):  # as if the release had run in this very folder
        if path.suffix in (".json", ".txt", ".cmake", ".ninja"):
            path.write_text(path.read_text().replace(MADE_IN, str(repo.root)))
    before = repo.series(SIZE)
    revision = repo.commit(rounds=4)
    result = repo.build("release,lto")
    assert [output_of(result.shipped(name)).split()[0] for name in ("release", "lto")] == ["18", "18"]
    repo.history("record", "--no-times")
    assert list(repo.series(SIZE)) == [*before, revision]


def test_adopt_reads_the_report_in_a_work_folder(repo):
    report = json.loads((repo.root / ".trimtab/report/report.json").read_text())
    adoption = repo.run("adopt", "--profile", "lto", "--force", "--no-verify", "--json", "-").json
    assert (adoption["outcome"], adoption["project"]) == ("written", report["project"])


def test_saved_training_builds_with_no_workload(project, compiler):
    project.config(compiler=compiler)
    result = project.build("pgo", "--use-training", RELEASE / f"training-{compiler}.zip")
    training = result.built("pgo")["training"]
    assert (training["reused"], training["reached"]) == (True, 3)
    assert training["stale"] <= (compiler == "gcc")  # it knows a static function by the path of its file
    assert output_of(result.shipped("pgo")) == "4\n"


def build_with_cmake(root):
    options = (
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_C_COMPILER=clang-19",
        "-DSAMPLE_OPTIMIZATION_PROFILE=pgo",
    )
    output_of("cmake", "-B", root.parent / "build", *options, cwd=root)
    output_of("cmake", "--build", root.parent / "build")
    return root.parent / "build/app"


def build_with_make(root):
    output_of("make", "-f", "optimize.mk", "pgo", "CC=clang-19", cwd=root)
    return root / "app"


@pytest.mark.parametrize(
    ("system", "build", "own"),
    [
        ("cmake", build_with_cmake, "cmake/OptimizationProfile.cmake"),
        ("make", build_with_make, "optimize.sh"),
    ],
    ids=["cmake", "make"],
)
@pytest.mark.needs_compiler
@pytest.mark.usefixtures("plain_cmake")
def test_an_adopted_project_still_builds_and_adopt_updates_its_files(tmp_path, system, build, own):
    app = build(unpack(f"adopted-{system}", tmp_path / "as released").root)
    assert output_of(app) == "4\n"
    assert app.stat().st_size < 40_000  # LTO has dropped the unused table

    project = unpack(f"adopted-{system}", tmp_path / "project")
    with (project.root / "trimtab.toml").open("a") as config:
        config.write("[profile.tiny]\nextends = 'size'\ndefines = ['TINY']\n")
    adoption = project.run("adopt", "--profile", "tiny", "--force", "--json", "-").json
    actions = {each["path"]: each["action"] for each in adoption["files"]}
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])
    assert actions[own] == actions["docs/optimization-profiles.md"] == "update"
    assert set(actions.values()) <= {"update", "unchanged"}
    assert {"pgo", "tiny"} <= set(
        re.findall(r"\w+", (project.root / own).read_text().splitlines()[system == "make"])
    )
