import json
import os

import pytest
import samples
from adopt_support import MODULE, OPTION, PAGE, adopt, configure
from support import BENCHMARK, TARGETS, TRAIN, Project, output_of


def test_one_module_serves_both_compilers_and_only_the_scope(project, tmp_path):
    project.cmake(
        """
        add_library(objects OBJECT core.c)
        add_library(core STATIC $<TARGET_OBJECTS:objects>)
        add_library(sample::core ALIAS core)
        function(add_app)
          add_executable(app main.c)
          target_link_libraries(app PRIVATE $<BUILD_INTERFACE:sample::core>)
        endfunction()
        cmake_language(DEFER CALL add_app)
        add_executable(tool tool.c)
        target_link_libraries(tool core)
        """
    )
    project.write({"tool.c": samples.CHECK})
    project.config(BENCHMARK + "[profile.size]\ndefines = ['WORDS=\"a; b > $<c>\"']\n")
    before, untouched = project.files(), configure(project, tmp_path / "off")

    dry = project.run("adopt", "--profile", "size", "--dry-run").stdout
    assert project.files() == before
    assert f"+include({MODULE})" in dry
    adoption = adopt(project, "size")
    assert (adoption["outcome"], adoption["diff"]) == ("written", dry)
    assert {each["path"]: each["action"] for each in adoption["files"]} == {
        MODULE: "create",
        "CMakeLists.txt": "update",
        PAGE: "create",
    }
    assert adoption["verification"]["artifacts"][0]["same_code"]
    evaluated = json.loads((project.root / ".trimtab/report/report.json").read_text())["profiles"][1]
    assert f"{evaluated['artifacts'][0]['bytes']:,}" in (project.root / PAGE).read_text()

    assert configure(project, tmp_path / "off") == untouched
    for compiler, profile in [("gcc", "size"), ("clang-19", "size-nolto"), ("clang-19", "thinlto")]:
        commands = configure(project, tmp_path / profile, OPTION + profile, compiler=compiler)
        assert {name for name, each in commands.items() if "lto" in each.replace(profile, "")} == {
            "core.c",
            "main.c",
        }
        assert (
            ("-Os" in commands["core.c"])
            == ("a; b > \\$<c>" in commands["core.c"].replace("$$", "$"))
            == ("size" in profile)
        )
        output_of("cmake", "--build", tmp_path / profile)
        output_of(tmp_path / profile / "tool")
    assert "ThinLTO is Clang's" in configure(project, tmp_path / "bad", OPTION + "thinlto")
    assert "not one of lto, thinlto, size, size-nolto" in configure(
        project, tmp_path / "bad", OPTION + "fast"
    )

    after = project.files()
    assert adopt(project, "size", "--no-verify")["outcome"] == "unchanged"
    assert project.files() == after


@pytest.mark.parametrize(("family", "generator"), [("clang-19", "Ninja"), ("gcc", "Unix Makefiles")])
@pytest.mark.needs_compiler
@pytest.mark.sweep_for(generator="Unix Makefiles")
def test_the_project_trains_and_rewrites_by_itself(tmp_path, family, generator):
    project = Project(tmp_path / "my project")
    project.cmake(TARGETS.replace("STATIC", "SHARED"))
    project.write({"in put": "x"})
    training = TRAIN + 'stdin = "in put"\nenv = { WHY = "a $(b);c" }\n'
    project.config(training + BENCHMARK, compiler=family, artifacts=["app", "libcore.so"])
    adoption = adopt(project, "bolt")
    assert (adoption["outcome"], adoption["verification"]["problems"]) == ("written", [])

    build, runs = tmp_path / "build", tmp_path / "runs"
    project.write({"train.sh": f'#!/bin/sh\necho >>{runs}\n"$1/app" 500\n'})
    options = [f"-G{generator}", "-DCMAKE_BUILD_TYPE=Release", f"-DSAMPLE_TRAINING={project.root}/train.sh"]
    output_of(
        "cmake", "-S", project.root, "-B", build, OPTION + "bolt", *options, env=os.environ | {"CC": family}
    )
    for _ in range(2):
        output_of("cmake", "--build", build)
        assert runs.read_text() == "\n\n"  # once for PGO and once for BOLT, and not again
    assert ".bolt.org.text" in output_of("readelf", "-SW", build / "libcore.so")
    assert output_of(build / "app", "1") == "4\n"

    [core] = build.glob("CMakeFiles/core.dir/core.c.o")
    compiled = core.stat().st_mtime_ns
    project.write({"train.sh": f'#!/bin/sh\necho >>{runs}\n"$1/app" 9\n'})
    output_of("cmake", "--build", build, "--target", "sample-optimized")
    assert (runs.read_text(), core.stat().st_mtime_ns > compiled) == ("\n" * 4, True)


def test_a_profile_that_leaves_a_file_out(project, tmp_path):
    project.cmake("add_executable(app main.c core.c)")
    project.config('[profile.most]\nextends = "size"\nexclude = ["core.c"]\n')
    assert adopt(project, "most")["verification"]["artifacts"][0]["same_code"]
    commands = configure(project, tmp_path / "build", OPTION + "most")
    assert ("-Os" in commands["main.c"], "-Os" in commands["core.c"]) == (True, False)


@pytest.mark.sweep
@pytest.mark.usefixtures("wine_prefix")
def test_mingw_trains_under_wine(project):
    project.config(TRAIN + '[runner]\nprefix = "wine"\n', compiler="x86_64-w64-mingw32-gcc")
    [program] = adopt(project, "lean")["verification"]["artifacts"]
    assert program["adopted_bytes"] == program["evaluated_bytes"]


def test_clang_cl_builds_it_and_msvc_gets_its_own_flags(project, tmp_path):
    samples.as_clang_cl(project)
    [program] = adopt(project, "size")["verification"]["artifacts"]
    assert program["adopted_bytes"] == program["evaluated_bytes"] < 10_000

    # Only the choice of flags can be tested: cl itself can't be had.
    lists = project.root / "CMakeLists.txt"
    lists.write_text(lists.read_text() + "set(CMAKE_C_COMPILER_ID MSVC)\n")
    build = tmp_path / "build"
    commands = configure(
        project, build, f"-DCMAKE_TOOLCHAIN_FILE={project.root}/windows.cmake", OPTION + "size"
    )
    assert "/GL /Os /Gw /Gy" in commands["core.c"]
    assert "/LTCG /INCREMENTAL:NO /OPT:REF,ICF" in (build / "build.ninja").read_text()
