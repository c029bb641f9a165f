"""Builds that look better than they are. An #ifdef stands in for a miscompile."""

from pathlib import Path

import clock
import pytest
from samples import MAKEFILE, as_make
from support import LIBRARY, TARGETS, output_of

HEADERS = "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
BENCHMARK = "[[benchmark]]\nname = 'b'\nrun = '{build}/app'\n"
TEST = "enable_testing()\nadd_test(NAME runs COMMAND app)\n"
QUICK = "[profile.quick]\ndefines = ['QUICK']\n"
SHARED = TARGETS.replace("STATIC", "SHARED")


def takes(project, quick=50, then='puts("result");', core=LIBRARY):
    """The program takes 100 ms on the fake clock, and `quick` where QUICK is defined."""
    times = f"#ifdef QUICK\n{clock.statement(quick)}\n#else\n{clock.statement(100)}\n#endif\n"
    body = f"{times}{then}\nreturn step(1) != 4;"
    main = f"{HEADERS}unsigned step(unsigned);\nint main(int n, char **w) {{\n{body}\n}}\n"
    project.write({"main.c": main, "core.c": core})


def checks(profile):
    return {each["name"]: each for each in profile["checks"]}


def unmet(profile):
    return [each["name"] for each in profile["checks"] if each["result"] != "passed"]


def test_a_true_gain_ships_with_every_check_and_the_headline_names_its_defines(project, fake_clock):
    takes(project, 98)
    project.cmake(TARGETS + TEST)
    project.config(BENCHMARK + QUICK + "[decision]\nspeed_gain = '1%'", compiler="gcc")
    result = project.evaluate("quick")
    quick = result["quick"]
    assert (quick["decision"], result.json["recommended"], unmet(quick)) == ("ship", "quick", [])
    assert [*checks(quick)] == ["ran", "tests", "interface", "output", "size", "time", "costs", "training"]
    assert (quick["tests"]["ran"], quick["outputs"][0]["ran"]) == (["app"], ["app"])
    [timed] = quick["comparisons"]
    assert (timed["layouts"], timed["confirmation"]["confirmed"]) == (8, True)
    assert timed["ratio"] == pytest.approx(0.98, abs=1e-3)
    page = Path(result.json["report"])
    assert "<h1>Use quick, with QUICK.</h1>" in page.read_text()
    assert all(each["finding"] in page.with_name("report.md").read_text() for each in quick["checks"][:2])
    assert Path(quick["build"], "app").read_bytes() == result.shipped("quick").read_bytes()


def test_a_test_that_skips_vanishes_or_is_for_one_configuration_counts(project, fake_clock):
    takes(project, then="\n#ifdef QUICK\nif (n > 1) return atoi(w[1]);\n#endif\n")
    project.cmake(
        TARGETS
        + TEST
        + """
        add_test(NAME skips COMMAND app 77)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        add_test(NAME release-only CONFIGURATIONS Release COMMAND app 3)
        if(NOT LEAN)
          add_test(NAME vanishes COMMAND app)
        endif()
        """
    )
    project.config(QUICK + "configure = ['-DLEAN=ON']\n[tests]\nreruns = 10", compiler="gcc")
    quick = project.evaluate("quick")["quick"]
    assert (quick["decision"], quick["tests"]["broken"]) == ("reject", ["release-only", "skips", "vanishes"])
    assert "It skips or lacks skips, vanishes." in quick["why"]


def test_an_installed_library_vouches_for_nothing_and_its_result_is_not_kept(
    project, fake_clock, monkeypatch
):
    broken = LIBRARY.replace("return x & 1024", "return LEVEL ? 0 : x & 1024")
    takes(project, core=f"#ifndef LEVEL\n#define LEVEL 0\n#endif\n{broken}")
    project.cmake(SHARED + TEST)
    project.config(BENCHMARK + "[profile.bad]\ndefines = ['LEVEL=1']", compiler="gcc", targets=["core"])
    installed = project.root.parent / "libcore.so"
    output_of("gcc", "-shared", "-fPIC", project.root / "core.c", "-o", installed)
    with monkeypatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(installed.parent))
        result = project.evaluate("bad")
    bad = result["bad"]
    assert (bad["comparisons"], bad["tests"]["idle"], bad["tests"]["ran"]) == ([], ["runs"], [])
    assert {"ran", "tests", "output", "time"} <= set(unmet(bad))
    assert (
        sum(f"runs {installed}, which is not this build's" in each for each in result.json["warnings"]) == 2
    )
    assert project.evaluate("bad")["bad"]["tests"]["broken"] == ["runs"]


