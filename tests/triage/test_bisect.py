import math
import tomllib

import pytest
from support import TRAIN, Project, compile_commands
from triage_support import HEADERS, ODD, PRELUDE, from_clean_shell, suite, triage

# Writes an int through a float pointer, which the optimiser may ignore once it sees both files.
PUNNING = """
void set_float(float *);
__attribute__((noinline)) int pun(int *whole, float *same) { *whole = 7; set_float(same); return *whole; }
"""
PUN = "static int cell; void *volatile a = &cell, *volatile b = &cell; if (pun(a, b) == 7) abort();"


def fixes(report):
    return {each["title"]: each["fixes"] for each in report["bisection"]["remedies"]}


def adopt(project, report):
    """Pastes the printed profile into the config, as a user would, and holds it to what was promised."""
    best = report["bisection"]["best"]
    with (project.root / "trimtab.toml").open("a") as config:
        config.write(best["toml"])
    [name] = tomllib.loads(best["toml"])["profile"]
    assert triage(project, profile=name, status=0)["tests"] == []
    built = project.build(name).built(name)
    assert built["artifacts"][0]["bytes"] == best["bytes"]
    assert best["added_bytes"] == best["bytes"] - report["bisection"]["profile_bytes"]
    return built


@pytest.mark.sweep
def test_a_break_by_strict_aliasing(project, compiler):
    project.write({"float.c": "void set_float(float *where) { *where = 0; }\n"})
    suite(project, {"pun": PUN, "fine": ""}, extra=PUNNING, sources="float.c", compiler=compiler)
    report = triage(project, "--bisect", profile="lto")
    assert fixes(report) == {"without float.c": ["pun"], "without strict aliasing": ["pun"]}
    assert from_clean_shell(report.test("pun")["reproduce"]).returncode in (134, -6)
    adopt(project, report)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.sweep_for(generator="Unix Makefiles")
def test_one_culprit_among_many_files_takes_few_relinks_and_no_compiling(project, generator):
    count, spoilt = 15, {9: "1"}
    for number in range(count):
        value = f"#ifdef ODD\n{spoilt.get(number, '0')}\n#else\n0\n#endif\n"
        project.write({f"lib/{number:02}/part.c": f"int part{number}(void) {{ return\n{value}; }}\n"})
    project.write({"count": '#!/bin/sh\necho "$@" >> "$(dirname "$0")/.trimtab/commands"\nexec "$@"\n'})
    project.write({"lib/CMakeLists.txt": "file(GLOB parts */part.c)\nadd_library(parts STATIC ${parts})\n"})
    suite(
        project,
        {"sum": "return " + " + ".join(f"part{number}()" for number in range(count)) + ";"},
        cmake="add_subdirectory(lib)\ntarget_link_libraries(app parts)",
        extra="".join(f"int part{number}(void);\n" for number in range(count)),
        compiler="gcc",
        configure=[f"-G{generator}", f"-DCMAKE_C_COMPILER_LAUNCHER={project.root}/count"],
    )
    report = triage(project, "--bisect")
    assert report.test("sum")["culprits"] == ["lib/09/part.c"]
    assert report["bisection"]["relinks"] <= math.ceil(math.log2(count + 1)) + 2
    # The baseline, the profile, and the two remedies.
    assert (project.root / ".trimtab/commands").read_text().count("lib/03/part.c\n") == 4
    assert from_clean_shell(report.test("sum")["reproduce"]).returncode == 1
    assert project.build("odd").built("odd")["stages"][0]["cached"]
    assert "It leaves out lib/09/part.c." in adopt(project, report)["proof"]


def test_two_files_that_must_both_go_and_two_tests_with_different_causes(project):
    for name in "abcd":
        project.write(
            {f"{name}.c": f"#ifndef ODD\n#define ODD 0\n#endif\nint {name}_(void) {{ return ODD; }}\n"}
        )
    suite(
        project,
        {"pair": "return a_() + c_();", "single": "return n % 2 && d_();"},
        cmake="add_library(parts OBJECT c.c d.c)\ntarget_link_libraries(app parts)",
        extra="int a_(void), c_(void), d_(void);\n",
        sources="a.c b.c",
    )
    report = triage(project, "--bisect")
    assert [each["culprits"] for each in report["tests"]] == [["a.c", "c.c"], ["d.c"]]
    commands = compile_commands(adopt(project, report))
    assert sorted(name for name, command in commands.items() if "-DODD" in command) == ["b.c", "main.c"]


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_break_by_section_gc(project, compiler):
    project.write({"notice.c": '__attribute__((used)) const char notice[] = "LICENCE-NOTICE";\n'})
    cmake = "add_test(NAME notice COMMAND grep -q LICENCE-NOTICE $<TARGET_FILE:app>)"
    suite(project, {"fine": ""}, cmake=cmake, sources="notice.c", compiler=compiler)
    report = triage(project, "--bisect", profile="size")
    assert fixes(report)["without section GC"] == ["notice"]
    assert fixes(report)["without identical-code folding"] == fixes(report)["without strict aliasing"] == []
    adopt(project, report)


