import io
from pathlib import Path

import pytest
import samples
from elftools.elf.elffile import ELFFile
from rust_samples import append, as_rust_wheel, replace

TRAINING = '[[train]]\nrun = "python work.py 20000"\n'
NO_TESTS = '[tests]\nrunner = "none"\n'


def extensions(wheel):
    return {name: data for name, data in samples.wheel_members(wheel).items() if name.endswith(".so")}


@pytest.mark.parametrize(
    ("backend", "profile"), [("maturin", "pgo"), ("maturin", "bolt"), ("setuptools-rust", "bolt")]
)
@pytest.mark.sweep_for(profile="bolt")
def test_the_extension_is_trained_tested_and_timed(project, backend, profile):
    workloads = samples.PYTHON_WORKLOADS if profile == "bolt" else TRAINING
    as_rust_wheel(project, backend, workloads + '[profile.pgo]\nknobs = { lto = "off" }\n')
    before = project.files()
    result = project.evaluate(profile)
    assert project.files() == before
    assert result.json["tools"]["compiler"].startswith("rustc")
    for name in ("release", "pgo", profile):
        assert result.built(name)["tests"]["passed"] == 1
        assert (result[name]["shortfalls"], result[name]["warnings"]) == ([], [])
    assert "Its flags hold in 2 of 2 compile commands in scope." in result["pgo"]["proof"]
    assert result["pgo"]["training"]["reached"] >= 2
    [extension] = extensions(result.shipped(profile)).values()
    sections = [each.name for each in ELFFile(io.BytesIO(extension)).iter_sections()]
    assert (".debug_info" in sections, ".bolt.org.text" in sections) == (False, profile == "bolt")
    assert [each["outcome"] for each in result[profile]["outputs"]] == ["same"] * (profile == "bolt")


@pytest.mark.sweep
def test_a_profile_is_laid_over_the_cargo_profile_that_the_backend_chooses_and_adopted(project):
    as_rust_wheel(project, "maturin", NO_TESTS)
    append(project, "pyproject.toml", 'profile = "for-wheels"\n')
    append(project, "Cargo.toml", '[profile.for-wheels]\ninherits = "release"\nopt-level = 2\n')
    adoption = project.run("adopt", "--profile", "size-nolto", "--json", "-").json
    assert (adoption["system"], adoption["outcome"]) == ("wheel", "written")
    assert [each["same_code"] for each in adoption["verification"]["artifacts"]] == [True]


@pytest.mark.sweep
@pytest.mark.parametrize("backend", ["maturin", "setuptools-rust"])
def test_the_adopted_script_trains_and_bolts(project, backend):
    as_rust_wheel(project, backend, TRAINING + NO_TESTS)
    adoption = project.run("adopt", "--profile", "bolt", "--json", "-").json
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])


@pytest.mark.sweep
def test_a_program_in_a_wheel_is_bolted(project):
    as_rust_wheel(project, "maturin", '[[train]]\nrun = "sample 20000"\n' + NO_TESTS)
    replace(project, "pyproject.toml", '"cffi"', '"bin"')
    replace(project, "Cargo.toml", '[lib]\ncrate-type = ["cdylib"]\n', "")
    project.write({"src/main.rs": samples.RUST_MAIN.replace("app::", "steps::"), "src/lib.rs": ""})
    adoption = project.run("adopt", "--profile", "bolt", "--json", "-").json
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])
    assert [each["name"] for each in adoption["verification"]["artifacts"]] == ["sample"]


@pytest.mark.sweep
def test_tune_links_no_rust_wheel_again(project):
    as_rust_wheel(project, "maturin", NO_TESTS)
    found = project.run("tune", "--goal", "size", "--builds", "3", "--json", "-").json
    assert found["winner"]["size_ratio"] < 0.95
    assert found["relinks"] == 0