def test_a_benchmark_of_an_old_binary_is_no_benchmark_and_a_copy_is_the_build(project, fake_clock):
    takes(project)
    copy = "add_custom_command(TARGET app POST_BUILD COMMAND cp app copied)\n"
    project.cmake(TARGETS + copy)
    output_of("gcc", "main.c", "core.c", "-o", "app", cwd=project.root)
    old = "[[benchmark]]\nname = 'old'\nrun = './app {build}'\n"
    project.config(old + BENCHMARK.replace("/app", "/copied") + QUICK, compiler="gcc")
    result = project.evaluate("quick")
    assert [(each["name"], each["layouts"]) for each in result["quick"]["comparisons"]] == [("b", 8)]
    assert [each["outcome"] for each in result["quick"]["outputs"]] == ["unchecked", "same"]
    assert f"'old' vouches for nothing: it runs {project.root}/app" in result.stderr


def test_a_benchmark_that_cannot_be_watched_is_no_evidence_that_a_smaller_build_is_no_slower(
    project, fake_clock
):
    takes(project)
    project.cmake(TARGETS + TEST)
    output_of("gcc", "-static", "main.c", "core.c", "-o", "old", cwd=project.root)
    project.config("[[benchmark]]\nrun = './old {build}'\n", compiler="gcc")
    size = project.evaluate("size")["size"]
    assert (size["decision"], size["outputs"][0]["vouches"]) == ("offer", False)
    assert "could not be seen to run this build" in checks(size)["time"]["finding"]


def test_a_shipped_program_that_loads_another_copy_of_its_library_is_not_timed(project, fake_clock):
    takes(project)
    project.cmake(SHARED + TEST)
    (project.root / "lib").mkdir()
    output_of("gcc", "-shared", "-fPIC", "core.c", "-o", "lib/libcore.so", cwd=project.root)
    benchmark = BENCHMARK + "env = {LD_LIBRARY_PATH = '{source}/lib'}\n"
    project.config(benchmark + QUICK, compiler="gcc", artifacts=["app", "libcore.so"])
    result = project.evaluate("quick")
    assert (result["quick"]["comparisons"], result["quick"]["tests"]["ran"]) == ([], ["app", "libcore.so"])
    assert "lib/libcore.so, which is not this build's" in result.stderr


@pytest.mark.parametrize("system", ["cmake", "make"])
def test_a_test_with_its_own_copy_of_the_source_vouches_for_nothing(project, fake_clock, system):
    def tested(how):
        project.write({"check.c": "unsigned step(unsigned);\nint main(void) { return step(1) != 4; }\n"})
        if system == "make":
            rule = f"check: checker\n\t./checker\nchecker: check.c\n\t$(CC) -o $@ check.c {how[1]}\n"
            project.write({"Makefile": MAKEFILE.partition("check:")[0] + rule})
        else:
            project.cmake(
                f"{TARGETS}add_executable(checker check.c)\n{how[0]}\n{TEST.replace('app', 'checker')}"
            )
        return project.evaluate("quick")

    takes(project)
    (as_make if system == "make" else type(project).config)(project, BENCHMARK + QUICK, compiler="gcc")
    result = tested(("target_sources(checker PRIVATE core.c)\ntarget_link_libraries(checker core)", "core.c"))
    assert (result["quick"]["decision"], unmet(result["quick"])) == ("offer", ["tests"])
    assert "checker runs its own copy of core.c" in result.stderr
    assert tested(("target_link_libraries(checker core)", "libcore.a"))["quick"]["decision"] == "ship"


