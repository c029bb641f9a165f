"""A profile's files against the baseline's. The define CUT stands in for whatever loses something."""

from contextlib import contextmanager

import pytest
import samples
from support import TRAIN, output_of

from trimtab.base.config.load import load_config
from trimtab.base.model.graph import ObjectFile
from trimtab.base.model.progress import Progress
from trimtab.build.build import build_profile
from trimtab.build.project import open_project
from trimtab.toolchain.interface.initialisers import lost_uses
from trimtab.workflows.evaluate.interface import interface_losses
from trimtab.workflows.evaluate.interface_check import check_interface

CUT = '[profile.cut]\nextends = "size"\ndefines = ["CUT"]\n'
IDLE = '[profile.idle]\nextends = "size"\ndefines = ["IDLE"]\n'

LIBRARY = r"""
#include <stdio.h>
#include <stdlib.h>
static int state;
static char *home;
__attribute__((constructor)) static void evaluated(void) { state = 1; }
__attribute__((constructor)) static void merged(void) { home = getenv("HOME"); }
int kept(void) { return state + !home; }
#ifdef CUT
int table[2];
int fresh(void) { return arc4random(); }
#else
int table[4];
int gone(void) { return 1; }
__attribute__((weak)) int hook(void) { return 2; }
__attribute__((destructor)) static void merge(void) { fflush(stdout); }
#endif
"""
HOST = r"""
struct codec { const char *name; };
#define CODEC(n) __attribute__((used, retain, section("codecs"))) static const struct codec n = {#n};
CODEC(first)
#ifndef CUT
CODEC(second)
int for_plugins(void) { return 1; }
#endif
extern const struct codec __start_codecs[], __stop_codecs[];
int main(int count, char **words) { return __start_codecs + count > __stop_codecs; }
"""
SHAPES = r"""
#include <map>
#include <vector>
struct Shape { virtual ~Shape(); virtual int area() const = 0; };
template <class T> struct Box : Shape { int area() const override { static T calls; return ++calls; } };
Shape::~Shape() {}
int seed();
static int folded = seed();
std::map<int, int> sizes{{1, 2}};
int work(int count) {
  std::vector<Shape *> all;
  for (int i = 0; i < count; i++) all.push_back(i & 1 ? (Shape *)new Box<int> : new Box<long>);
  for (auto each : all) sizes[each->area() & 7] += folded;
  return sizes.size();
}
"""
FIRMWARE = r"""
void reset(void);
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {reset, reset};
__attribute__((used, section(".config"))) const int config[4] = {1};
__attribute__((used, section(".commands"))) const int help = 1;
#ifndef CUT
__attribute__((used, section(".commands"))) const int erase = 2;
#endif
__attribute__((section(".noinit"))) int unused[9];
volatile int port;
__attribute__((constructor)) static void start_clock(void) { port = 1; }
void reset(void) { for (;;) port++; }
"""
SCRIPT = """
ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = 0x8000000, LENGTH = 64K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 8K }
SECTIONS {
  .text : { %(vectors)s *(.text*) } > FLASH /* the vector table comes first */
  .rodata : ALIGN(4) {
    *(.rodata*)
    commands_start = .;
    KEEP(*(SORT(.commands*)))
    commands_end = .;
  } > FLASH
  .init_array : { %(constructors)s } > FLASH
  .note : { *(.note*) *(.eh_frame*) } > FLASH
  .config ORIGIN(FLASH) + 0x8000 : { %(config)s } > FLASH
  .bss : { *(.bss*) } > RAM
  .noinit (NOLOAD) : { *(.noinit) } > RAM
}
"""
INPUTS = {"vectors": "*(.vectors)", "constructors": "*(.init_array*)", "config": "*(.config)"}


@contextmanager
def builds(project, names):
    config = load_config(project.root)
    with open_project(config, None, Progress()) as opened:
        baseline, *others = (build_profile(opened, config.profiles[name]) for name in ("release", *names))
        assert [each.result.reason for each in others] == [None] * len(names)
        yield opened, baseline, others


def compared(project, *names):
    with builds(project, names) as (opened, baseline, others):
        return [interface_losses(opened, each, baseline) for each in others]


def interface_checks(project, *names):
    with builds(project, names) as (opened, baseline, others):
        return [check_interface(opened, each, baseline) for each in others]


def findings(comparison):
    return [*comparison.losses, *(f"Doubt: {each}" for each in comparison.doubts)]