@pytest.mark.sweep
@pytest.mark.parametrize(("compiler", "changed"), [(None, "_rust"), ("clang-19", "_core")])
def test_of_rust_and_c_one_gets_the_profile_and_the_other_is_named(project, compiler, changed):
    as_rust_wheel(project, "setuptools-rust", NO_TESTS, compiler=compiler)
    replace(project, "setup.py", "[])", "[Extension('sample._core', ['module.c', 'core.c'])])")
    project.write({"module.c": samples.EXTENSION})
    result = project.build("release,size")
    plain, small = (extensions(result.shipped(name)) for name in ("release", "size"))
    assert len(plain) == 2
    assert [changed in name for name in plain if len(plain[name]) != len(small[name])] == [True]
    [warning] = result.json["warnings"]
    assert ("but not its Rust" if compiler else "but not _core.") in warning
    assert project.run("adopt", "--profile", "size", "--json", "-").json["outcome"] == "written"


@pytest.mark.sweep
def test_a_setting_of_the_projects_that_wins_fails_the_proof(project):
    as_rust_wheel(project, "maturin", NO_TESTS)
    project.write({".cargo/config.toml": '[build]\nrustflags = ["-Copt-level=2"]\n'})
    assert "overrides -Copt-level=s" in project.build("size-nolto", status=1)["size-nolto"]["reason"]


@pytest.mark.sweep
def test_a_debug_build_is_explained(project):
    as_rust_wheel(project, "maturin", NO_TESTS)
    append(project, "pyproject.toml", 'profile = "dev"\n')
    assert "with no optimisation" in project.build("lto", status=3).stderr


@pytest.mark.sweep
def test_a_package_that_runs_cargo_itself_is_told_to_name_rustc(project):
    as_rust_wheel(project, "setuptools-rust", NO_TESTS)
    replace(project, "pyproject.toml", ', "setuptools_rust"', "")
    script = (
        "import shutil, subprocess, setuptools\n"
        "subprocess.run(['cargo', 'build', '--release'], check=True)\n"
        "shutil.copy('target/release/libsample.so', 'sample/_rust.so')\n"
        "setuptools.setup(packages=['sample'], package_data={'sample': ['*.so']})\n"
    )
    project.write({"setup.py": script})
    assert 'compiler = "rustc"' in project.build("size-nolto", status=3).stderr
    replace(project, "trimtab.toml", "[project]", '[project]\ncompiler = "rustc"')
    assert not project.build("size-nolto").built("size-nolto")["shortfalls"]


def test_a_c_compiler_is_refused_for_maturin(project):
    as_rust_wheel(project, "maturin", compiler="gcc")
    assert "Its profiles are for rustc" in project.build("lto", status=2).stderr


@pytest.mark.sweep
@pytest.mark.parametrize("top", ['[workspace]\nmembers = ["python"]\n', None])
def test_a_package_beside_its_crates_is_built_and_trained_from_their_top(project, top):
    tables = TRAINING + NO_TESTS + '[profile.pgo]\nknobs = { lto = "off" }\n'
    as_rust_wheel(project, "maturin", tables, source="python")
    replace(project, "Cargo.toml", 'path = "steps"', 'path = "../steps"')
    (project.root / "python").mkdir()
    for name in ("Cargo.toml", "build.rs", "src", "pyproject.toml"):
        (project.root / name).rename(project.root / "python" / name)
    project.write({"Cargo.toml": top} if top else {})
    assert '"./python"' in project.build("pgo", status=2).stderr

    replace(project, "trimtab.toml", 'source = "python"', 'configure = ["./python"]')
    built = project.build("pgo").built("pgo")
    assert "no profile data" not in Path(built["stages"][-1]["log"]).read_text()
    adoption = project.run("adopt", "--profile", "pgo", "--json", "-").json
    assert (adoption["system"], adoption["outcome"]) == ("wheel", "written")


@pytest.mark.sweep
def test_init_and_knobs_speak_of_rustc(project):
    as_rust_wheel(project, "maturin")
    assert "-Clto=fat" in project.run("knobs").stdout
    draft = project.run("init", "--dry-run").stdout
    assert ('system = "wheel"' in draft, "clang" in draft) == (True, False)