def test_a_shipped_file_that_only_a_failing_test_loads_keeps_it_from_shipping(project, fake_clock):
    takes(project)
    tool = '#include <stdio.h>\nint main(void) {\n#ifdef QUICK\nputs("");\n#endif\nreturn 1; }\n'
    project.write({"tool.c": tool})
    project.cmake(f"{TARGETS}{TEST}add_executable(tool tool.c)\nadd_test(NAME fails COMMAND tool)")
    project.config(BENCHMARK + QUICK + "[tests]\nreruns = 10", compiler="gcc", targets=["app", "tool"])
    quick = project.evaluate("quick")["quick"]
    assert (quick["decision"], unmet(quick)) == ("offer", ["ran"])
    assert "No test or benchmark was seen to run tool." in quick["why"]


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_static_library_is_tested_and_timed_as_it_ships(project, fake_clock, compiler):
    """Only inlining, which takes LTO, makes the compiler know the value."""
    slow = f"unsigned value = step(1);\nif (!__builtin_constant_p(value)) {clock.statement(100)}"
    takes(project, then=f'{slow} puts("result");', core="unsigned step(unsigned x) { return x * 3 + 1; }\n")
    project.cmake(TARGETS + TEST)
    project.config(BENCHMARK, compiler=compiler, targets=["core"])
    lto = project.evaluate("lto")["lto"]
    assert (lto["decision"], lto["tests"]["ran"]) == ("defer", ["libcore.a"])
    assert "<step>" in output_of("objdump", "-d", "--disassemble=main", Path(lto["build"], "app"))

    project.config(BENCHMARK, compiler=compiler, artifacts=["libcore.a"])
    lto = project.evaluate("lto")["lto"]
    assert (lto["decision"], lto["comparisons"], lto["tests"]["idle"]) == ("defer", [], ["runs"])


def test_no_output_no_work_and_hidden_costs_each_keep_it_from_shipping(project, fake_clock):
    then = """
        #ifdef HUNGRY
        for (volatile char *p = malloc(30 << 20), *end = p + (30 << 20); p < end; p += 4096) *p = 1;
        #endif
        if (n == 1) puts("result");
    """
    takes(project, then=then)
    hungry = "[profile.hungry]\nextends = 'quick'\ndefines = ['HUNGRY']\n"
    project.config(BENCHMARK + QUICK + hungry, compiler="gcc")
    found = project.evaluate("hungry")["hungry"]
    assert (found["decision"], unmet(found)) == ("offer", ["costs"])
    assert "raises the peak memory of b" in found["why"]

    project.config(BENCHMARK.replace("/app", "/app silently") + QUICK, compiler="gcc")
    found = project.evaluate("quick")["quick"]
    assert (found["decision"], found["outputs"][0]["outcome"], unmet(found)) == (
        "offer",
        "unchecked",
        ["output"],
    )
    assert "'outputs'" in found["why"]


def test_an_entry_whose_work_is_gone_is_set_aside_and_the_other_clock_counts(project):
    entry = r"{\"name\": \"%s\", \"real_time\": %d, \"cpu_time\": %d}"
    report = f'printf("{{\\"benchmarks\\": [{entry}, {entry}]}}", "kept", WALL, CPU, "unused", LEFT, LEFT);'
    project.write({"main.c": f"{HEADERS}int main(void) {{ {report} }}\n"})
    project.cmake("add_compile_definitions(WALL=1000 CPU=1000 LEFT=1000)\n" + TARGETS + TEST)
    profiles = "[profile.gone]\ndefines = ['LEFT=0']\n[profile.waits]\ndefines = ['CPU=500', 'WALL=2000']\n"
    project.config(f"{BENCHMARK}format = 'google-benchmark'\nmetric = 'cpu'\n{profiles}", compiler="gcc")
    result = project.evaluate("gone,waits")
    gone, waits = result["gone"], result["waits"]
    assert (gone["decision"], [each["set_aside"] for each in gone["comparisons"]]) == ("defer", [False, True])
    assert "leaves out b/unused" in gone["why"]
    assert (waits["decision"], unmet(waits)) == ("offer", ["costs"])
    assert "raises the wall time of b/kept by 100%" in waits["why"]