def test_each_loss_is_named_and_optimisation_is_none(project, compiler):
    project.write({"core.c": LIBRARY, "main.c": HOST})
    project.cmake(
        """
        add_library(shared SHARED core.c)
        add_library(static STATIC core.c)
        add_executable(app main.c)
        set_target_properties(app PROPERTIES ENABLE_EXPORTS ON)
        """
    )
    files = {"artifacts": ["app", "libshared.so", "libstatic.a"], "targets": ["app", "shared", "static"]}
    project.config(CUT, compiler=compiler, **files)
    size, cut = compared(project, "size", "cut")
    assert (findings(size), size.lost) == ([], set())
    count = 6 if compiler == "gcc" else 4  # Clang evaluates one even in the baseline
    assert (
        size.summary
        == f"10 exports, 1 needed library, glibc 2.34, {count} constructors and 1 named section are kept."
    )
    assert findings(cut) == [
        "app no longer exports for_plugins.",
        "app no longer has all of second in the section codecs.",
        "libshared.so no longer exports gone, hook.",
        "libshared.so shrinks table (from 16 to 8 bytes).",
        "libshared.so now needs GLIBC_2.36 (for arc4random).",
        "libshared.so no longer runs the constructor or destructor merge.",
        "libstatic.a no longer defines gone, hook.",
        "libstatic.a shrinks table (from 16 to 8 bytes).",
        "libstatic.a no longer runs the constructor or destructor merge.",
    ]
    assert {"libshared.so no longer exports hook", "libshared.so shrinks table"} < cut.lost
    assert len(cut.lost) == 11


def test_versions_the_soname_and_needed_libraries_are_compared(project):
    versions = """
        int old(void) { return 1; }
        int one(void) { return 1; }
        int two(void) { return 2; }
        #ifdef CUT
        __asm__(".symver one,sum@@V1; .symver two,sum@V2");
        #else
        __asm__(".symver one,sum@V1; .symver two,sum@@V2; .symver old,retired@V1");
        #endif
    """
    hook = 'int puts(const char *);\n__attribute__((constructor)) static void hook(void) { puts(""); }\n'
    exports = "V1 { global: sum; retired; local: *; }; V2 { global: sum; } V1;"
    project.write({"core.c": versions, "core.map": exports, "hook.c": hook, "idle.c": "int idle;\n"})
    for name, source in (("hook", "hook.c"), ("idle", "idle.c"), ("extra", "idle.c")):
        output_of("gcc", "-shared", "-fPIC", source, "-o", f"lib{name}.so", cwd=project.root)
    project.cmake(
        """
        add_library(core SHARED core.c)
        target_link_directories(core PRIVATE ${CMAKE_SOURCE_DIR})
        target_link_options(core PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/core.map,--no-as-needed)
        if(OTHER)
          target_link_libraries(core extra -Wl,-soname,libcore.so.2)
        else()
          target_link_libraries(core hook idle m)
          file(WRITE ${CMAKE_BINARY_DIR}/b.txt "")
        endif()
        file(WRITE ${CMAKE_BINARY_DIR}/a.txt "${OTHER}")
        file(WRITE ${CMAKE_BINARY_DIR}/same.txt "same")
        """
    )
    cut = '[profile.cut]\ndefines = ["CUT"]\nconfigure = ["-DOTHER=1"]\n'
    project.config(cut, compiler="gcc", targets=["core"], artifacts=["libcore.so", "*.txt"])
    [cut] = compared(project, "cut")
    assert [each for each in findings(cut) if "CMakeCache" not in each] == [
        "b.txt is no longer built.",
        "libcore.so has the soname libcore.so.2 in place of libcore.so.",
        "libcore.so no longer exports retired@V1.",
        "libcore.so no longer has sum@V2 as the default version.",
        "libcore.so now needs libextra.so.",
        "libcore.so no longer loads libhook.so, which was linked for what it does on loading.",
        "Doubt: a.txt was not compared: it changed, and can't be read as ELF, PE or an archive.",
    ]


@pytest.mark.parametrize("profile", ["size", "bolt"])
@pytest.mark.sweep_for(profile="bolt")
@pytest.mark.sweep_for(compiler="clang-19")
def test_inline_functions_and_static_initialisers_may_go(project, compiler, profile):
    main = "int work(int);\nint main() { return work(9000) < 0; }\n"
    project.write({"shapes.cc": SHAPES, "seed.cc": "int seed() { return 4; }\n", "main.cc": main})
    project.cmake(
        "add_library(shapes SHARED shapes.cc seed.cc)\nadd_executable(app main.cc)\n"
        "target_link_libraries(app shapes)",
        "CXX",
    )
    project.config(TRAIN, compiler=compiler, artifacts=["app", "libshapes.so"])
    assert findings(*compared(project, profile)) == []


