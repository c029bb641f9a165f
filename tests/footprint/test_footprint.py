"""What a runtime adds to an app, on real builds."""

import shutil
from pathlib import Path

import pytest
from support import output_of, trimtab

from trimtab.workflows.configuration import DEMO

FILES = {
    "runtime.c": """
        extern const char cpu_table[], gpu_table[];
        int run(int n) {
        #ifdef GPU
          if (n > 9) return gpu_table[n];
        #endif
          return cpu_table[n];
        }
    """,
    "cpu.c": "const char cpu_table[40960] = {1};",
    "gpu.c": "const char gpu_table[81920] = {1};",
    "minimal.c": "int run(int);\nint main(int count, char **words) { return run(count); }",
    "empty.c": "int main(void) { return 0; }",
}
TARGETS = """
    option(WITH_GPU "" OFF)
    add_library(runtime runtime.c cpu.c)
    if(WITH_GPU)
      target_sources(runtime PRIVATE gpu.c)
      target_compile_definitions(runtime PRIVATE GPU)
    endif()
    if(BROKEN)
      target_compile_options(runtime PRIVATE -fno-such-flag)
    endif()
    add_executable(app minimal.c)
    target_link_libraries(app runtime)
    add_executable(empty empty.c)
"""
AXES = """
[footprint.axes.drivers]
cpu = ["-DWITH_GPU=OFF"]
gpu = ["-DWITH_GPU=ON"]
"""


@pytest.fixture
def runtime(project):
    project.write(FILES)
    project.cmake(TARGETS)
    return project


def footprint(project, table="", *arguments, status=0, **keys):
    project.config(f'[footprint]\napp = "app"\n{table}', **keys)
    return project.run("footprint", "--json", "-", *arguments, status=status)


def files(cell):
    return {each["name"]: each["bytes"] for each in cell["files"]}


@pytest.mark.sweep_for(compiler="clang-19")
def test_the_matrix_gives_each_cell_and_what_each_option_costs(runtime, compiler, tmp_path):
    table = """
        build_types = ["Release", "MinSizeRel"]
        profiles = ["release", "size"]
        exclude = [{ build_type = "MinSizeRel", profile = "size" }]
    """
    result = footprint(runtime, table + AXES, "--markdown", tmp_path / "f.md", compiler=compiler).json
    cells = {cell["name"]: cell for cell in result["cells"]}
    assert list(cells) == [
        f"{a}/{b}" for a in ("cpu", "gpu") for b in ("Release", "Release/size", "MinSizeRel")
    ]
    for cell in cells.values():
        assert cell["app_bytes"] == Path(cell["app_path"]).stat().st_size
        assert cell["baseline_bytes"] == Path(cell["baseline_path"]).stat().st_size
        assert cell["added_bytes"] == cell["app_bytes"] - cell["baseline_bytes"] == sum(files(cell).values())
        assert output_of(cell["baseline_path"], "x").endswith("1: x\n")
    assert (files(cells["gpu/Release"])["gpu.c"], files(cells["cpu/Release"])["cpu.c"]) == (81920, 40960)
    gpu, *others = result["options"]
    assert (gpu["axis"], gpu["value"], gpu["against"], gpu["pairs"]) == ("drivers", "gpu", "cpu", 3)
    assert 81920 - 4096 <= gpu["low"] <= gpu["high"] <= 81920 + 4096
    assert 81920 <= gpu["unpadded_low"] <= gpu["unpadded_high"] < 81920 + 200
    assert [(each["value"], each["pairs"]) for each in others] == [("MinSizeRel", 2), ("size", 2)]
    assert f"| gpu/Release | {cells['gpu/Release']['added_bytes']:,} |" in (tmp_path / "f.md").read_text()


def test_the_baseline_gets_the_apps_own_flags(runtime, compiler):
    """Otherwise all that static linking takes from the C library would be put down to the runtime."""
    more = """
        target_link_libraries(app -static)
        target_precompile_headers(app PRIVATE <stdio.h>)
        target_compile_options(app PRIVATE -Werror -std=c99)
    """
    runtime.cmake(TARGETS + more)
    (cell,) = footprint(runtime, compiler=compiler).json["cells"]
    assert cell["baseline_bytes"] > 500_000
    assert 40960 - 12288 < cell["added_bytes"] < 40960 + 12288


