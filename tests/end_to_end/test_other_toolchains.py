"""The oldest and newest toolchains that are supported. scripts/install-other-toolchains lists them."""

import pytest
from support import BENCHMARK, MAIN, TARGETS, TRAIN, output_of

pytestmark = pytest.mark.sweep

TESTED = TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)\n"
TWINS = """
#include <stdio.h>
#define TWIN(name) __attribute__((noipa)) int name(int x) { return printf("%d %d", x * 7, x / 3) + x; }
TWIN(first) TWIN(second)
int main(int count, char **words) { return first(count) != second(count); }
"""


@pytest.mark.parametrize(
    ("name", "cmake", "profiles"),
    [
        ("gcc-10", "cmake-3.24", "lto,size,size-nolto,pgo"),
        ("gcc-16", "cmake-4", "lto,size,pgo,bolt"),
        ("clang-14", "cmake-3.24", "lto,thinlto,size,pgo,bolt"),
        ("clang-16", "cmake-4", "lto,size,pgo"),
        ("clang-22", "cmake-4", "lto,thinlto,size,pgo,bolt"),
    ],
)
def test_each_profile_is_built_proved_tested_and_timed(project, other_toolchain, name, cmake, profiles):
    other_toolchain(cmake)
    family, major = name.split("-")
    project.cmake(TESTED)
    project.config(TRAIN + BENCHMARK, compiler=str(other_toolchain(name) / family))
    result = project.evaluate(profiles)
    assert f" {major}." in result.json["tools"]["compiler"]
    assert result.json["tools"]["cmake"].startswith(cmake.removeprefix("cmake-"))
    for each in map(result.built, profiles.split(",")):
        assert any("The compiler's record" in line for line in each["proof"])
        assert (each["tests"]["passed"], each["shortfalls"]) == (1, [])
        assert [output["outcome"] for output in each["outputs"]] == ["same"]
        assert each["decision"] != "reject", each["why"]
        assert each["comparisons"][0]["layouts"] > 1, each["comparisons"][0]["one_layout"]
    training = result["pgo"]["training"]
    assert (training["reached"], training["stale"]) == (3, 0)
    assert result["size"]["loaded_ratio"] < 0.5


def test_gcc_10_shows_a_wrapper_that_turns_lto_off(project, other_toolchain):
    other_toolchain("gcc-10")
    project.write({"gcc": '#!/bin/sh\nexec gcc "$@" -fno-lto\n'})
    project.config(compiler="./gcc")
    assert "lacks LTO" in project.evaluate("lto")["lto"]["reason"]


@pytest.mark.parametrize("name", ["clang-14", "clang-16"])
def test_an_archive_never_ships_as_bitcode(project, other_toolchain, name, tmp_path):
    project.config(compiler=str(other_toolchain(name) / "clang"), targets=["core"])
    result = project.evaluate("lto,size-nolto")
    assert result["lto"]["status"] == "skipped"
    assert "size-nolto" in result["lto"]["reason"]
    (tmp_path / "user.c").write_text(MAIN)
    output_of("gcc", "-fno-use-linker-plugin", "user.c", result.shipped("size-nolto"), cwd=tmp_path)


def test_gcc_folds_code_with_a_mold_that_can(project, other_toolchain):
    no_gold = '#!/bin/sh\ncase "$*" in *-fuse-ld=gold*) exit 1;; esac\nexec gcc "$@"\n'
    project.write({"main.c": TWINS, "gcc": no_gold})
    project.config('[profile.named]\nextends = "size"\nknobs = { linker = "mold" }', compiler="./gcc")
    old = project.build("size,named")  # Debian 12's
    assert not {"linker", "icf"} & old["size"]["knobs"].keys()
    assert (old["named"]["knobs"]["linker"], old["named"]["knobs"].get("icf")) == ("mold", None)
    other_toolchain("mold-2")
    profile = project.build("size").built("size")
    assert (profile["knobs"]["linker"], profile["knobs"]["icf"]) == ("mold", "safe")
    symbols = [line.split() for line in output_of("nm", profile["artifacts"][0]["debug"]).splitlines()]
    assert len({each[0] for each in symbols if each[-1] in ("first", "second")}) == 1