@pytest.mark.sweep_for(compiler="clang-19")
def test_an_explicit_instantiation_that_a_setting_removes_is_a_doubt(project, compiler):
    twice = """
        template <class T> T twice(T x) { return x + x; }
        template int twice(int);
        #ifndef CUT
        template long twice(long);
        #endif
        int seed() { return 4; }
    """
    project.write({"shapes.cc": SHAPES, "twice.cc": twice})
    project.cmake("add_library(shapes SHARED shapes.cc twice.cc)", "CXX")
    project.config(CUT + IDLE, compiler=compiler, targets=["shapes"], artifacts=["libshapes.so"])
    idle, cut = interface_checks(project, "idle", "cut")
    assert (idle.result, cut.result) == ("passed", "unmet")
    assert cut.finding.startswith(
        "libshapes.so no longer has _Z5twiceIlET_S0_, which its own settings remove."
    )


@pytest.mark.parametrize(
    ("compiler", "shared"), [("gcc", "libshared.so"), ("x86_64-w64-mingw32-gcc", "libshared.dll")]
)
def test_an_archive_and_a_dll_keep_their_constructors_and_named_sections(project, compiler, shared):
    source = """
        volatile int port;
        #define CODEC(n) __attribute__((used, retain, section("codecs"))) const int n = 1;
        __attribute__((constructor)) static void stays(void) { port = 1; }
        #ifndef CUT
        static CODEC(first)
        __attribute__((constructor)) static void goes(void) { port = 2; }
        #endif
    """
    project.write({"core.c": source})
    project.cmake("add_library(shared SHARED core.c)\nadd_library(static STATIC core.c)")
    project.config(CUT, compiler=compiler, artifacts=[shared, "libstatic.a"], targets=["shared", "static"])
    size, cut = compared(project, "size", "cut")
    # MinGW ignores `retain`, so section GC does drop the table.
    dropped = ["Doubt: libshared.dll no longer has the section codecs."] if "mingw" in compiler else []
    assert findings(size) == dropped
    assert {each.removeprefix("Doubt: ") for each in findings(cut)} == {
        f"{file} no longer {what}."
        for file in (shared, "libstatic.a")
        for what in ("runs the constructor or destructor goes", "has the section codecs")
    }


@pytest.mark.sweep
def test_static_initialisers_that_are_compiled_out_are_a_doubt(project, compiler):
    plugin = '#ifndef CUT\nextern "C" int rand();\nstatic int registered = rand();\n#endif\n'
    project.write({"plugin.cc": plugin})
    project.cmake("add_executable(app main.c core.c plugin.cc)", "C CXX")
    project.config(CUT, compiler=compiler)
    assert findings(*compared(project, "cut")) == [
        "Doubt: app no longer has the static initialisers of plugin.cc."
    ]


REGISTRY = r"""
#include <iostream>
#include <string>
int enrol(const std::string &);
static int first = enrol("first");
#ifndef CUT
static int second = enrol("second");
#endif
#ifdef IDLE
static_assert(true, "");
#endif
"""
TWO_INITIALISERS = """
extern "C" int rand();
static int first = rand();
#ifndef CUT
static int second = rand();
#endif
#ifdef IDLE
int idle() { return rand(); }
#endif
int main() {}
"""


@pytest.mark.sweep_for(compiler="clang-19")
def test_one_of_several_static_initialisers_that_a_setting_removes_is_a_doubt(project, compiler):
    main = "#include <string>\nint enrol(const std::string &s) { return s.size(); }\nint main() {}\n"
    project.write({"plugins.cc": REGISTRY, "main.cc": main})
    project.cmake("add_executable(app main.cc plugins.cc)", "CXX")
    project.config(CUT + IDLE, compiler=compiler)
    idle, cut = interface_checks(project, "idle", "cut")
    assert (idle.result, cut.result) == ("passed", "unmet"), idle.finding
    assert cut.finding.startswith("The static initialisers of plugins.cc have lost a use of ")
    assert "_ZL6second" in cut.finding