def test_libraries_that_only_the_app_loads_are_counted(runtime):
    runtime.write(
        {
            "text.cpp": "#include <string>\n#include <cmath>\n"
            'extern "C" int text(int n) { return std::to_string(std::sin(n)).size(); }'
        }
    )
    runtime.cmake(TARGETS + "target_sources(runtime PRIVATE text.cpp)", languages="C CXX")
    (cell,) = footprint(runtime, configure=["-DBUILD_SHARED_LIBS=ON"]).json["cells"]
    libraries = {each["name"]: each for each in cell["libraries"]}
    assert [name for name, each in libraries.items() if not each["counted"]] == ["libm.so.6"]
    assert {"libruntime.so", "libstdc++.so.6"} < set(libraries)
    counted = sum(each["bytes"] for each in libraries.values() if each["counted"])
    assert cell["app_bytes"] == Path(cell["app_path"]).stat().st_size + counted
    assert ".debug_info" not in output_of("readelf", "-S", libraries["libruntime.so"]["path"])
    assert (files(cell)["cpu.c"] // 1024, sum(files(cell).values())) == (40, cell["added_bytes"])

    (cell,) = footprint(runtime, 'baseline = "c++"', configure=["-DBUILD_SHARED_LIBS=ON"]).json["cells"]
    assert [each["name"] for each in cell["libraries"]] == ["libruntime.so"]


@pytest.mark.parametrize("baseline", ["empty", "c++"])
def test_the_baseline_may_be_the_users_own_or_cpp_in_a_c_project(runtime, baseline):
    (cell,) = footprint(runtime, f'baseline = "{baseline}"').json["cells"]
    assert output_of(cell["baseline_path"]).startswith("0: ") == (baseline == "c++")
    assert files(cell)["cpu.c"] == 40960


def test_a_cell_that_does_not_build_costs_only_itself(runtime):
    axes = '[footprint.axes.kind]\ngood = []\nbad = ["-DBROKEN=ON"]'
    good, bad = footprint(runtime, axes, status=1).json["cells"]
    assert (good["status"], bad["status"], bad["added_bytes"]) == ("built", "failed", None)
    assert "-fno-such-flag" in bad["reason"]
    assert "-fno-such-flag" in footprint(runtime, axes, "--cell", "bad/*", status=3).stderr


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[footprint]\napp = "ap"', "Did you mean 'app'?"),
        ('[footprint]\napp = "runtime"', "not a program"),
        ("", "no [footprint] table"),
        ('[footprint]\napp = "app"\nbuild_type = ["Debug"]', "Did you mean 'build_types'?"),
        (f'[footprint]\napp = "app"\nexclude = [{{ drivers = "gpus" }}]{AXES}', "Did you mean 'gpu'?"),
        ('[footprint]\napp = "app"\n[footprint.axes.drivers]', "has no values"),
    ],
)
def test_a_slip_in_the_table_is_named(runtime, table, words):
    runtime.config(table)
    assert words in runtime.run("footprint", status=2).stderr


@pytest.mark.needs_compiler
def test_the_demos_drivers_each_have_a_cost(tmp_path):
    shutil.copytree(DEMO, tmp_path / "demo")
    shown = trimtab("footprint", "--cell", "*/MinSizeRel", "--json", "-", cwd=tmp_path / "demo")
    cells = {cell["values"]["drivers"]: files(cell) for cell in shown.json["cells"]}
    assert "src/drivers/threads.c" not in cells["sync"]
    assert min(cells["all"][f"src/drivers/{each}.c"] for each in ("threads", "checked")) > 100
    assert "src/vm.c" in shown.stderr


def test_a_file_that_the_profile_leaves_out_keeps_its_name(runtime):
    table = 'profiles = ["partly"]\n[profile.partly]\nextends = "size-nolto"\nexclude = ["cpu.c"]'
    (cell,) = footprint(runtime, table).json["cells"]
    assert files(cell)["cpu.c"] == 40960


def test_a_cell_whose_app_fails_is_named_and_prices_no_option(runtime):
    runtime.write({"minimal.c": "int run(int);\nint main(int count, char **words) { return !run(count); }"})
    runtime.write({"gpu.c": "const char gpu_table[81920] = {[10] = 1};"})
    result = footprint(runtime, 'run = "{app} 1 2 3 4 5 6 7 8 9"' + AXES, status=1).json
    assert [(each["runs"], each["reason"]) for each in result["cells"]] == [
        (False, "It builds, but its app exited with status 1."),
        (True, None),
    ]
    assert result["options"] == []
    assert [each["runs"] for each in footprint(runtime, AXES, "--run", status=1).json["cells"]] == [False] * 2
