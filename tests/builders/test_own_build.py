"""For Cargo and wheels, the baseline is the project's own build."""

import os
import shutil
import sys
import zipfile

import pytest
import samples
from end_to_end.test_baseline import loaded
from rust_samples import SCRIPT, append, as_rust_wheel, replace
from support import output_of

from trimtab.base.config.load import load_config
from trimtab.base.model.progress import Progress
from trimtab.build.build import build_profile
from trimtab.build.project import open_project

NO_ID = "-Wl,--build-id=none"  # it is a digest of the debug information too


@pytest.fixture(autouse=True)
def no_build_ids(own_tools, monkeypatch):
    monkeypatch.setenv("RUSTFLAGS", f"-Clink-arg={NO_ID}")
    monkeypatch.setenv("LDFLAGS", NO_ID)


def telling_cargo_project(project, tables="", **keys):
    samples.as_cargo(project, tables, **keys)
    main = 'fn main() { println!("{} {} {}", env!("SAW"), cfg!(mine), app::step(1)) }\n'
    project.write({"build.rs": SCRIPT, "src/main.rs": main})


@pytest.mark.parametrize("settings", ["", "lto = true\nstrip = true", "debug = true"])
@pytest.mark.sweep_for(settings="lto = true\nstrip = true")
@pytest.mark.sweep_for(settings="debug = true")
def test_a_cargo_program_is_as_by_hand(project, tmp_path, settings):
    telling_cargo_project(project)
    append(project, "Cargo.toml", f"[profile.release]\n{settings}\n")
    copy = shutil.copytree(project.root, tmp_path / "by-hand")
    output_of("cargo", "build", "--release", cwd=copy)
    result = project.build("release,size-nolto")
    assert loaded(result.shipped("release")) == loaded(copy / "target/release/app")
    saw = "true" if "debug" in settings else "false"
    assert output_of(result.shipped("size-nolto")) == f"{saw} false 4\n"
    assert "lib.rs" in output_of("readelf", "-wL", result["release"]["artifacts"][0]["debug"])


@pytest.mark.sweep
def test_an_unstripped_cargo_program_gains_no_debug_information(project):
    telling_cargo_project(project, strip=False)
    assert ".debug_info" not in output_of("readelf", "-S", project.build("release").shipped("release"))


@pytest.mark.parametrize("backend", [*samples.BACKENDS, "maturin", "setuptools-rust"])
@pytest.mark.sweep_for(backend="scikit-build-core")
@pytest.mark.sweep_for(backend="meson-python")
@pytest.mark.sweep_for(backend="setuptools-rust")
@pytest.mark.sweep_for(backend="maturin")
def test_a_wheel_is_as_by_hand(project, tmp_path, backend, monkeypatch):
    if backend in samples.BACKENDS:
        samples.as_wheel(project, backend, compiler=None)
        if backend != "scikit-build-core":  # CMake names files by their whole paths
            append(project, "core.c", "const char *file(void) { return __FILE__; }\n")
    else:
        as_rust_wheel(project, backend)
    copy = shutil.copytree(project.root, tmp_path / "by-hand")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ".", cwd=copy)

    def extension(wheel, folder):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
        [file] = folder.rglob("*.so")
        return loaded(file)

    ours = project.build("release").shipped("release")
    assert extension(ours, tmp_path / "ours") == extension(*copy.glob("*.whl"), tmp_path / "theirs")


@pytest.mark.parametrize("way", ["config", "environment", "option"])
@pytest.mark.sweep_for(way="environment")
@pytest.mark.sweep_for(way="option")
def test_profiles_share_no_folder_of_cargos(project, tmp_path, monkeypatch, way):
    shared = tmp_path / "shared"
    options = ["--config", f'build.build-dir="{shared}"', f"--target-dir={shared}"] if way == "option" else []
    telling_cargo_project(project, '[profile.mine]\ndefines = ["mine"]\n', configure=options)
    if way == "config":
        project.write({".cargo/config.toml": f'[build]\nbuild-dir = "{shared}"\ntarget-dir = "{shared}"\n'})
    elif way == "environment":
        monkeypatch.setenv("CARGO_BUILD_BUILD_DIR", str(shared))
    result = project.build("release,mine")
    assert [output_of(result.shipped(name)).split()[1] for name in ("release", "mine")] == ["false", "true"]
    assert not shared.exists()


@pytest.mark.sweep
def test_an_adopted_profile_builds_whatever_folders_cargo_is_given(project, tmp_path):
    samples.as_cargo(project, samples.TRAIN + '[tests]\nrunner = "none"\n')
    samples.optimise_lightly(project)
    project.write(
        {".cargo/config.toml": f'[build]\nbuild-dir = "{tmp_path}/a"\ntarget-dir = "{tmp_path}/b"\n'}
    )
    assert project.run("adopt", "--profile", "pgo", "--json", "-").json["outcome"] == "written"
    output_of("sh", "optimize.sh", "pgo", cwd=project.root)
    assert output_of(project.root / "target/release-pgo/app", 1) == "4\n"


@pytest.mark.parametrize("key", ["rustc-wrapper", "rustc-workspace-wrapper"])
@pytest.mark.sweep
def test_the_projects_own_wrapper_around_rustc_still_runs(project, key):
    telling_cargo_project(project)
    wrapper = '#!/bin/sh\nexec "$@" --cfg mine\n'
    project.write({"tools/wrap": wrapper, ".cargo/config.toml": f'[build]\n{key} = "tools/wrap"\n'})
    assert output_of(project.build("release").shipped("release")) == "false true 4\n"


@pytest.mark.sweep
def test_a_crate_that_reads_its_build_scripts_variable_can_be_linked_again(project):
    telling_cargo_project(project)
    replace(project, "build.rs", "SAW={}", r"SAW=a\\b {}")
    config = load_config(project.root)
    with open_project(config, None, Progress()) as opened:
        build = build_profile(opened, config.profiles["release"]).build
        link = build.builder.link_command(build.path, build.graph.targets["app"])
        output_of(*link.arguments, "-o", project.root / "again", cwd=link.cwd)
    assert output_of(project.root / "again") == "a\\b false false 4\n"
