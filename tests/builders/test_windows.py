"""Windows programs, cross-built and run under Wine."""

import json

import pytest
import samples
from support import BENCHMARK, output_of

WINE = '[runner]\nprefix = "wine"\n'
MINGW = "x86_64-w64-mingw32-gcc"

pytestmark = pytest.mark.usefixtures("wine_prefix")


def test_mingw_builds_trains_and_tests_a_program_and_its_dll(project):
    project.cmake(
        """
        add_library(core SHARED core.c)
        set_target_properties(core PROPERTIES RUNTIME_OUTPUT_DIRECTORY lib)
        add_executable(app main.c)
        target_link_libraries(app core)
        enable_testing()
        add_test(NAME runs COMMAND app 3)
        """
    )
    # GNU ld takes the functions that it exports unasked for data, once they have been through LTO.
    core = (project.root / "core.c").read_text()
    project.write({"core.c": core.replace("((noinline)) unsigned", "((noinline, dllexport)) unsigned")})
    project.config(samples.WORKLOADS + WINE, compiler=MINGW, artifacts=["app", "lib/libcore.dll"])
    result = project.evaluate("size,bolt")
    assert result.shipped("pgo").read_bytes().startswith(b"MZ")
    assert ".debug_info" not in output_of("objdump", "-h", result.shipped("release"))
    assert result["pgo"]["training"]["reached"] >= 3
    assert not [warning for warning in result["pgo"]["warnings"] if "counts" in warning]
    for name in ("release", "size", "pgo"):
        assert result[name]["tests"]["passed"] == 1
    assert [each["outcome"] for each in result["size"]["outputs"]] == ["same"]
    assert result["size"]["comparisons"][0]["emulated"]
    assert (result["bolt"]["status"], "can't take programs" in result["bolt"]["reason"]) == ("skipped", True)


def test_wine_starts_a_program_wherever_linux_puts_the_heap(project):
    """A heap this large would cover Wine's own page in one start of 22."""
    starts = ["sh", "-c", 'for n in $(seq 80); do {runner} "$0/app.exe" 99 || exit; done', "{build}"]
    training = f'[[train]]\nrun = {json.dumps(starts)}\nenv = {{ MALLOC_TOP_PAD_ = "{64 << 20}" }}\n'
    project.config(training + WINE, compiler=MINGW)
    assert project.build("pgo").built("pgo")["training"]["reached"] >= 3


@pytest.mark.sweep
def test_a_makefile_is_cross_built_with_mingw(project):
    samples.as_make(
        project, BENCHMARK + WINE + '[tests]\nrunner = "none"\n', compiler=MINGW, artifacts=["app"]
    )
    result = project.evaluate("size")
    assert result.shipped("size").name == "app.exe"
    assert result["size"]["size_ratio"] < 0.5


def test_clang_cl_builds_and_tests(project):
    samples.as_clang_cl(project, WINE + '[[train]]\nrun = "{build}/app"\n')
    result = project.evaluate("lto,size,pgo")
    assert result["size"]["flags"]["compile"] == ["-flto=full", "/Os", "/Gw", "/Gy"]
    assert result["lto"]["size_ratio"] < 0.5
    assert [result[name]["tests"]["passed"] for name in ("release", "lto", "size")] == [1, 1, 1]
    assert (result["pgo"]["status"], "Microsoft's C library" in result["pgo"]["reason"]) == ("skipped", True)
