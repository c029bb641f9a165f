"""CUDA fat binaries against cuobjdump, and IREE modules against iree-dump-module."""

import re
import sysconfig
from pathlib import Path

import pytest
from size.asking import by_name, llvm_sections, rows_of, whole_report, within
from size.samples import IREE_TARGETS, TOOLS, build
from support import output_of


@pytest.mark.parametrize("linked", [False, True])
def test_gpu_code_is_split_by_architecture_and_kernel(samples, tmp_path, linked):
    path = build(tmp_path, f"gcc -shared {samples.cuda} -o k.so") / "k.so" if linked else samples.cuda
    cuobjdump = next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/cuobjdump"))
    output_of(cuobjdump, "--extract-elf", "all", path, cwd=tmp_path)
    cubins = {each.suffixes[-2][1:]: each for each in tmp_path.glob("*.cubin")}
    rows = rows_of(path, "archs,symbols")
    assert sorted(cubins) == ["sm_80", "sm_90"]
    assert sorted(rows) == ["compute_90", "sm_80", "sm_90", "x86_64"]
    assert "sm_90" in output_of(cuobjdump, "--list-ptx", path)
    for arch, cubin in cubins.items():
        assert 0 < rows[arch].filesize - cubin.stat().st_size <= 256  # its header
        own = [each["Size"] for each in llvm_sections(cubin) if each["Name"] == ".text._Z6smoothPf"]
        assert own[0] <= by_name(rows[arch].children)["smooth()"].filesize < own[0] + 2048
    sections = rows_of(path, "sections")
    assert sections[".nv_fatbin [sm_80]"].filesize == rows["sm_80"].filesize


@pytest.mark.parametrize("target", IREE_TARGETS)
def test_an_iree_module_is_split_down_to_its_dispatches(samples, target):
    module = samples.iree(target)
    dump = output_of(TOOLS / "iree-dump-module", module, errors="replace")
    rodata = [int(size) for size in re.findall(r"\.rodata\[ *\d+\] \w+ +(\d+) bytes", dump)]
    report = whole_report(module, "sections,symbols")
    rows = by_name(report.rows)
    executables = [row for row in report.rows if row.name.startswith("executable ")]
    assert report.warnings == []
    assert rows["bytecode"].filesize == int(re.search(r"Bytecode: +(\d+) bytes", dump)[1])
    assert sorted(row.filesize for row in [*rows["constants"].children, *executables]) == sorted(rodata)
    assert 4 * 64 * 64 in [row.filesize for row in rows["constants"].children]
    assert rows["metadata"].filesize > 0

    functions = re.findall(r"^ +\d+ \| +\w+ \| +(\d+) \|.*\| (\S+)$", dump, re.MULTILINE)
    assert within(module, "bytecode", "symbols")["forward"] == int(
        {name: size for size, name in functions}["forward"]
    )
    dispatches = {each.name: each.filesize for row in executables for each in row.children}
    assert dispatches["forward_dispatch_0_matmul_8x64x64_f32"] > 50
    assert dispatches["forward_dispatch_1_reduction_8x64_f32"] > 50
