"""CMake as projects set it up: presets, hooks of their own, several configurations, and a linker type."""

import json
import os

import pytest
from support import BENCHMARK, TARGETS, TRAIN, compile_commands, output_of

TESTED = TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app 3 CONFIGURATIONS Release MinSizeRel)\n"
PROVIDER = """
macro(provide method name)
  set(${name}_FOUND TRUE)
endmacro()
cmake_language(SET_DEPENDENCY_PROVIDER provide SUPPORTED_METHODS FIND_PACKAGE)
"""
INCLUDES = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"


def preset(project, generator="Ninja", **variables):
    presets = [{"name": "own", "generator": generator, "binaryDir": "b", "cacheVariables": variables}]
    project.write({"CMakePresets.json": json.dumps({"version": 3, "configurePresets": presets})})
    project.config(configure=["--preset", "own"])


@pytest.mark.parametrize(("variables", "levels"), [({}, ["-O3"]), ({"CMAKE_C_FLAGS": "-Os"}, ["-Os"])])
def test_a_preset_with_no_build_type_is_a_release_unless_it_optimises_by_itself(project, variables, levels):
    preset(project, **variables)
    command = compile_commands(project.build("release").built("release"))["main.c"]
    assert [word for word in command.split() if word.startswith("-O")] == levels


@pytest.mark.parametrize("where", ["preset", "script", "cache", "toolchain"])
@pytest.mark.sweep_for(where="script")
@pytest.mark.sweep_for(where="toolchain")
def test_a_dependency_provider_stays_wherever_it_is_named(project, where):
    project.write({"provider.cmake": PROVIDER})
    project.cmake(TARGETS + "find_package(Provided REQUIRED)\n")
    setting = f'set({INCLUDES} {project.root}/provider.cmake{""" CACHE STRING "" """ * (where == "cache")})\n'
    if where == "preset":
        preset(project, **{INCLUDES: "${sourceDir}/provider.cmake"})
    elif where == "toolchain":
        project.write({"tools.cmake": setting})
        project.config(configure=[f"--toolchain={project.root}/tools.cmake"])
    else:
        project.write({"CMakeLists.txt": setting + (project.root / "CMakeLists.txt").read_text()})
    assert "-flto" in compile_commands(project.build("lto").built("lto"))["main.c"]


def test_a_hook_that_the_project_has_for_itself_stays_its_own(project):
    project.write({"mine.cmake": "add_compile_definitions(MINE)\n"})
    preset(project, CMAKE_BUILD_TYPE="Release", CMAKE_PROJECT_INCLUDE_BEFORE="${sourceDir}/mine.cmake")
    command = compile_commands(project.build("lto").built("lto"))["main.c"]
    assert "-DMINE" in command
    assert "-flto" in command


@pytest.mark.parametrize(
    ("options", "chosen"), [([], "Release"), (["-DCMAKE_CONFIGURATION_TYPES=Debug;MinSizeRel"], "MinSizeRel")]
)
@pytest.mark.sweep_for(chosen="MinSizeRel")
def test_ninja_multi_config_builds_tests_trains_and_times_one_configuration(
    project, options, chosen, fake_clock
):
    project.cmake(TESTED)
    workloads = (TRAIN + BENCHMARK).replace("{build}", f"{{build}}/{chosen}")
    project.config(workloads, configure=["-G", "Ninja Multi-Config", *options])
    pgo = project.evaluate("pgo").built("pgo")
    assert [each["name"] for each in pgo["artifacts"]] == [f"{chosen}/app"]
    assert (pgo["tests"]["passed"], pgo["shortfalls"], len(pgo["comparisons"])) == (1, [], 1)
    assert not (project.root / ".trimtab/profiles/pgo/build/Debug/app").exists()


@pytest.mark.sweep
@pytest.mark.parametrize(("compiler", "kind"), [("gcc", "LLD"), ("gcc", "MOLD"), ("clang-19", "MOLD")])
def test_a_linker_type_is_the_baselines_and_gives_way_to_a_profile(
    project, other_toolchain, monkeypatch, compiler, kind
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/lib/llvm-19/bin")  # GCC looks for a plain ld.lld
    other_toolchain("cmake-4")
    project.cmake(
        TESTED
        + "add_executable(other main.c)\ntarget_link_libraries(other core)\nadd_test(NAME o COMMAND other)"
    )
    project.config(compiler=compiler, configure=[f"-DCMAKE_LINKER_TYPE={kind}"])
    result = project.evaluate("lto,size")
    assert (
        kind.lower()
        in output_of("readelf", "-p", ".comment", result["release"]["artifacts"][0]["debug"]).lower()
    )
    for name in ("lto", "size"):
        assert (result.built(name)["shortfalls"], result[name]["tests"]["passed"]) == ([], 2)
    assert project.run("adopt", "--profile", "size", "--json", "-").json["outcome"] == "written"
