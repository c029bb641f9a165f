"""Whatever a stage's tools read is an input of that stage, and little else is."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MAIN, TARGETS, output_of

PRINTS = '#include <stdio.h>\n{}\nint main(void) {{ printf("%d", V); }}\n'
APP = "add_executable(app main.c)\n"


def printed(project, **options):
    return output_of(project.build("lto", **options).shipped("lto"))


def was_cached(result, profile, stage):
    return next(each["cached"] for each in result.built(profile)["stages"] if each["name"] == stage)


def as_make(project, makefile, **keys):
    (project.root / "CMakeLists.txt").unlink()
    project.write({"Makefile": makefile})
    project.config(**keys)


@pytest.mark.parametrize(
    "script",
    [
        "file(STRINGS VERSION V)",
        "file(STRINGS ../VERSION V)",
        "execute_process(COMMAND cat ${CMAKE_SOURCE_DIR}/../VERSION OUTPUT_VARIABLE V)\nstring(STRIP ${V} V)",
    ],
    ids=["inside", "outside", "by-a-program"],
)
def test_a_file_that_cmake_reads_as_it_configures(project, script):
    project.cmake(f"{script}\n{APP}target_compile_definitions(app PRIVATE V=${{V}})")
    for version in "12":
        project.write({"main.c": PRINTS.format("")} if version == "1" else {})
        project.write({"../VERSION" if ".." in script else "VERSION": version})
        assert printed(project) == version


@pytest.mark.parametrize(
    ("script", "new"),
    [
        ("if(EXISTS ${CMAKE_SOURCE_DIR}/fast.flag)\nset(V 2)\nendif()", "fast.flag"),
        ("file(GLOB found *.patch)\nif(found)\nset(V 2)\nendif()", "first.patch"),
    ],
    ids=["looked-for", "globbed"],
)
def test_a_file_that_was_not_there(project, script, new):
    project.write({"main.c": PRINTS.format("")})
    project.cmake(f"set(V 1)\n{script}\n{APP}target_compile_definitions(app PRIVATE V=${{V}})")
    assert printed(project) == "1"
    project.write({new: ""})
    assert printed(project) == "2"


def test_a_header_that_comes_to_hide_another(project):
    project.write({"main.c": PRINTS.format("#include <v.h>"), "late/v.h": "#define V 1\n", "early/x": ""})
    project.cmake(APP + "target_include_directories(app PRIVATE early late)")
    assert printed(project) == "1"
    project.write({"early/v.h": "#define V 2\n"})
    assert printed(project) == "2"


def test_a_header_outside_a_make_project(project, tmp_path):
    project.write({"main.c": PRINTS.format('#include "outer.h"'), "../one/outer.h": "#define V 1\n"})
    (tmp_path / "common").symlink_to("one")
    as_make(
        project,
        "CFLAGS = -I$(COMMON)\napp: main.o\n\t$(CC) -o $@ $^\n",
        configure=[f"COMMON={tmp_path}/common"],
    )
    assert printed(project) == "1"
    project.write({"../one/outer.h": "#define V 2\n", "../other/outer.h": "#define V 3\n"})
    assert printed(project) == "2"
    (tmp_path / "common").unlink()
    (tmp_path / "common").symlink_to("other")
    assert printed(project) == "3"


def test_make_sees_a_new_source_and_ignores_a_report(project):
    main = '#include <stdio.h>\n__attribute__((weak)) int V = 1;\nint main(void) { printf("%d", V); }\n'
    project.write({"main.c": main})
    as_make(project, "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n")
    assert printed(project) == "1"
    project.write({"result.json": "{}", "notes.md": ""})
    assert was_cached(project.build("lto"), "lto", "build")
    project.write({"more.c": "int V = 2;\n"})
    assert printed(project) == "2"


@pytest.mark.parametrize("system", ["cmake", "make"])
def test_a_variable_that_the_build_takes(project, monkeypatch, system):
    project.write({"main.c": PRINTS.format("")})
    project.cmake(APP + "target_compile_definitions(app PRIVATE V=$ENV{LEVEL})")
    if system == "make":
        as_make(project, "app: main.c\n\t$(CC) -DV=$(LEVEL) -o $@ $^\n")
    for level in "12":
        monkeypatch.setenv("LEVEL", level)
        assert printed(project) == level
    monkeypatch.setenv("JOB_NUMBER", "77")
    assert was_cached(project.build("lto"), "lto", "build")


@pytest.mark.parametrize("reader", ["static", "env -i"])
def test_what_an_unwatched_tool_may_have_read(project, tmp_path, reader):
    project.write(
        {"../show.c": '#include <stdio.h>\nint main(void) { putchar(fgetc(fopen("V.txt", "r"))); }'}
    )
    output_of("gcc", *(["-static"] * (reader == "static")), tmp_path / "show.c", "-o", tmp_path / "show")
    command = f"{'env -i ' * (reader != 'static')}{tmp_path}/show"
    run = f"execute_process(COMMAND {command} WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}} OUTPUT_VARIABLE V)\n"
    project.write({"main.c": PRINTS.format("")})
    project.cmake(run + APP + "target_compile_definitions(app PRIVATE V=${V})")
    for version in "12":
        project.write({"V.txt": version})
        assert printed(project) == version


def test_a_file_that_is_edited_while_the_build_runs(project, tmp_path):
    """The thread stands for the user's editor. The build wakes it once the file is compiled."""
    (header := tmp_path / "v.h").write_text("#define V 1\n")
    os.mkfifo(ask := tmp_path / "ask")
    project.write({"main.c": PRINTS.format(f'#include "{header}"')})
    project.cmake(
        APP + f'add_custom_command(TARGET app POST_BUILD COMMAND sh -c "echo 1<>{ask}; sleep 1" VERBATIM)'
    )
    with ThreadPoolExecutor() as editor:
        editor.submit(lambda: (ask.read_text(), header.write_text("#define V 2\n")))
        assert printed(project) == "1"
    assert printed(project) == "2"


