"""Debian 12's Meson 1.0.1, beside its llvm-ar 14."""

import os

import pytest
import samples
from support import TRAIN, output_of

pytestmark = pytest.mark.sweep


@pytest.fixture(autouse=True)
def old_meson(other_toolchain):
    other_toolchain("meson-1.0")
    assert output_of("meson", "--version").startswith("1.0.")
    assert "version 14." in output_of("llvm-ar", "--version")


def test_a_cross_build_runs_its_tests(project):
    runner = '[runner]\nprefix = "qemu-aarch64 -L /usr/aarch64-linux-gnu"\n'
    samples.as_meson(project, runner, compiler="aarch64-linux-gnu-gcc")
    result = project.evaluate("size")
    assert [result.built(name)["tests"]["passed"] for name in ("release", "size")] == [2, 2]


@pytest.mark.parametrize("profile", ["size", "pgo"])
def test_an_adopted_clang_build_has_an_archiver_that_reads_its_objects(project, tmp_path, profile):
    samples.as_meson(project, TRAIN + '[tests]\nrunner = "none"\n')
    adoption = project.run("adopt", "--profile", profile, "--json", "-").json
    assert (adoption["outcome"], adoption["verification"]["artifacts"][0]["same_code"]) == ("written", True)

    # So has that of a user who names only the compiler.
    options = ["--buildtype=release", "-Doptimization_profile=size"]
    output_of("meson", "setup", tmp_path / "out", project.root, *options, env=os.environ | {"CC": "clang-19"})
    output_of("ninja", "-C", tmp_path / "out")
    assert output_of(tmp_path / "out/app", 1) == "4\n"
    assert "unused_table" not in output_of("nm", tmp_path / "out/app")