def test_a_lost_export_rejects_unless_the_users_own_setting_asked_for_it(project):
    old = 'int compat(void) { return 1; }\n__asm__(".symver compat,old@V1");\n'
    extra = "#ifndef LEAN\nint extra(void) { return 2; }\n#endif\n"
    project.write(
        {"core.c": LIBRARY + old + extra, "core.map": "V1 { global: step; rare; old; extra; local: *; };"}
    )
    project.cmake(
        SHARED + "target_link_options(core PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/core.map)"
    )
    profiles = "[profile.asked]\ndefines = ['LEAN']\n[profile.both]\nextends = 'lto'\ndefines = ['LEAN']\n"
    project.config(profiles, compiler="gcc", targets=["core"])
    result = project.evaluate("asked,both")
    assert (result["both"]["decision"], checks(result["asked"])["interface"]["result"]) == ("reject", "unmet")
    assert "old@V1" in result["both"]["why"]
    assert "extra" in result["asked"]["why"]


def test_neither_padding_nor_the_linker_is_the_profiles_saving(project, fake_clock):
    takes(project, core="unsigned step(unsigned x) { return x * 3 + 1; }\n")
    profiles = "[profile.lld]\nknobs = {linker = 'lld'}\nldflags = ['-Wl,-O1']\n"
    project.config(BENCHMARK + profiles + "[profile.packed]\nldflags = ['-Wl,-z,noseparate-code']\n")
    result = project.evaluate("lld,packed")
    for name in ("lld", "packed"):
        assert result[name]["size_ratio"] < 0.6
        assert (result[name]["decision"], result[name]["credited_ratio"]) == (
            "defer",
            pytest.approx(1, abs=0.01),
        )
    [linker] = result.json["linkers"]
    assert (linker["linker"], linker["bytes"]) == ("lld", result["lld"]["artifacts"][0]["bytes"])
    assert linker["finding"].startswith("Just link release with lld")


def test_code_that_only_moved_gains_nothing(project, fake_clock):
    main = f"""{HEADERS}
        #define TEXT(x) #x
        #define SKIP(x) __asm__(".text\\n.balign 16\\n.skip " TEXT(x));
        SKIP(GAP)
        __attribute__((noinline)) int work(void) {{ return puts("result"); }}
        int main(void) {{
          if ((uintptr_t)work & 32) {clock.statement(60)} else {clock.statement(100)}
          return work() < 0;
        }}
    """
    project.write({"main.c": main})
    project.cmake("add_compile_definitions(GAP=16)\n" + TARGETS)
    project.config(BENCHMARK + "[profile.moved]\ndefines = ['GAP=48']", compiler="gcc")
    moved = project.evaluate("moved")["moved"]
    [timed] = moved["comparisons"]
    assert (moved["decision"], timed["outcome"]) == ("defer", "inconclusive")
    assert timed["high"] / timed["low"] > 1.5  # in any one layout, the two differ by 40%
    assert "no change" not in moved["why"]


def test_a_gain_in_one_layout_says_so_and_is_an_offer(project, fake_clock):
    """It needs what a step after the link adds to it, so another link of it fails."""
    takes(
        project, then='if (system("readelf -S /proc/$PPID/exe | grep -q payload")) abort(); puts("result");'
    )
    step = "objcopy --add-section payload=CMakeCache.txt app"
    project.cmake(f"{TARGETS}add_custom_command(TARGET app POST_BUILD COMMAND {step})")
    project.config(BENCHMARK + QUICK, compiler="gcc")
    quick = project.evaluate("quick")["quick"]
    assert (quick["decision"], quick["comparisons"][0]["layouts"], unmet(quick)) == ("offer", 1, ["time"])
    assert "50% less time in one layout" in quick["why"]


def test_a_test_may_start_a_damaged_program(project):
    project.write(
        {"cut.sh": '#!/bin/sh\nmkdir -p cut; head -c 200 "$1" > cut/app; chmod +x cut/app\n! cut/app\n'}
    )
    project.cmake(TARGETS + TEST + "add_test(NAME cut COMMAND ${CMAKE_SOURCE_DIR}/cut.sh $<TARGET_FILE:app>)")
    project.config(compiler="gcc")
    lto = project.evaluate("lto")["lto"]
    assert (lto["tests"]["passed"], checks(lto)["tests"]["result"]) == (2, "passed")
