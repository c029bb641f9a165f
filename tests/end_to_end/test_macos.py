"""Mach-O files, cross-built with Clang and ld64.lld. There is no SDK here, and nothing can run them."""

import pytest
from support import output_of

TOOLCHAIN = """\
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_C_COMPILER_TARGET arm64-apple-macos13)
set(CMAKE_OSX_SYSROOT ${CMAKE_CURRENT_LIST_DIR}/sdk CACHE PATH "")
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -fuse-ld=lld)
"""
SYSTEM_LIBRARY = """\
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ arm64-macos ]
    symbols: [ dyld_stub_binder ]
...
"""
MAIN = "int step(int);\nint main(int count, char **words) { return step(count); }\n"
CORE = """\
__attribute__((noinline)) static int inner(int x) { return x * x % 7; }
int step(int x) { return inner(x) + inner(x + 3); }
__attribute__((visibility("hidden"))) const char unused_table[40000] = {1};
#ifndef CUT
int optional(void) { return 1; }
#endif
"""


@pytest.fixture
def mac(project, plain_cmake):
    project.write({"mac.cmake": TOOLCHAIN, "sdk/usr/lib/libSystem.tbd": SYSTEM_LIBRARY})
    project.write({"main.c": MAIN, "core.c": CORE})
    project.config(compiler=None, configure=["-DCMAKE_TOOLCHAIN_FILE=mac.cmake"])
    return project


def symbols(path):
    return set(output_of("llvm-nm-19", "--just-symbol-name", path).split())


def test_a_program_is_dead_stripped_and_ships_without_its_symbols(mac):
    result = mac.evaluate("size,size-nolto")
    for name in ("size", "size-nolto"):
        assert "-Wl,-dead_strip" in result.built(name)["flags"]["link"]
        assert result[name]["loaded_ratio"] < 0.1
        assert result[name]["decision"] == "offer"
    [artifact] = result["release"]["artifacts"]
    assert f"total {artifact['loaded_bytes']}\n" in output_of("llvm-size-19", "-m", artifact["path"])
    assert "_inner" in symbols(artifact["debug"]) - symbols(artifact["path"])


@pytest.mark.sweep
def test_a_library_keeps_its_exports(mac):
    mac.cmake("add_library(app SHARED core.c)\n")
    shipped = mac.build("size").shipped("size")
    assert {"_step", "_inner"} & symbols(shipped) == {"_step"}


@pytest.mark.sweep
def test_a_static_library_ships_as_machine_code_or_not_at_all(mac):
    mac.config(compiler=None, configure=["-DCMAKE_TOOLCHAIN_FILE=mac.cmake"], targets=["core"])
    result = mac.evaluate("lto,size-nolto")
    assert "size-nolto" in result["lto"]["reason"]
    assert "_step" in symbols(result.shipped("size-nolto"))
    assert "__debug_info" not in output_of("llvm-objdump-19", "-h", result.shipped("size-nolto"))
