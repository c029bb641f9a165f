import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import output_of, trimtab

pytestmark = [pytest.mark.needs_compiler, pytest.mark.usefixtures("plain_cmake")]

CHECKOUT = Path(__file__).parents[2]
WITHOUT_LLVM = [
    "sh",
    "cmake",
    "ctest",
    "make",
    "gcc",
    "cc",
    "as",
    "ld",
    "ar",
    "ranlib",
    "strip",
    "objcopy",
    "uname",
    "id",
    "grep",
]


@pytest.fixture
def plain_machine(tmp_path):
    """An environment with GCC and Make, and nothing of LLVM's."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in WITHOUT_LLVM:
        (folder / name).symlink_to(shutil.which(name))
    return {**os.environ, "PATH": str(folder)}


def by_name(items):
    return {item["name"]: item for item in items}


def test_doctor_pairs_versions_and_tries_each_profile():
    result = trimtab("doctor", "--json", "-").json
    clang = next(each for each in result["compilers"] if each["version"].startswith("19."))
    gcc = next(each for each in result["compilers"] if each["family"] == "gcc")
    assert result["ready"]
    assert by_name(clang["tools"])["llvm-profdata"]["version"] == clang["version"]
    assert [each["name"] for each in clang["profiles"] if not each["works"]] == []
    assert [each["name"] for each in gcc["profiles"] if not each["works"]] == ["thinlto"]


def test_doctor_believes_a_compile_and_not_a_version(tmp_path):
    wrapper = tmp_path / "clang-19"
    wrapper.write_text(
        '#!/bin/sh\ncase "$*" in *-fprofile-generate*) echo "error: no runtime"; exit 1;; esac\n'
        'exec clang-19 "$@"\n'
    )
    wrapper.chmod(0o755)
    profiles = by_name(
        trimtab("doctor", "--compiler", wrapper, "--json", "-").json["compilers"][0]["profiles"]
    )
    assert (profiles["lto"]["works"], profiles["pgo"]["works"]) == (True, False)
    assert "no runtime" in profiles["pgo"]["problem"]
    assert "libclang-rt-19-dev" in profiles["pgo"]["install"]


def test_doctor_says_how_to_install_what_is_missing(plain_machine):
    shown = trimtab("doctor", env=plain_machine).stdout
    assert all(
        hint in shown for hint in ("apt install clang-19", "apt install bolt-19", "apt install ninja-build")
    )
    assert "Not ready" in trimtab("doctor", env={**plain_machine, "PATH": "/nonexistent"}, status=3).stdout


@pytest.fixture(params=["briefly timed", pytest.param("as shipped", marks=pytest.mark.sweep)])
def site(request, installed_from_a_wheel, tmp_path):
    """trimtab, installed from its wheel. As it ships, the demo spends most of its time in timing rounds."""
    site = shutil.copytree(installed_from_a_wheel, tmp_path / "site")
    if request.param == "briefly timed":
        config, benchmark = site / "trimtab/demo/trimtab.toml", site / "trimtab/demo/programs/bench.vm"
        limits = '[decision]\nconfirm_under = "0%"\n[timing]\nmax_rounds = 20'
        config.write_text(config.read_text().replace("[timing]", limits).replace("bench.vm", "brief.vm"))
        benchmark.with_name("brief.vm").write_text(benchmark.read_text().replace("r2 9000", "r2 90"))
    return site


@pytest.mark.sweep
def test_with_no_right_to_install_the_demo_runs_on_the_compiler_at_hand(plain_machine, site, tmp_path):
    install = subprocess.run(
        [CHECKOUT / "scripts/install-tools"], env=plain_machine, capture_output=True, text=True
    )
    assert "Skipped installing clang-19" in install.stderr
    env = plain_machine | {"PYTHONPATH": str(site)}
    result = trimtab("demo", "--profiles", "size,bolt", "--json", "-", cwd=tmp_path, env=env)
    assert result.json["tools"]["compiler"].startswith("GCC")
    assert result.built("pgo")["tests"]["passed"] == 8
    assert "folds identical code" in result.built("size")["warnings"][0]
    assert result["bolt"]["status"] == "skipped"
    assert "apt install bolt-19" in result["bolt"]["reason"]


def pip(command, *arguments):
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    output_of(sys.executable, "-m", "pip", "--quiet", command, *offline, *arguments)


@pytest.fixture(scope="module")
def installed_from_a_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "-w", folder, CHECKOUT)
    pip("install", "--target", folder / "site", *folder.glob("*.whl"))
    return folder / "site"


@pytest.mark.sweep
def test_a_git_url_installs_what_the_wheel_does(installed_from_a_wheel, tmp_path):
    """The repository is of the tree as it stands, so that this covers what is about to be committed."""
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", f"--git-dir={tmp_path}/trimtab.git"]
    output_of(*git, "init", "--bare")
    output_of(*git, "--work-tree=.", "add", ".", cwd=CHECKOUT)
    output_of(*git, "--work-tree=.", "commit", "-m", "As it stands", cwd=CHECKOUT)
    pip(
        "install",
        "--no-compile",
        "--target",
        tmp_path / "cloned",
        f"git+{(tmp_path / 'trimtab.git').as_uri()}",
    )

    def files(site):
        paths = (each for each in site.glob("trimtab/**/*") if each.is_file() and each.suffix != ".pyc")
        return {each.relative_to(site): each.read_bytes() for each in paths}

    assert files(tmp_path / "cloned") == files(installed_from_a_wheel)
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "cloned")}
    demo = [tmp_path / "cloned/bin/trimtab", "demo", "--compiler=gcc", "--profiles=release", "--json=-"]
    assert json.loads(output_of(*demo, cwd=tmp_path, env=env))["profiles"][0]["tests"]["passed"] == 8


def test_the_demo_runs_from_a_wheel_outside_the_checkout(site, tmp_path):
    env = {**os.environ, "PYTHONPATH": str(site)}
    result = trimtab("demo", "--json", "-", cwd=tmp_path, env=env)

    assert [each["name"] for each in result.json["profiles"]] == ["release", "lto", "size", "pgo", "bolt"]
    for name in ("lto", "size", "pgo", "bolt"):
        profile = result.built(name)
        assert profile["decision"] in ("ship", "offer", "document", "defer")
        assert (profile["tests"]["passed"], profile["outputs"][0]["outcome"]) == (8, "same")
    assert result["bolt"]["reference"] == "pgo"
    assert result["size"]["size_ratio"] < 0.7
    commands = json.loads(Path(result["release"]["build"], "compile_commands.json").read_text())
    assert commands[0]["file"].startswith(str(site))
