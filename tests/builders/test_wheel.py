import sys

import pytest
import samples
from support import output_of


@pytest.mark.parametrize(
    ("backend", "family"), [("setuptools", "clang-19"), ("scikit-build-core", "gcc"), ("meson-python", "gcc")]
)
@pytest.mark.sweep_for(family="gcc")
def test_it_hands_back_a_valid_bolted_wheel(project, tmp_path, backend, family):
    samples.as_wheel(project, backend, compiler=family)
    before = project.files()
    result = project.evaluate("bolt")
    assert project.files() == before
    for name in ("release", "pgo", "bolt"):
        assert result.built(name)["tests"]["passed"] == 1
        assert (result[name]["shortfalls"], result[name]["warnings"]) == ([], [])
    assert result["pgo"]["training"]["reached"] >= 3
    wheel = result.shipped("bolt")
    [extension] = [data for name, data in samples.wheel_members(wheel).items() if name.endswith(".so")]
    assert b".bolt.org.text" in extension
    assert b".debug_info" not in extension

    output_of(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel)
    assert (
        output_of(sys.executable, "-Bc", "import sample; print(sample.run(1))", cwd=tmp_path / "site")
        == "4\n"
    )


@pytest.mark.sweep
def test_an_isolated_build_installs_what_it_requires(project):
    absent = 'import importlib.util\nassert not importlib.util.find_spec("numpy")\n'
    samples.as_wheel(project, "setuptools", samples.PYTHON_WORKLOADS + '[tests]\nrunner = "none"\n')
    project.write({"work.py": absent + (project.root / "work.py").read_text()})
    result = project.evaluate("size")
    assert result["size"]["artifacts"][0]["name"] == "sample.whl"
    assert result["size"]["size_ratio"] < 1
    assert [each["outcome"] for each in result["size"]["outputs"]] == ["same"]
    by_file = result["size"]["size_changes"][1]
    assert any(row["name"].endswith("core.c") for row in by_file["rows"])


def test_tests_inside_the_package_run_against_the_wheel(project):
    samples.as_wheel(project, "setuptools", samples.SHARED_PYTHON)
    (project.root / "tests/test_run.py").rename(project.root / "sample/test_run.py")
    assert project.evaluate("release")["release"]["tests"]["passed"] == 1
    project.write({"sample/test_run.py": "import nonesuch\n"})
    assert "sample/test_run.py" in project.evaluate("release").json["warnings"][0]


def test_a_wheel_with_no_native_code_is_explained(project):
    samples.as_wheel(project, "setuptools")
    project.write({"setup.py": "from setuptools import setup\nsetup(packages=['sample'])\n"})
    assert "made no program or library" in project.build("lto", status=3).stderr
