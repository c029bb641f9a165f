"""`advise` in a project, where a saving is built and tested."""

import random

import pytest
from samples import as_autotools, as_cargo, as_meson
from size.samples import steps
from support import output_of

from trimtab.systems.switches import Switch
from trimtab.workflows.advise.options import by_promise


def table(name, count):
    numbers = ", ".join(map(str, random.Random(count).choices(range(1 << 24, 1 << 30), k=count)))
    return f"static const int {name}[] = {{{numbers}}};\n"


FEATURES = f"""
#include <stdio.h>
volatile unsigned sink;
unsigned dead(unsigned x) {{\n{steps(60)} return x; }}
{table("sounds", 1000)}{table("fonts", 2000)}{table("hints", 500)}{table("codes", 300)}
int main(int n, char **words) {{
#ifdef SOUND
  sink = sounds[n];
#endif
#ifndef NO_HINTS
  sink = hints[n];
#endif
#ifdef CODES
  puts(codes[n] ? "with codes" : "");
#endif
#ifdef FONTS
  return !fonts[n];
#endif
  return n > 1;
}}
"""
OPTIONS = """
option(WITH_SOUND "" ON)
option(WITH_FONTS "" ON)
option(WITH_CODES "" ON)
option(WITH_NOTHING "" ON)
option(BREAK_IT "" OFF)
add_executable(app main.c)
foreach(name SOUND FONTS CODES)
  if(WITH_${name})
    target_compile_definitions(app PRIVATE ${name})
  endif()
endforeach()
if(BREAK_IT)
  message(FATAL_ERROR "not here")
endif()
enable_testing()
add_test(NAME draws COMMAND app text)
"""


def advise(project, *arguments):
    return project.run("advise", "--json", "-", *arguments).json


def named(advice):
    return {each["names"][0]: each for each in advice["findings"]}


def test_each_option_is_weighed_and_one_that_breaks_a_test_is_not_advised(project):
    project.write({"main.c": FEATURES})
    project.cmake(OPTIONS)
    tables = '[profile.size]\ndefines = ["NO_HINTS"]\n[[benchmark]]\nname = "prints"\nrun = "{build}/app"\n'
    project.config(tables, compiler="gcc")
    before, advice = project.files(), advise(project, "--options")
    found = named(advice)
    sizes = {name: found[name]["bytes"] for name in ("WITH_SOUND", "NO_HINTS", "WITH_FONTS", "WITH_CODES")}
    assert sizes == pytest.approx(
        {"WITH_SOUND": 4000, "NO_HINTS": 2000, "WITH_FONTS": 8000, "WITH_CODES": 1200}, abs=200
    )
    assert [found[name]["breaks"] for name in sizes] == [[], [], ["draws"], ["the benchmark prints"]]
    assert [each["advised"] for each in advice["findings"]][-3:] == [True, False, False]
    assert found["WITH_SOUND"]["fix"] == "Configure with -DWITH_SOUND=OFF."
    assert "OFF" not in found["WITH_FONTS"]["fix"]
    assert (found["dead"]["kind"], found["dead"]["measured"]) == ("unreachable", True)
    unhelpful = {each["name"]: each["why"] for each in advice["unhelpful"]}
    assert (unhelpful["WITH_NOTHING"], "not here" in unhelpful["BREAK_IT"]) == ("It saves 0 bytes.", True)
    assert project.files() == before

    short = project.run("advise", "--options", "--builds", 0).stdout
    assert "left no room for" in short
    assert "(measured)" not in short
    assert project.run("why", "app", "fonts", "--profile", "release", "--json", "-").json["inferred"] is False


def test_the_flags_of_a_link_are_measured_and_a_tests_exports_stay(project):
    library = "volatile unsigned sink;\n" + "".join(
        f"unsigned {name}(unsigned x) {{\n{steps(40 + more)} return x; }}\n"
        for more, name in enumerate(["step", "for_tests", "for_nobody"])
    )
    user = "unsigned %s(unsigned);\nint main(int n, char **w) { %s(n); return 0; }\n"
    project.write(
        {"core.c": library, "main.c": user % ("step", "step"), "check.c": user % ("for_tests", "for_tests")}
    )
    project.cmake(
        """
        add_library(core SHARED core.c)
        add_executable(app main.c)
        add_executable(check check.c)
        target_link_libraries(app core z)
        target_link_libraries(check core)
        enable_testing()
        add_test(NAME check COMMAND check)
        """
    )
    project.config(targets=["app", "core"], strip=False)
    found = {each["kind"]: each for each in advise(project)["findings"]}
    exports = found["unused-exports"]
    assert ("for_nobody" in exports["names"], {"step", "for_tests"} & {*exports["names"]}) == (True, set())
    assert (exports["measured"], exports["advised"], exports["bytes"] > 500) == (True, True, True)
    assert (found["needless-library"]["names"], found["needless-library"]["measured"]) == (
        ["libz.so.1"],
        True,
    )
    assert found["symbols"]["measured"]


