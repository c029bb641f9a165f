"""Each knob with real compilers: its mark in the file, its cost, and what is said where the tools lack it."""

from pathlib import Path

import pytest
import samples
from support import BENCHMARK, TARGETS, TRAIN, compile_commands, output_of

SECTIONS = ("readelf", "-SW")
TWINS = """
#include <stdio.h>
__attribute__((noinline)) int one(int x) { return x * 7 + 3; }
__attribute__((noinline)) int two(int x) { return x * 7 + 3; }
int (*volatile first)(int) = one, (*volatile second)(int) = two;
int main(void) { printf("%d", first == second); }
"""
WHO_ALLOCATES = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
unsigned step(unsigned);
int main(void) {
  Dl_info found;
  dladdr(dlsym(RTLD_DEFAULT, "malloc"), &found);
  puts(found.dli_fname);
  return !step(1);
}
"""


def with_knobs(knobs, extends="release"):
    return f'[profile.mine]\nextends = "{extends}"\nknobs = {{ {knobs} }}\n'


def mine(project, **options):
    return project.build("mine", **options)["mine"]


def test_knobs_are_laid_over_those_of_a_built_in_profile(project, compiler):
    project.config(with_knobs('opt = "z", relr = true', "size"), compiler=compiler)
    built = project.build("mine").built("mine")
    assert {"opt": "z", "lto": "full", "gc_sections": True, "relr": True}.items() <= built["knobs"].items()
    assert ("-Oz" in built["flags"]["compile"], "-Os" in built["flags"]["compile"]) == (True, False)
    assert (built["costs"], ".relr.dyn" in output_of(*SECTIONS, built["artifacts"][0]["path"])) == (
        ["libc"],
        True,
    )
    # gold, which folds code for GCC, can't pack relocations.
    assert ("icf" in built["knobs"], "folds identical" in str(built["warnings"])) == (
        compiler != "gcc",
        compiler == "gcc",
    )


def test_each_linker_and_level(project):
    pairs = {"bfd": "2", "gold": "3", "lld": "s", "mold": "z"}
    project.config(
        "".join(f'[profile.{k}]\nknobs = {{ linker = "{k}", opt = "{v}" }}\n' for k, v in pairs.items())
    )
    result = project.build(",".join(pairs))
    for linker, level in pairs.items():
        assert f"app shows the mark of {linker}." in result.built(linker)["proof"]
        assert f" -O{level} " in compile_commands(result[linker])["core.c"].partition("-O3")[2]
        assert output_of(result.shipped(linker)) == "4\n"


@pytest.mark.sweep_for(compiler="clang-19")
def test_section_gc_drops_what_nothing_uses_and_can_be_turned_off(project, compiler):
    off = '[profile.off]\nextends = "size-nolto"\nknobs.gc_sections = false\n'
    project.config(with_knobs("gc_sections = true") + off, compiler=compiler)
    result = project.build("release,mine,off")
    assert [result.shipped(name).stat().st_size > 40_000 for name in ("release", "mine", "off")] == [
        True,
        False,
        True,
    ]


def test_only_icf_all_gives_two_functions_one_address_and_it_is_never_the_default(project):
    project.write({"main.c": TWINS})
    project.config(with_knobs('icf = "all", gc_sections = true') + '[profile.safe]\nknobs.icf = "safe"\n')
    result = project.build("mine,safe")
    assert [(output_of(result.shipped(name)), result[name]["costs"]) for name in ("mine", "safe")] == [
        ("1", ["identity"]),
        ("0", []),
    ]


def test_a_knob_with_a_cost_is_offered_and_not_shipped(project):
    limits = "[decision]\nmax_slowdown = '900%'\n"
    project.config(BENCHMARK + with_knobs("relr = true", "size") + limits)
    result = project.evaluate("size,mine")
    assert [result[name]["decision"] for name in ("size", "mine")] == ["ship", "offer"]
    assert "needs a newer C library" in result["mine"]["why"]


@pytest.mark.parametrize(("allocator", "system"), [("mimalloc", "cmake"), ("jemalloc", "make")])
def test_an_allocator_serves_the_program_and_stays_out_of_libraries(project, allocator, system):
    project.write({"main.c": WHO_ALLOCATES})
    project.cmake(TARGETS.replace("STATIC", "SHARED"))
    if system == "make":
        samples.as_make(project)
        rules = "app: main.c libcore.so\n\t$(CC) -o $@ main.c -Wl,--as-needed,-rpath,$(CURDIR) -L. -lcore\n"
        project.write({"Makefile": rules + "libcore.so: core.c\n\t$(CC) -shared -fPIC -o $@ $^\n"})
    project.config(with_knobs(f'allocator = "{allocator}"'), artifacts=["app", "libcore.so"])
    built = project.build("mine").built("mine")
    assert f"lib{allocator}" in output_of(Path(built["build"], "app"))
    assert allocator not in output_of("readelf", "-d", built["artifacts"][1]["path"]).replace(
        str(project.root), ""
    )
    assert built["costs"] == ["allocator"]


def test_a_library_alone_gets_no_allocator(project):
    project.cmake("add_library(core SHARED core.c)")
    project.config(with_knobs('allocator = "mimalloc"'), targets=["core"])
    found = mine(project, status=3)
    assert (found["status"], "only into programs" in found["reason"]) == ("skipped", True)


@pytest.mark.parametrize(
    ("knobs", "compiler", "said"),
    [
        ('linker = "bfd", icf = "safe"', "clang-19", "GNU ld can't fold"),
        ('linker = "lld", lto = "full"', "gcc", "lld can't load GCC's LTO plugin"),
        ('linker = "gold", relr = true', "gcc", "gold can't pack"),
        ("bolt_split = false", "gcc", "BOLT, which is off"),
        ('allocator = "jemalloc"', "aarch64-linux-gnu-gcc", "apt install libjemalloc-dev"),
    ],
)
def test_a_knob_that_the_tools_lack_skips_the_profile(project, knobs, compiler, said):
    project.config(with_knobs(knobs), compiler=compiler)
    result = project.build("mine,lto", status=3)
    assert (result["mine"]["status"], result["lto"]["status"]) == ("skipped", "built")
    assert said in result["mine"]["reason"]


@pytest.mark.no_compiler
@pytest.mark.parametrize(
    ("knobs", "said"),
    [
        ("gc_section = true", "Did you mean 'gc_sections'?"),
        ('linker = "ldd"', "Did you mean 'lld'?"),
        ('opt = "-Oz"', "Did you mean 'z'?"),
        ('relr = "true"', "Write relr = true or false."),
        ("lto = true", 'Write lto = "off" or "thin" or "full".'),
        ("relr = 1", "Write relr = true or false."),
    ],
)
def test_an_unknown_knob_or_value_gets_the_nearest(project, knobs, said):
    project.config(with_knobs(knobs))
    assert said in " ".join(project.run("evaluate", status=2).stderr.split())


def test_bolts_options_are_the_users_and_it_needs_no_pgo(project):
    project.config(TRAIN + with_knobs('bolt = true, bolt_functions = "hfsort", bolt_split = false'))
    built = project.build("mine").built("mine")
    assert built["flags"]["bolt"] == [
        "-reorder-blocks=ext-tsp",
        "-reorder-functions=hfsort",
        "-no-huge-pages",
    ]
    log = Path(built["stages"][-1]["log"]).read_text()
    assert ("-reorder-functions=hfsort" in log, "-split-functions" in log) == (True, False)
    assert (built["training"], output_of(built["artifacts"][0]["path"])) == (None, "4\n")


@pytest.mark.parametrize(
    ("table", "theirs"),
    [
        ('cflags = ["-march=x86-64-v2"]', "-march=x86-64"),
        ('cflags = ["-fvisibility=hidden"]', "-fvisibility=default"),
        ('knobs.opt = "z"', "-Os"),
    ],
)
@pytest.mark.parametrize("by", ["project", "launcher"])
def test_every_flag_of_a_profile_is_proved(project, table, theirs, by):
    options = []
    if by == "project":
        project.cmake(
            TARGETS + f"set_source_files_properties(main.c core.c PROPERTIES COMPILE_OPTIONS {theirs})"
        )
    else:
        project.write({"launch": f'#!/bin/sh\nexec "$@" {theirs}\n'})
        options = [f"-DCMAKE_C_COMPILER_LAUNCHER={project.root}/launch"]
    project.config(f"[profile.mine]\n{table}\n", configure=options)
    reason = mine(project, status=1)["reason"]
    assert "did not take effect" in reason
    assert theirs in reason or "lacks -Oz" in reason


def test_the_list_of_knobs(project):
    project.config(compiler="gcc")
    found = project.run("knobs", "--json", "-").json
    values = {(knob["name"], each["value"]): each for knob in found["knobs"] for each in knob["values"]}
    assert found["compiler"].startswith("GCC")
    assert values["opt", "z"]["flags"]["compile"] == ["-Oz"]
    assert (values["relr", True]["cost"], values["relr", False]["cost"]) == ("libc", None)
    lacking = {key for key, each in values.items() if each["problem"]}
    of_llvm = {"outline", "codegen_units", "whole_program_vtables", "pgo_cold", "pgo_context"}
    others = {each for each in lacking if each[0] not in of_llvm}
    assert of_llvm <= {name for name, _ in lacking}
    assert others - {("linker", "lld")} == {("lto", "thin")}  # GCC finds lld only by its plain name
    assert "-Wl,--icf=all [costs identity]" in project.run("knobs").stdout
