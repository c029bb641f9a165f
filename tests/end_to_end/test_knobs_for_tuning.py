"""Each knob that `tune` turns does to the file what it says, under LTO too."""

import re

import pytest
from support import TARGETS, TRAIN, output_of

from trimtab.base.model.platform import Platform
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import Compiler
from trimtab.toolchain.elf import code_bytes

WORK = r"""
#include <stdio.h>
#include <stdlib.h>
int numbers[4096];
double scale = 0.1;
int middling(int x) {
  for (int i = 0; i < 3; i++) x = x % 7 ? x * 31 + rand() : x / 5 - rand();
  return x > 99 ? x % 13 + rand() : x;
}
__attribute__((noinline)) int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += numbers[i]; return s; }
__attribute__((noinline)) int chain(int n) { int s = 1; for (int i = 0; i < n; i++) s = s * s + i; return s; }
__attribute__((noinline)) double fused(double x) { return x * scale - 1; }
__attribute__((noinline)) int calls(int n) {
  for (int i = n; i; i--) n += middling(i) + middling(n);
  return n;
}
int main(int n, char **w) {
  int rounds = n > 1 ? atoi(w[1]) : 1;
  numbers[n] = n;
  if (n > 3) return calls(n) + calls(rounds) + middling(rounds) + puts("the end") + puts("end");
  if (n > 2) return sum(rounds);
  printf("%d %a\n", chain(rounds), fused(10.0 * n));
}
"""


def build_each(project, extends, **knobs):
    tables = "".join(
        f'[profile.{name}]\nextends = "{extends}"\nknobs = {{ {each} }}\n' for name, each in knobs.items()
    )
    (config := project.root / "trimtab.toml").write_text(config.read_text() + tables)
    result = project.build(",".join([extends, *knobs]))
    assert [result.built(name)["shortfalls"] for name in knobs] == [[]] * len(knobs)
    return {name: result.shipped(name) for name in (extends, *knobs)}


@pytest.mark.sweep_for(compiler="gcc")
def test_knobs_that_shape_the_code(project, compiler):
    project.write({"main.c": WORK})
    project.cmake("set(CMAKE_C_FLAGS_RELEASE -O3)\nadd_executable(app main.c)")
    project.config(compiler=compiler)
    files = build_each(
        project,
        "lto",
        less='inlining = "less"',
        more='inlining = "more"',
        scalar="vectorize = false",
        rolled="vectorize = false, unroll = false",
        unrolled="vectorize = false, unroll = true",
        other='cpu = "x86-64-v3", plt = false, unwind_tables = false',
    )
    code, listing = (
        {name: read(file) for name, file in files.items()} for read in (code_bytes, disassembled)
    )
    assert (code["less"] < code["more"], code["rolled"] < code["unrolled"]) == (True, True)
    assert ["paddd" in listing[name] for name in ("lto", "scalar")] == [True, False]
    assert ("%ymm" in listing["other"], "vfm" in listing["other"]) == (True, False)
    assert output_of(files["other"]) == output_of(files["lto"])
    assert ["<printf@plt>" in listing[name] for name in ("lto", "other")] == [True, False]
    tables = [output_of("readelf", "-wf", files[name]).count("FDE") for name in ("other", "lto")]
    assert tables[0] <= tables[1] - 4


def disassembled(file):
    return output_of("objdump", "-d", file)


def test_knobs_of_a_shared_library(project):
    source = """
        int inner(int x) { return x + 1; }
        __attribute__((visibility("default")))
        const char *outer(int x) { return inner(x) > 3 ? "the end" : "end"; }
    """
    project.write({"core.c": source})
    project.cmake("add_library(core SHARED core.c)\ntarget_link_libraries(core -lm)")
    project.config(
        '[profile.plain]\nknobs = { linker = "lld", interposition = true, as_needed = false }\n',
        targets=["core"],
    )
    files = build_each(
        project,
        "plain",
        hidden='visibility = "hidden"',
        direct="interposition = false",
        linked="symbolic = true, merge_strings = true, as_needed = true",
    )
    assert [name for name, file in files.items() if "<inner@plt>" in disassembled(file)] == ["plain"]
    assert [name for name, file in files.items() if " inner" not in output_of("nm", "-D", file)] == ["hidden"]
    assert [files[name].read_bytes().count(b"end\0") for name in ("plain", "linked")] == [2, 1]
    assert ["libm.so" in output_of("readelf", "-d", files[name]) for name in ("plain", "linked")] == [
        True,
        False,
    ]