def test_an_option_that_moves_bytes_into_another_file_saves_nothing(project):
    project.write(
        {
            "core.c": table("big", 2000)
            + "unsigned step(unsigned x) { return big[x % 2000]; }\nunsigned rare(unsigned x) { return x; }\n"
        }
    )
    project.cmake(
        """
        option(PLUGGABLE "" OFF)
        if(PLUGGABLE)
          set(kind SHARED)
        endif()
        add_library(core ${kind} core.c)
        add_executable(app main.c)
        target_link_libraries(app core)
        """
    )
    project.config(compiler="gcc")
    advice = advise(project, "--options")
    assert not named(advice)["PLUGGABLE"]["advised"]
    assert "now needs libcore.so" in named(advice)["PLUGGABLE"]["problem"]
    assert "nothing shows that a change is safe" in str(advice["warnings"])


@pytest.mark.sweep
@pytest.mark.parametrize("system", ["meson", "configure", "cargo"])
def test_the_options_of_other_build_systems_are_found(project, system):
    {"meson": as_meson, "configure": as_autotools, "cargo": as_cargo}[system](
        project, "[tests]\nrunner = 'none'\n"
    )
    project.write({"main.c": FEATURES})

    def append(name, text):
        project.write({name: (project.root / name).read_text() + text})

    if system == "meson":
        script = "project('s', 'c')\nflags = get_option('sound').allowed() ? '-DSOUND' : []\n"
        script += "executable('app', 'main.c', c_args: flags)"
        project.write({"meson.build": script, "meson_options.txt": "option('sound', type: 'feature')"})
    elif system == "configure":
        check = "AC_ARG_ENABLE([sound], AS_HELP_STRING([--disable-sound], [be silent]))\n"
        check += 'test "$enable_sound" = no || CPPFLAGS=-DSOUND\nAC_CONFIG_FILES'
        project.write(
            {"configure.ac": (project.root / "configure.ac").read_text().replace("AC_CONFIG_FILES", check)}
        )
    else:
        append("Cargo.toml", '[features]\ndefault = ["sound", "needed"]\nsound = []\nneeded = []\n')
        main = '#[cfg(feature = "needed")]\nfn main() {\n'
        main += '#[cfg(feature = "sound")]\nstd::hint::black_box(&[7u8; 4000]);\n}'
        project.write({"src/main.rs": main})
        output_of("cargo", "generate-lockfile", "--offline", cwd=project.root)
    found = named(advise(project, "--options"))["sound"]
    assert (found["bytes"], found["measured"]) == (pytest.approx(4000, abs=200), True)


def test_a_short_budget_goes_to_the_options_that_name_the_most_bytes():
    names = [
        "RT_BUILD_TESTS",
        "RT_ENABLE_GPU",
        "RT_LOADER_SMALL_ELF",
        "RT_LOADER_VMVX",
        "RT_ENABLE_ASAN",
        "RT_NO_LOG",
    ]
    switches = [Switch(name, not name.endswith(("ASAN", "LOG")), ()) for name in names]
    weights = {"rt": 900, "loader": 500, "vmvx": 300, "log": 40, "tests": 700, "elf": 100}
    assert [each.name[3:] for each in by_promise(switches, weights)] == [
        "LOADER_VMVX", "NO_LOG", "ENABLE_GPU", "LOADER_SMALL_ELF", "ENABLE_ASAN", "BUILD_TESTS",
    ]  # fmt: skip


def test_a_member_that_is_kept_for_one_function_counts_what_it_brings_in(project):
    files = {
        "core.c": "extern const int wide[];\nunsigned step(unsigned x) { return x; }\n"
        "int fold(int c) { return wide[c]; }",
        "rare.c": "unsigned rare(unsigned x) { return x * 9; }",
        "tables.c": table("wide", 3000).removeprefix("static "),
    }
    project.write(files)
    project.cmake(
        "add_library(core core.c rare.c tables.c)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app core)"
    )
    for builds, measured in ((0, False), (1, True)):
        found = named(advise(project, "--builds", builds))["step"]
        assert found["title"] == "All of core.c, and with it tables.c, is linked for step alone"
        assert (found["bytes"], found["measured"]) == (pytest.approx(12000, abs=100), measured)
        assert found["chain"] == ["_start", "main", "step"]