@pytest.mark.sweep_for(compiler="gcc")
def test_a_break_by_code_folding(project, compiler):
    for name in ("open", "close"):
        project.write({f"{name}.c": f"int on_{name}(int value) {{ return value * 5 + 3; }}\n"})
    suite(
        project,
        {"distinct": "int (*volatile a)(int) = on_open, (*volatile b)(int) = on_close; return a == b;"},
        "[profile.folded]\nextends = 'size-nolto'\nldflags = ['-Wl,--icf=all']",
        extra="int on_open(int), on_close(int);\n",
        sources="open.c close.c",
        compiler=compiler,
    )
    report = triage(project, "--bisect", profile="folded")
    assert fixes(report)["without identical-code folding"] == ["distinct"]
    assert fixes(report)["without section GC"] == []
    adopt(project, report)


@pytest.mark.sweep
def test_a_break_by_bolt(project, compiler):
    # It takes every address below its data for code. BOLT puts hot code above the data.
    extra = (
        "volatile int data = 1;\n"
        "__attribute__((noinline)) int hot(int x) { return x % 7 ? x * data : getpid(); }\n"
        "int (*volatile handler)(int) = hot;\n"
    )
    many = [f"other{number}" for number in range(50)]
    extra += "".join(
        f"__attribute__((noinline)) void {name}(void) {{ data = {n + 1}; }}\n" for n, name in enumerate(many)
    )
    bodies = {
        "train": "for (int i = 0; i < 9999; i++) handler(i);" + "".join(f"{name}();" for name in many),
        "layout": "if ((char *)handler > (char *)&data) abort();",
    }
    train = TRAIN.replace('"{build}/app 20000"', "\"sh -c 'cd {build} && ./app train'\"")
    suite(project, bodies, train, extra=extra, compiler=compiler)
    report = triage(project, "--bisect", profile="bolt")
    layout = report.test("layout")
    assert (layout["signal"], "main" in layout["backtrace"]) == ("SIGABRT", True)
    assert [name.split("/")[0] for name in layout["culprits"]] == ["hot"]
    assert [name for name, fixed in fixes(report).items() if fixed] == [
        f"without BOLT on {layout['culprits'][0]}",
        "without BOLT",
    ]
    assert from_clean_shell(layout["reproduce"]).returncode in (134, -6)
    adopt(project, report)


@pytest.mark.sweep
@pytest.mark.needs_compiler
def test_discovered_cases_that_crash_or_no_longer_link_in_a_folder_with_a_space(tmp_path):
    project = Project(tmp_path / "my projé")
    # The least that gtest_discover_tests needs: a program that lists its cases.
    lists = 'if (!strcmp(w[1], "--gtest_list_tests")) return !puts("Core.\\n  %s");'
    main = HEADERS + "int crash(), extra();\nint main(int c, char **w) { " + lists + " %s }\n"
    in_thread = "thrd_t t; thrd_create(&t, crash, 0); return thrd_join(t, 0);"
    project.write(
        {
            "crash.c": PRELUDE + "int crash(void) { return ODD ? stumble() : 0; }\n",
            "extra.c": "#ifndef ODD\nint extra(void) { return 0; }\n#endif\ntypedef int something;\n",
            "runs.c": "#include <threads.h>\n" + main % ("InThread", in_thread),
            "links.c": main % ("Extra", "return extra();"),
        }
    )
    project.cmake("""
        include(CTest)
        include(GoogleTest)
        add_library(app SHARED core.c crash.c extra.c)
        target_precompile_headers(app PRIVATE <stdio.h>)
        foreach(name links runs)
          add_executable(${name} ${name}.c)
          target_link_libraries(${name} app)
          gtest_discover_tests(${name})
        endforeach()
    """)
    project.config(ODD + "cflags = ['-Os']")
    report = triage(project, "--bisect")
    assert [(each["name"], each["step"], each["culprits"]) for each in report["tests"]] == [
        ("links_NOT_BUILT", "build", []),
        ("Core.InThread", "run", ["crash.c"]),
    ]
    assert "stumble () at " in report.test("Core.InThread")["backtrace"]
    assert 'extends = "odd"\nexclude = ["crash.c"]' in report["bisection"]["best"]["toml"]
    assert "undefined reference to `extra'" in report.test("links_NOT_BUILT")["output"]
    assert triage(project).verdicts == report.verdicts


def test_a_remedy_that_breaks_another_test_is_not_offered(project):
    project.write({"part.c": "#ifndef ODD\n#define ODD 0\n#endif\nint part(void) { return ODD; }\n"})
    bodies = {"wants_plain": "return part();", "wants_alike": "return part() != ODD;"}
    suite(project, bodies, extra="int part(void);\n", sources="part.c")
    found = triage(project, "--bisect")["bisection"]
    assert (found["best"], found["remedies"][0]["problem"]) == (None, "It breaks wants_alike.")


def test_excluding_an_unknown_file_names_the_nearest(project):
    project.config("[profile.less]\nextends = 'lto'\nexclude = ['cor.c']")
    assert "Did you mean 'core.c'?" in project.build("less", status=1)["less"]["reason"]
