import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest
import samples
from support import TRAIN, Project, output_of

DEFINES = "[profile.size]\ndefines = ['WORDS=\"a b\"']\n"


def adopt(project, profile):
    adoption = project.run("adopt", "--profile", profile, "--json", "-").json
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])
    return adoption


def changed(adoption):
    return {each["path"] for each in adoption["files"] if each["action"] != "unchanged"} - {
        "docs/optimization-profiles.md"
    }


@pytest.mark.sweep_for(compiler="clang-19")
def test_make(tmp_path, compiler):
    project = Project(tmp_path / "a 'b' é")
    samples.as_make(project, samples.WORKLOADS + DEFINES, compiler=compiler)
    first = adopt(project, "size")
    assert changed(first) == {"optimize.sh", "optimize.mk"}
    assert first["verification"]["artifacts"][0]["same_code"]
    [command] = adopt(project, "bolt")["commands"]
    assert command.startswith(f"env CC={compiler} ")
    assert command.endswith(" make -f optimize.mk bolt")
    assert "To build `size`" in (project.root / "docs/optimization-profiles.md").read_text()

    project.write({"train.sh": "#!/bin/sh\ntrue\n"})
    env = os.environ | {"TRAINING": str(project.root / "train.sh")}
    idle = subprocess.run(
        ["make", "-f", "optimize.mk", "pgo"], cwd=project.root, env=env, capture_output=True
    )
    assert (idle.returncode, b"training recorded nothing" in idle.stderr) == (2, True)


@pytest.mark.sweep
def test_autotools(project):
    samples.as_autotools(project, TRAIN + '[tests]\nrunner = "none"\n', compiler="gcc")
    assert adopt(project, "pgo")["verification"]["artifacts"][0]["same_code"]


def test_a_command(project):
    samples.as_command(project, TRAIN)
    assert changed(adopt(project, "pgo")) == {"optimize.sh"}


@pytest.mark.sweep_for(compiler="clang-19")
def test_meson(project, tmp_path, compiler):
    samples.as_meson(project, TRAIN + DEFINES + '[tests]\nrunner = "none"\n', compiler=compiler)
    profile = "size" if compiler == "gcc" else "bolt"
    files = {"meson.build", "meson_options.txt", "optimization/meson.build"}
    assert changed(adopt(project, profile)) == files | ({"optimize.sh"} if profile == "bolt" else set())
    output_of(sys.executable, "-m", "mesonbuild.mesonmain", "setup", tmp_path / "off", project.root)
    assert "lto" not in (tmp_path / "off/compile_commands.json").read_text().replace(str(tmp_path), "")


@pytest.mark.parametrize("profile", ["size-nolto", "pgo"])
def test_cargo(project, profile):
    samples.as_cargo(project, TRAIN + '[tests]\nrunner = "none"\n')
    adoption = adopt(project, profile)
    assert changed(adoption) == {"Cargo.toml"} | ({"optimize.sh"} if profile == "pgo" else set())
    table = tomllib.loads((project.root / "Cargo.toml").read_text())["profile"][f"release-{profile}"]
    assert (table["inherits"], table["lto"]) == ("release", "fat" if profile == "pgo" else "off")


@pytest.mark.sweep
def test_a_wheel_and_its_cibuildwheel_snippet(project, tmp_path):
    tables = '[[train]]\nrun = "python work.py 20000"\n[tests]\nrunner = "none"\n' + samples.SHARED_PYTHON
    samples.as_wheel(project, "setuptools", tables, compiler="gcc")
    adopt(project, "bolt")
    snippet = re.search(
        r"```toml\n(.*?)```", (project.root / "docs/optimization-profiles.md").read_text(), re.S
    )
    repair = tomllib.loads(snippet[1])["tool"]["cibuildwheel"]["linux"]["repair-wheel-command"]
    building = repair.partition(" && auditwheel")[0].replace(
        "/tmp/optimized", json.dumps(str(tmp_path / "out"))
    )
    output_of("sh", "-c", building, cwd=project.root, env=os.environ | {"PYTHON": sys.executable})
    [wheel] = (tmp_path / "out").iterdir()
    [extension] = [data for name, data in samples.wheel_members(wheel).items() if name.endswith(".so")]
    assert b".bolt.org.text" in extension
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (
        output_of(sys.executable, "-Bc", "import sample; print(sample.run(1))", cwd=tmp_path / "site")
        == "4\n"
    )