def test_tests_run_again_when_their_environment_or_data_changes(project, tmp_path, monkeypatch):
    (data := tmp_path / "expected").write_text("4\n")
    project.write({"check.sh": f'#!/bin/sh\n[ -z "$BREAK" ] && [ "$($1)" = "$(cat {data})" ]\n'})
    project.cmake(
        TARGETS + "enable_testing()\nadd_test(NAME t COMMAND ${CMAKE_SOURCE_DIR}/check.sh $<TARGET_FILE:app>)"
    )

    def passed():
        result = project.evaluate("release")
        return result["release"]["tests"]["passed"], was_cached(result, "release", "test")

    assert [passed(), passed()] == [(1, False), (1, True)]
    with monkeypatch.context() as changed:
        changed.setenv("BREAK", "1")
        assert passed() == (0, False)
    assert passed() == (1, False)
    data.write_text("5\n")
    assert passed() == (0, False)


def test_training_runs_again_when_a_file_that_it_never_names_changes(project, tmp_path):
    (rounds := tmp_path / "rounds").write_text("20000")
    project.write({"train.sh": f'#!/bin/sh\nexec "$1" "$(cat {rounds})"\n', "main.c": MAIN})
    project.config('[[train]]\nrun = "./train.sh {build}/app"\n')
    assert [was_cached(project.build("pgo"), "pgo", "train") for _ in range(2)] == [False, True]
    rounds.write_text("5")
    result = project.build("pgo")
    assert (was_cached(result, "pgo", "instrument"), was_cached(result, "pgo", "train")) == (True, False)


def test_an_unwatched_tool_gets_a_warning_and_its_arguments_are_inputs(project, tmp_path):
    show = '#include <stdio.h>\nint main(int n, char **words) { putchar(fgetc(fopen(words[1], "r"))); }'
    project.write({"../show.c": show, "main.c": PRINTS.format("")})
    output_of("gcc", "-static", tmp_path / "show.c", "-o", tmp_path / "show")
    run = f"execute_process(COMMAND {tmp_path}/show {tmp_path}/version OUTPUT_VARIABLE V)\n"
    project.cmake(run + APP + "target_compile_definitions(app PRIVATE V=${V})")
    for version in "12":
        project.write({"../version": version})
        result = project.build("lto")
        assert (output_of(result.shipped("lto")), result.json["warnings"]) == (version, [])
    assert "could not watch all of its tools" in project.build("lto").json["warnings"][0]


def test_tests_run_again_when_a_library_that_they_load_changes(project, tmp_path):
    load = (
        f'#include <dlfcn.h>\nint main(void) {{ return *(int *)dlsym(dlopen("{tmp_path}/v.so", 1), "v"); }}'
    )
    project.write({"main.c": load})
    project.cmake(APP + "enable_testing()\nadd_test(NAME t COMMAND app)")
    for status, passed in [(0, 1), (1, 0)]:
        output_of("gcc", "-shared", "-xc", "-", "-o", tmp_path / "v.so", input=f"int v = {status};")
        assert project.evaluate("release")["release"]["tests"]["passed"] == passed
