"""Where the script writers put their files, and what their builds install."""

import os

import pytest
import samples
from support import TRAIN, output_of

NO_TESTS = '[tests]\nrunner = "none"\n'


def adopt(project, profile, *options):
    adoption = project.run("adopt", "--profile", profile, "--json", "-", *options).json
    assert adoption["outcome"] in ("written", "unchanged")
    return adoption


@pytest.mark.sweep
@pytest.mark.parametrize("system", ["make", "meson", "command", "cargo"])
def test_the_files_go_where_the_user_says(project, system):
    getattr(samples, f"as_{system}")(project, TRAIN + NO_TESTS + '[profile.pgo]\nknobs = { lto = "off" }\n')
    files = [each["path"] for each in adopt(project, "pgo", "--into", "tools/opt")["files"]]
    assert "tools/opt/optimize.sh" in files
    assert {each for each in files if "/" not in each} <= {"meson.build", "meson_options.txt", "Cargo.toml"}
    assert adopt(project, "pgo", "--no-verify")["outcome"] == "unchanged"


@pytest.mark.parametrize("system", ["make", "meson"])
@pytest.mark.sweep_for(system="meson")
@pytest.mark.sweep_for(compiler="gcc")
def test_an_installed_archive_holds_machine_code_alone(project, tmp_path, system, compiler):
    getattr(samples, f"as_{system}")(project, NO_TESTS, compiler=compiler)
    if system == "make":
        rule = "install: app\n\tinstall -D libcore.a '$(DESTDIR)/libcore.a'\n"
        project.write({"Makefile": samples.MAKEFILE + rule})
    else:
        project.write({"meson.build": samples.MESON.replace("'core.c')", "'core.c', install: true)")})
    for command in adopt(project, "size")["commands"]:
        output_of("sh", "-c", command, cwd=project.root)
    installing = ["make", "install"] if system == "make" else ["meson", "install", "-C", "build"]
    output_of(*installing, cwd=project.root, env=os.environ | {"DESTDIR": str(tmp_path / "in stall")})

    [archive] = (tmp_path / "in stall").rglob("libcore.a")
    assert "lto" not in output_of("readelf", "-SW", archive).replace(str(tmp_path), "")
    output_of("gcc", "-fno-lto", project.root / "main.c", archive, "-o", tmp_path / "user")
    assert output_of(tmp_path / "user", "1") == "4\n"
