"""What a large project needs: globs and folders, macros that follow headers, and lean test builds."""

import os
from pathlib import Path

import pytest
from support import compile_commands

HEADER = """
#ifdef SLIM
struct box { int value; };
#define unbox unbox_slim
#else
struct box { char name[32]; int value; };
#endif
int unbox(struct box *);
int box_size(void);
"""
BOX = """
#include "box.h"
int unbox(struct box *b) { return b->value; }
int box_size(void) { return sizeof(struct box); }
"""
FILES = {
    "runtime/CMakeLists.txt": """
        add_library(rt_core STATIC ../core.c)
        add_library(rt_box STATIC box.c)
        target_include_directories(rt_box PUBLIC .)
        add_custom_target(rt_format COMMAND false)
    """,
    "runtime/box.h": HEADER,
    "runtime/box.c": BOX,
    "tools/CMakeLists.txt": """
        add_executable(tool-run ../main.c)
        target_link_libraries(tool-run rt_core rt_box)
        add_executable(tool-dump dump.c)
    """,
    "tools/dump.c": "int main(void) { return 0; }\n",
    "tests/CMakeLists.txt": """
        set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tools)
        add_library(helper STATIC helper.c)
        target_include_directories(helper PRIVATE ../runtime)
        target_compile_options(helper PRIVATE -Werror -DLEVEL=1)
        add_executable(box_test box_test.c)
        target_link_libraries(box_test rt_box helper)
        add_executable(other_test EXCLUDE_FROM_ALL other_test.c)
        add_test(NAME box COMMAND box_test)
        add_test(NAME other COMMAND other_test)
    """,
    "tests/helper.h": '#include "box.h"\n',
    "tests/helper.c": '#include "helper.h"\nint seen_size(void) { return sizeof(struct box); }\n',
    "tests/box_test.c": """
        #include "box.h"
        int seen_size(void);
        int main(void) { struct box b = {.value = 3}; return unbox(&b) != 3 || seen_size() != box_size(); }
    """,
    "tests/other_test.c": "int main(void) { return 0; }\n",
}
RUNS_A_TOOL = '#include <stdlib.h>\nint main(void) { return !!system("../tools/tool-dump"); }'
TOP = "enable_testing()\nadd_subdirectory(runtime)\nadd_subdirectory(tools)\nadd_subdirectory(tests)\n"
SLIM = "[profile.slim]\nextends = 'lto'\ndefines = ['SLIM', 'LEVEL=2']\n"
WITH_SUITE = {"targets": ["tool-run"]}


@pytest.fixture
def large(project):
    project.write(FILES)
    project.cmake(TOP)
    return project


def with_flag(profile, flag):
    return {name for name, command in compile_commands(profile).items() if flag in command}


def built_programs(profile):
    return {path.name for path in Path(profile["build"], "tools").iterdir() if os.access(path, os.X_OK)} - {
        "CMakeFiles"
    }


@pytest.mark.parametrize("scope", ["runtime/", "runtime", "./runtime", "runtime/**", "rt_*", "run*/"])
@pytest.mark.sweep_for(scope="runtime")
@pytest.mark.sweep_for(scope="./runtime")
@pytest.mark.sweep_for(scope="runtime/**")
@pytest.mark.sweep_for(scope="run*/")
def test_scope_takes_folders_and_globs_and_targets_take_globs(large, scope):
    large.config(targets=["tool-*"], scope=[scope])
    profile = large.build("lto").built("lto")
    assert with_flag(profile, "-flto") == {"core.c", "box.c"}
    assert [each["name"] for each in profile["artifacts"]] == ["tools/tool-dump", "tools/tool-run"]


def test_a_glob_of_artifacts_takes_neither_build_files_nor_programs_that_only_tests_built(large):
    large.config("[tests]\ninclude = 'box'", artifacts=["tools/*"], **WITH_SUITE)
    large.evaluate("lto")
    result = large.build("release,lto,size")
    assert "box_test" in built_programs(result["lto"])
    for name in ("release", "lto", "size"):
        assert [Path(each["path"]).name for each in result[name]["artifacts"]] == ["tool-run"]


@pytest.mark.parametrize(
    ("keys", "tables", "said"),
    [
        ({"targets": ["run"]}, "", ["'run', in 'targets' under [project]", "'tool-run'"]),
        ({"scope": ["rt-*"]}, "", ["'rt-*', in 'scope' under [project], matches no target", "'rt_box'"]),
        ({"scope": ["empty/"]}, "", ["'empty/', in 'scope' under [project], holds no target"]),
        ({}, "[tests]\ntargets = ['box_tests']", ["in 'targets' under [tests]", "'box_test'"]),
    ],
)
def test_an_error_names_the_key_and_the_nearest_targets(large, keys, tables, said):
    large.write({"empty/notes.txt": ""})
    large.config(tables, **WITH_SUITE | keys)
    error = large.run("build", "--profile", "lto", status=2).stderr
    assert all(each in error for each in said), error


def test_defines_reach_all_that_includes_the_scopes_headers_and_nothing_else(large):
    large.config(f"{SLIM}[tests]\nexclude = 'other'", **WITH_SUITE)
    slim = large.evaluate("slim")["slim"]
    assert (slim["tests"]["passed"], slim["tests"]["broken"]) == (1, [])
    assert with_flag(slim, "-DSLIM") == {"core.c", "box.c", "main.c", "box_test.c", "helper.c"}
    assert with_flag(slim, "-flto") == {"core.c", "box.c", "main.c"}


def test_only_the_programs_of_the_included_tests_are_built(large):
    large.config("[tests]\ninclude = 'other'", **WITH_SUITE)
    result = large.evaluate("lto")
    assert result["lto"]["tests"]["passed"] == 1
    assert built_programs(result["release"]) == built_programs(result["lto"]) == {"tool-run", "other_test"}


@pytest.mark.parametrize("command", ["evaluate", "triage"])
def test_a_test_that_needs_more_than_it_names_gets_the_default_targets(large, command):
    large.write({"tests/other_test.c": RUNS_A_TOOL})
    large.config("[tests]\ninclude = 'other'", **WITH_SUITE)
    if command == "evaluate":
        tests = large.evaluate("lto")["lto"]["tests"]
    else:
        tests = large.run("triage", "--profile", "lto", "--json", "-").json
    assert (tests["total"], tests["passed"]) == (1, 1)


def test_a_test_outside_the_scope_is_compiled_once_and_again_when_its_header_changes(large, tmp_path):
    compiler, calls = tmp_path / "launch", tmp_path / "calls"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec "$@"\n')
    compiler.chmod(0o755)
    large.config(
        "[tests]\ninclude = 'box'", configure=[f"-DCMAKE_C_COMPILER_LAUNCHER={compiler}"], **WITH_SUITE
    )
    assert large.evaluate("lto,size")["size"]["tests"]["passed"] == 1
    assert (calls.read_text().count("tests/helper.c\n"), calls.read_text().count("runtime/box.c\n")) == (1, 3)

    large.write({"tests/helper.h": '#include "box.h"\n#define box other\nstruct other { char a; };\n'})
    assert large.run("triage", "--profile", "lto", "--quick", "--json", "-").json["passed"] == 0