BY_MACRO = {
    "initialiser": ("main.cc", "static int first = rand();", "static int second = rand();", "_ZL6second"),
    "constructor": (
        "main.c",
        "",
        "__attribute__((constructor)) static void seeds(void) { rand(); }",
        "seeds",
    ),
    "instantiation": (
        "main.cc",
        "template <class T> T twice(T x) { return x + x; }",
        "template int twice(int);",
        "_Z5twiceIi",
    ),
}
BY_FLAG = {
    "__OPTIMIZE_SIZE__": 'knobs = { opt = "s" }',
    "__SSE4_2__": 'knobs = { cpu = "x86-64-v2" }',
    "__AVX2__": 'cflags = ["-mavx2"]',
    "__clang__": 'compiler = "clang-19"',
}


@pytest.mark.parametrize("kind", BY_MACRO)
@pytest.mark.parametrize("macro", BY_FLAG)
@pytest.mark.sweep_for(macro="__SSE4_2__")
@pytest.mark.sweep_for(macro="__clang__")
def test_what_goes_with_a_macro_of_the_compiler_is_seen(project, kind, macro):
    file, stays, goes, name = BY_MACRO[kind]
    project.write({"choice.h": f"#ifndef {macro}\n#define WANTED\n#endif\n"})
    text = f'#include <stdlib.h>\n#include "choice.h"\n{stays}\n#ifdef WANTED\n{goes}\n#endif\n'
    project.write({file: text + "int work(void) { return 0; }\n"})
    project.cmake(f"add_link_options(-Wl,--as-needed)\nadd_library(core SHARED {file})", "C CXX")
    project.config(
        f"[profile.other]\n{BY_FLAG[macro]}\n", compiler="gcc", targets=["core"], artifacts=["libcore.so"]
    )
    [other] = interface_checks(project, "other")
    assert other.result != "passed"
    assert name in other.finding


def test_a_macro_that_only_standard_headers_test_compiles_nothing_again(project, compiler):
    """This file can't be compiled again, so any attempt would end in a doubt."""
    for name in ("CMakeLists.txt", "main.c"):
        (project.root / name).unlink()
    rule = "CXXFLAGS += -O2\napp:\n\t$(CXX) $(CXXFLAGS) $(LDFLAGS) main.cc -o app\n"
    project.write({"main.cc": "#include <cmath>\n#include <cassert>\n" + TWO_INITIALISERS, "Makefile": rule})
    project.config(compiler=compiler, system="make", artifacts=["app"])
    [size] = interface_checks(project, "size")
    assert size.result == "passed", size.finding


@pytest.mark.sweep
@pytest.mark.parametrize("settings", BY_FLAG.values())
def test_a_macro_that_takes_no_initialiser_away_is_no_doubt(project, settings):
    main = "#include <string>\nint enrol(const std::string &s) { return s.size(); }\nint main() {}\n"
    tested = "".join(f"#ifdef {each}\nint with{each};\n#endif\n" for each in BY_FLAG)
    project.write({"plugins.cc": REGISTRY + tested, "main.cc": main})
    project.cmake("add_executable(app main.cc plugins.cc)", "CXX")
    project.config(f"[profile.other]\n{settings}\n", compiler="gcc")
    [other] = interface_checks(project, "other")
    assert other.result == "passed", other.finding


@pytest.mark.parametrize(
    ("rule", "finding"),
    [
        ("app: main.o\n\t$(CXX) $(LDFLAGS) main.o -o app\n", "main.cc have lost a use of _ZL6second, rand."),
        ("app:\n\t$(CXX) $(CXXFLAGS) $(LDFLAGS) main.cc -o app\n", "main.cc were not compared"),
    ],
)
def test_a_makefile_can_lose_a_static_initialiser_too(project, rule, finding):
    for name in ("CMakeLists.txt", "main.c"):
        (project.root / name).unlink()
    project.write({"main.cc": TWO_INITIALISERS, "Makefile": "CXXFLAGS += -O2 -MMD\n" + rule})
    project.config(CUT, compiler="gcc", system="make", artifacts=["app"])
    [cut] = interface_checks(project, "cut")
    assert cut.result == "unmet"
    assert finding in cut.finding


