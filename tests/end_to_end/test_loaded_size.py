import zipfile

import pytest
from support import output_of

from trimtab.toolchain.loaded_size import LoadedSize, loaded_size

pytestmark = pytest.mark.needs_compiler

DATA = "const char table[4096] = {1}; char counts[512] = {[511] = 1}; char zeros[65536];\n"
HELD = LoadedSize(4096 + 512, 512 + 65536)


def berkeley(path):
    text, data, bss = map(int, output_of("size", "--totals", path).splitlines()[-1].split()[:3])
    return text + data, data + bss


def test_artifacts_have_the_sizes_that_binutils_gives(project):
    project.config(compiler="gcc", artifacts=["app", "libcore.a"])
    for _ in ("built", "cached"):
        for each in project.build("release").built("release")["artifacts"]:
            assert (each["loaded_bytes"], each["memory_bytes"]) == berkeley(each["path"])


@pytest.mark.parametrize(
    "target", ["x86_64-linux-gnu", "armv7m-none-eabi", "powerpc-linux-gnu", "x86_64-windows-msvc"]
)
def test_padding_and_debug_information_do_not_count(tmp_path, target):
    (tmp_path / "a.c").write_text(DATA)
    output_of("clang-19", f"--target={target}", "-c", "a.c", "-o", "a.o", cwd=tmp_path)
    if "windows" in target:
        link = ["lld-link-19", "/dll", "/noentry", "/opt:noref", "/out:linked", "a.o"]
    else:
        link = ["ld.lld-19", "-e0", "-zseparate-loadable-segments", "-o", "linked", "a.o"]
    output_of(*link, cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(tmp_path / "linked", "a/linked.so")
        wheel.writestr("a/__init__.py", "import os\n")
    assert loaded_size(tmp_path / "linked") == loaded_size(tmp_path / "a.whl") == HELD

    output_of("clang-19", f"--target={target}", "-g", "-c", "a.c", "-o", "b.o", cwd=tmp_path)
    for name, mode in (("whole.a", "rc"), ("thin.a", "rcT")):
        output_of("llvm-ar-19", mode, name, "a.o", "b.o", cwd=tmp_path)
        assert loaded_size(tmp_path / name) == LoadedSize(2 * HELD.loaded, 2 * HELD.memory)


def test_a_program_with_no_section_headers_is_measured_by_its_segments(tmp_path):
    (tmp_path / "a.c").write_text(DATA)
    (tmp_path / "a.ld").write_text("SECTIONS { .rodata 0x1000 : { *(.rodata) } .data 0x8000 : { *(.data) } }")
    output_of("gcc", "-nostdlib", "-static", "-Wl,--build-id=none,-n", "-Ta.ld", "a.c", cwd=tmp_path)
    output_of("llvm-objcopy-19", "--strip-sections", "a.out", cwd=tmp_path)
    assert loaded_size(tmp_path / "a.out") == HELD


@pytest.mark.parametrize("content", [b"", b"MZ is a text", b"\x7fELF\2\1", b"!<arch>\ncut", b"d\x86" * 40])
def test_any_other_file_counts_its_length(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert loaded_size(tmp_path / "file") == LoadedSize(len(content), 0)