@pytest.mark.sweep_for(compiler="gcc")
def test_pgos_options_share_one_training(project, compiler):
    project.write({"main.c": WORK})
    project.cmake("add_executable(app main.c)")
    project.config(TRAIN, compiler=compiler)
    cold = 'pgo_cold = "minsize"' if compiler != "gcc" else "pgo_partial = true"
    files = build_each(project, "pgo", cold=cold, hot='pgo_hot = "100"')
    assert (code_bytes(files["cold"]) < code_bytes(files["pgo"])) == (compiler != "gcc")
    assert code_bytes(files["cold"]) != code_bytes(files["pgo"])
    assert len([*project.root.glob(".trimtab/profiles/*.instrumented")]) == 1


@pytest.mark.no_compiler
def test_the_old_text_takes_the_newest_bolt(tmp_path, monkeypatch):
    for name in ("llvm-bolt-19", "llvm-bolt-99", "merge-fdata", "llvm-strip", "llvm-objcopy"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    compiler = Compiler(tmp_path / "clang", "clang", "19.1.7", Platform.of("x86_64-linux-gnu"))
    found = [Bolt.find(compiler, newest=each).tool.name for each in (False, True)]
    assert found == ["llvm-bolt-19", "llvm-bolt-99"]


def test_bolt_in_the_old_text_must_fit(project):
    spare = "".join(
        f"__attribute__((aligned(512))) int spare{n}(int x) {{ return x + 1; }}\n" for n in range(40)
    )
    project.write({"main.c": f"{WORK}\n#ifdef ROOM\n{spare}#endif\n"})
    project.cmake("add_executable(app main.c)")
    tight = '[profile.tight]\nknobs = { bolt = true, bolt_old_text = true, opt = "z" }\n'
    project.config(TRAIN + tight + '[profile.roomy]\ndefines = ["ROOM"]\nknobs.bolt = true\n')
    files = build_each(
        project, "roomy", old="bolt_old_text = true", folded="bolt_old_text = true, bolt_fold = true"
    )
    assert output_of(files["old"]) == output_of(files["folded"]) == output_of(files["roomy"])
    assert files["old"].stat().st_size < files["roomy"].stat().st_size
    assert re.search(
        r"does not fit in the old text: \d+ bytes needed", project.build("tight", status=1)["tight"]["reason"]
    )


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_only_a_files_own_exports_stay(project, linker):
    project.write({"api.c": "unsigned step(unsigned);\nunsigned api(unsigned x) { return step(x); }\n"})
    project.cmake(
        f"set(CMAKE_POSITION_INDEPENDENT_CODE ON)\n{TARGETS}"
        "set_target_properties(app PROPERTIES ENABLE_EXPORTS ON)\n"
        "add_library(api SHARED api.c)\ntarget_link_libraries(api core)"
    )
    project.config(f'[profile.all]\nknobs.linker = "{linker}"\n', targets=["app", "api"])
    build_each(project, "all", own='exports = "own"')
    found = {
        name: {
            each["name"]: {"main", "api", "step"} & {*output_of("nm", "-D", each["path"]).split()}
            for each in project.build(name)[name]["artifacts"]
        }
        for name in ("all", "own")
    }
    assert found["all"] == {"app": {"main", "step"}, "libapi.so": {"api", "step"}}
    assert found["own"] == {"app": set(), "libapi.so": {"api"}}


def test_the_outliner_and_whole_program_vtables(project):
    stores = "".join(f"p[{n}] = 5;" for n in range(5))  # on x86-64, the use of a global is never outlined
    alike = "".join(
        f"__attribute__((noinline)) void alike{n}(volatile int *p) {{ {stores} p[5] = {n}; }}\n"
        for n in range(20)
    )
    source = f"""volatile int a[6], *volatile all = a;\n{alike}
        struct Shape {{ virtual int area() = 0; }};
        struct Square : Shape {{ int area() override {{ return a[0]; }} }} square;
        Shape *volatile shape = &square;
        int main() {{ {"".join(f"alike{n}(all);" for n in range(20))} return shape->area() != 5; }}
    """
    project.write({"main.cpp": source})
    project.cmake("set(CMAKE_CXX_VISIBILITY_PRESET hidden)\nadd_executable(app main.cpp)", "CXX")
    project.config()
    files = build_each(project, "lto", outlined="outline = true", whole="whole_program_vtables = true")
    assert code_bytes(files["outlined"]) < code_bytes(files["lto"]) - 200
    virtual_calls = [len(re.findall(r"call +\*\(", disassembled(files[name]))) for name in ("lto", "whole")]
    assert virtual_calls == [1, 0]