@pytest.mark.parametrize(
    "target", ["x86_64-w64-mingw32", "i686-w64-mingw32", "aarch64-linux-gnu", "i686-linux-gnu"]
)
def test_static_initialisers_are_compared_on_other_platforms(project, target):
    project.write({"main.cc": TWO_INITIALISERS})

    def compiled(*flags):
        command = (
            "clang++-19",
            f"--target={target}",
            *flags,
            "-MD",
            "-MF",
            "a.d",
            "-o",
            "a.o",
            "-c",
            "main.cc",
        )
        return ObjectFile("app", "main.cc", project.root / "a.o", command, project.root)

    before = project.files()
    assert lost_uses(compiled("-fPIC"), compiled("-DIDLE", "-flto", "-fprofile-use=gone")) == set()
    assert lost_uses(compiled(), compiled("-DCUT")) == {"_ZL6second", "rand"}
    assert lost_uses(compiled(), compiled("-Dint=@")) is None
    assert project.files() == before


def test_what_a_linker_script_places_must_stay(project):
    kept = {name: f"KEEP({each})" for name, each in INPUTS.items()}
    project.write({"main.c": FIRMWARE, "loose.ld": SCRIPT % INPUTS, "kept.ld": SCRIPT % kept})
    project.write({"moved.ld": (SCRIPT % kept).replace("+ 0x8000", "+ 0x9000")})
    project.cmake(
        """
        set(SCRIPT kept CACHE STRING "")
        add_compile_options(-fno-pie)
        add_link_options(-nostdlib -static -no-pie -L${CMAKE_SOURCE_DIR})
        add_executable(loose main.c)
        target_link_options(loose PRIVATE -Wl,-T,loose.ld)
        add_executable(kept main.c)
        target_link_options(kept PRIVATE -T${SCRIPT}.ld)
        """
    )
    tables = '[profile.gc]\nknobs = { gc_sections = true, linker = "bfd", opt = "s" }\n'
    tables += '[profile.cut]\ndefines = ["CUT"]\nconfigure = ["-DSCRIPT=moved"]\n'
    project.config(tables, compiler="gcc", targets=["loose", "kept"])
    gc, cut = compared(project, "gc", "cut")
    assert findings(gc) == [
        "loose no longer runs any of its constructors, such as start_clock.",
        "loose no longer has all of vectors at the start of .text.",
        "loose no longer has the section .config.",
    ]
    assert findings(cut) == [
        "kept moves the section .config (from 0x8008000 to 0x8009000).",
        "kept no longer has all of erase in the table at commands_start.",
        "loose no longer has all of erase in the table at commands_start.",
    ]


def test_a_dll_keeps_its_exports_and_imports(project):
    source = """
        __declspec(dllexport) int kept(void) { return 1; }
        #ifdef CUT
        int GetDoubleClickTime(void);
        __declspec(dllexport) int fresh(void) { return GetDoubleClickTime(); }
        #else
        __declspec(dllexport) int gone(void) { return 2; }
        #endif
    """
    project.write({"core.c": source})
    project.cmake("add_library(core SHARED core.c)\nadd_library(static STATIC core.c)")
    files = {"artifacts": ["libcore.dll", "libstatic.a"], "targets": ["core", "static"]}
    project.config(CUT, compiler="x86_64-w64-mingw32-gcc", **files)
    assert findings(*compared(project, "cut")) == [
        "libcore.dll no longer exports gone.",
        "libcore.dll now needs user32.dll.",
        "libstatic.a no longer defines gone.",
    ]


@pytest.mark.sweep
def test_an_archive_of_bitcode_is_never_built_to_ship(project):
    samples.as_clang_cl(project, artifacts=["app", "core.lib"])
    assert "static library with no machine code" in project.evaluate("lto")["lto"]["reason"]


@pytest.mark.sweep
def test_a_wheel_is_compared_by_its_linked_files(project):
    samples.as_wheel(project, "setuptools", samples.SHARED_PYTHON + CUT)
    with (project.root / "core.c").open("a") as source:
        source.write("#ifndef CUT\nint gone(void) { return 1; }\n#endif\n")
    [loss] = findings(*compared(project, "cut"))
    assert loss.startswith("sample/_core.")
    assert loss.endswith(".so no longer exports gone.")


@pytest.mark.sweep
def test_the_names_that_rust_makes_are_no_interface(project):
    samples.as_cargo(project, "", targets=None, artifacts=["release/libapp.a", "release/libapp.so"])
    manifest = '[package]\nname = "app"\nversion = "1.0.0"\n[lib]\ncrate-type = ["staticlib", "cdylib"]\n'
    source = '#[no_mangle]\npub extern "C" fn digits(n: u32) -> usize { n.to_string().len() }\n'
    project.write({"Cargo.toml": manifest, "src/lib.rs": source})
    (project.root / "src/main.rs").unlink()
    assert findings(*compared(project, "size")) == []
