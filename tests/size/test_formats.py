"""Each format's sections and symbols, against LLVM's tools."""

import re
import sys
import zipfile
from collections import Counter
from itertools import pairwise

import pytest
from size.asking import by_name, llvm_sections, rows_of, symbol_sizes, whole_report, within
from size.samples import SOURCES, UNITS, build, cross, zipped
from support import output_of

from trimtab import api
from trimtab.binary import members
from trimtab.binary.formats.elf.objects import ElfObjects

pytestmark = pytest.mark.needs_compiler

ELF_TARGETS = [
    "x86_64",
    "i386",
    "aarch64",
    "aarch64_be",
    "thumbv7",
    "powerpc",
    "powerpc64",
    "mips",
    "riscv64",
]
ELF_KINDS = {
    "program": "-static -Wl,-e,entry SOURCES",
    "library": "-fPIC -shared SOURCES",
    "object": "-c lib/engine.c",
}
NUMPY_WHEELS = {
    "win_amd64": "e8213002e427c69c45a52bbd94163084025f533a55a59d6f9c5b820774ef3303",
    "macosx_14_0_arm64": "3d70692235e759f260c3d837193090014aebdf026dfd167834bcba43e30c2a42",
}


@pytest.mark.parametrize("kind", ELF_KINDS)
@pytest.mark.parametrize("target", ELF_TARGETS)
def test_elf(tmp_path, target, kind):
    flags = {"thumbv7": "-fno-unwind-tables -mcpu=cortex-a15", "powerpc64": "-mabi=elfv2"}.get(target, "")
    abi = "gnueabihf" if target == "thumbv7" else "gnu"
    path = build(tmp_path, f"{cross(f'{target}-linux-{abi}')} {flags} {ELF_KINDS[kind]} -o out") / "out"
    rows, truth = rows_of(path, "sections"), symbol_sizes(path)
    for section in llvm_sections(path):
        if section["Size"]:
            stored = section["Size"] * (section["Type"] != "SHT_NOBITS")
            assert rows[section["Name"]].filesize == stored, section
    assert within(path, ".text", "symbols")["heavy"] == truth["heavy"]
    assert within(path, ".rodata", "symbols")["lookup"] == 3000
    assert rows_of(path, "symbols")["zeros"].vmsize >= 5000
    assert 0 <= within(path, ".text", "compileunits")["lib/engine.c"] - truth["heavy"] <= 4


def test_elf_segments_are_what_the_loader_maps(samples):
    loads = re.findall(r"LOAD +\S+ \S+ \S+ (\S+) (\S+)", output_of("readelf", "-lW", samples.program))
    rows = [row for name, row in sorted(rows_of(samples.program, "segments").items()) if name[:4] == "LOAD"]
    assert [(row.filesize, row.vmsize) for row in rows] == [(int(a, 16), int(b, 16)) for a, b in loads]


def test_an_object_with_more_sections_than_the_header_can_count(tmp_path):
    functions = "".join(f'.section .text.f{n},"ax"\nf{n}: ret\n.size f{n},1\n' for n in range(66_000))
    path = build(tmp_path, "gcc -c a.s", files={"a.s": functions}) / "a.o"
    assert rows_of(path, "symbols")["f65999"].vmsize == 1


@pytest.mark.parametrize("kind", ["gnu", "bsd", "darwin", "coff"])
def test_an_archive_is_split_by_member(samples, tmp_path, kind):
    long_name = "a member whose name is too long for its header.o"
    members = {long_name: samples.object.read_bytes(), "notes.txt": b"odd"}
    build(tmp_path, files=members)
    output_of("llvm-ar-19", f"--format={kind}", "rcs", "lib.a", *members, cwd=tmp_path)
    listed = output_of("llvm-ar-19", "tv", tmp_path / "lib.a").splitlines()
    rows = rows_of(tmp_path / "lib.a", "armembers,symbols")
    assert [rows[name].filesize for name in members] == [int(line.split()[2]) for line in listed]
    assert by_name(rows[long_name].children)["lookup"].vmsize == 3000
    assert rows["[AR Symbol Table]"].filesize > 0


def test_a_thin_archive_lists_its_members_with_their_own_sizes(tmp_path):
    build(tmp_path, "gcc -O1 -c SOURCES", "mkdir out", "ar rcsT out/thin.a engine.o light.o")
    rows = rows_of(tmp_path / "out/thin.a", "armembers,symbols")
    for name in ("engine.o", "light.o"):
        assert rows[f"../{name}"].unpacked == (tmp_path / name).stat().st_size
    assert "heavy" in by_name(rows["../engine.o"].children)
    (tmp_path / "light.o").unlink()
    with pytest.raises(api.TrimtabError, match=r"light\.o can't be read"):
        api.size(tmp_path / "out/thin.a")


def test_a_wheel_tells_packed_from_unpacked(samples):
    rows, inside = rows_of(samples.wheel, "armembers"), rows_of(samples.stripped, "symbols")
    for entry in zipfile.ZipFile(samples.wheel).infolist():
        assert (rows[entry.filename].filesize, rows[entry.filename].unpacked) == (
            entry.compress_size,
            entry.file_size,
        )
    symbols = rows_of(samples.wheel, "symbols")
    assert (symbols["heavy"].unpacked, symbols["heavy"].vmsize) == (
        inside["heavy"].filesize,
        inside["heavy"].vmsize,
    )
    assert 0 < symbols["heavy"].filesize < symbols["heavy"].unpacked


def test_archives_nest_and_a_damaged_member_is_counted_whole(samples, tmp_path):
    members = {"lib.a": samples.archive.read_bytes(), "cut.so": samples.stripped.read_bytes()[:999]}
    report = whole_report(zipped(tmp_path / "kit.zip", members), "armembers,symbols")
    rows = by_name(report.rows)
    assert "heavy" in by_name(rows["lib.a(engine.o)"].children)
    assert [(row.name, row.unpacked) for row in rows["cut.so"].children] == [("[damaged files]", 999)]
    assert "kit.zip(cut.so)" in report.warnings[0]


def check_pe_sections(path):
    rows = rows_of(path, "sections")
    for section in llvm_sections(path):
        stored = section["RawDataSize"] if section["PointerToRawData"] else 0
        assert not stored or rows[section["Name"]].filesize == stored
        assert not section["VirtualSize"] or rows[section["Name"]].vmsize == section["VirtualSize"]


def pe_functions(path):
    """Each function's size by its address, from the unwind table."""
    text = output_of("llvm-readobj-19", "--unwind", path)
    pairs = re.findall(r"^    StartAddress: .*\((0x\w+)\)\n    EndAddress: .*\((0x\w+)\)", text, re.MULTILINE)
    return {int(start, 16): int(end, 16) - int(start, 16) for start, end in pairs}


def distances(path, *options):
    """These formats give no sizes, so a symbol runs up to the next."""
    listed = [
        line.split() for line in output_of("llvm-nm-19", "-n", "--defined-only", *options, path).splitlines()
    ]
    listed = [each for each in listed if each[2][0] != "."]
    return {name: int(after[0], 16) - int(start, 16) for (start, _, name), after in pairwise(listed)}


def test_pe_and_coff(samples):
    check_pe_sections(samples.windows)
    check_pe_sections(samples.coff)
    truth, code = distances(samples.windows), within(samples.windows, ".text", "symbols")
    units = within(samples.windows, ".text", "compileunits")
    for name in UNITS:
        assert truth[name] - 16 < code[name] <= truth[name]
    assert truth["heavy"] - 16 < units["lib/engine.c"] <= truth["heavy"]
    assert within(samples.coff, ".text", "symbols") == {
        "heavy": llvm_sections(samples.coff)[0]["RawDataSize"]
    }
    assert within(samples.coff, ".rdata", "symbols") == {"lookup": 3000}


def check_macho_sections(path):
    rows = rows_of(path, "sections")
    for section in llvm_sections(path):
        row = rows.get(f"{section['Segment']},{section['Name']}")
        assert not section["Size"] or (row.filesize if section["Offset"] else row.vmsize) == section["Size"]


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_macho_with_its_dsym(samples, arch):
    library, alone = samples.macos(arch), samples.macos(arch).with_name("engine.o")
    check_macho_sections(library)
    check_macho_sections(alone)
    truth, code = distances(library), within(library, "__TEXT,__text", "symbols")
    assert {name: code[name] for name in UNITS} == {name: truth[f"_{name}"] for name in UNITS}
    heavy = llvm_sections(alone)[0]["Size"]
    assert heavy <= within(library, "__TEXT,__text", "compileunits")["lib/engine.c"] <= truth["_heavy"]
    assert within(alone, "__TEXT,__text", "symbols") == {"heavy": heavy}


def test_a_fat_file_is_split_by_architecture(samples):
    listed = output_of("llvm-objdump-19", "--macho", "--universal-headers", samples.fat)
    truth = {
        arch: int(size) for arch, size in re.findall(r"architecture (\w+).*?size (\d+)", listed, re.DOTALL)
    }
    rows = rows_of(samples.fat, "archs,symbols")
    assert {arch: rows[arch].filesize for arch in ("arm64", "x86_64")} == truth
    assert all("heavy" in by_name(rows[arch].children) for arch in truth)


@pytest.mark.parametrize("kind", ["wasm", "wasm_object"])
def test_webassembly(samples, kind):
    path = getattr(samples, kind)
    rows, sections = (
        {name.upper(): row for name, row in rows_of(path, "sections").items()},
        llvm_sections(path),
    )
    ends = [each["Offset"] + each["Size"] + len(each.get("Name", "")) + ("Name" in each) for each in sections]
    for section, start, end in zip(sections, [8, *ends], ends, strict=False):
        assert rows[section.get("Name", section["Type"]).upper()].filesize == end - start
    truth, code = symbol_sizes(path), within(path, "Code", "symbols")
    assert all(code[name] == truth[name] for name in (UNITS if kind == "wasm" else ["heavy"]))
    assert truth["heavy"] - 5 <= within(path, "Code", "compileunits")["lib/engine.c"] <= rows["CODE"].filesize
    assert within(path, "Data", "symbols")[".rodata" if kind == "wasm" else "lookup"] >= 3000


@pytest.mark.parametrize("platform", NUMPY_WHEELS)
def test_numpys_wheels(tmp_path, platform):
    (tmp_path / "wanted.txt").write_text(f"numpy==2.2.6 --hash=sha256:{NUMPY_WHEELS[platform]}")
    choice = ["--platform", platform, "--python-version", "3.11", "--only-binary", ":all:", "--no-deps"]
    output_of(sys.executable, "-m", "pip", "download", *choice, "-r", "wanted.txt", cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    report, archive = whole_report(wheel, "armembers,symbols"), zipfile.ZipFile(wheel)
    members = by_name(report.rows)
    assert report.warnings == []
    for each in archive.infolist():
        if each.file_size and not each.filename.endswith((".npz", ".a", ".lib")):  # these are split further
            assert (members[each.filename].filesize, members[each.filename].unpacked) == (
                each.compress_size,
                each.file_size,
            )

    name = next(each for each in members if re.search(r"_multiarray_umath.*\.(pyd|so)$", each))
    core = tmp_path / archive.extract(name, tmp_path)
    assert "PyInit__multiarray_umath" in by_name(members[name].children)
    if platform == "win_amd64":
        check_pe_sections(core)
        truth, code = pe_functions(core), within(core, ".text", "symbols")
        found = [code.get(f"[function at {start:#x}]") == size for start, size in truth.items()]
        assert len(truth) > 1000
        assert Counter(found)[False] == 1  # the one that it exports has a name
    else:
        check_macho_sections(core)
        truth, code = distances(core), within(core, "__TEXT,__text", "rawsymbols")
        listed = [line.split() for line in output_of("llvm-nm-19", "--defined-only", core).splitlines()]
        uses = Counter(word for words in listed for word in words)
        checked = [name[1:] for at, _, name in listed if uses[at] == uses[name] == 1 and name[1:] in code]
        assert len(checked) > 1000
        assert len([name for name in checked if code[name] != truth[f"_{name}"]]) <= 1  # the last runs on


@pytest.mark.parametrize("compiler", ["gcc", "clang-19", "aarch64-linux-gnu-gcc"])
def test_an_archives_objects_give_the_same_rows_together_as_singly(tmp_path, monkeypatch, compiler):
    files = {
        **SOURCES,
        "empty.s": "",
        "text.c": 'const char *text(int n) { return n ? "one string" : "another"; }',
    }
    objects = [name.rpartition("/")[2][:-1] + "o" for name in files]
    build(tmp_path, f"{compiler} -O1 -fdata-sections -c {' '.join(files)}", files=files)
    (tmp_path / "cut.o").write_bytes((tmp_path / "light.o").read_bytes()[:-100])
    archive = build(tmp_path, f"ar qS lib.a cut.o {' '.join(objects * 2)}", files={}) / "lib.a"
    sources, batches, joined = "armembers,segments,sections,compileunits,rawsymbols", [], ElfObjects.symbols
    monkeypatch.setattr(ElfObjects, "symbols", lambda self: batches.append(self) or joined(self))
    together = whole_report(archive, sources)
    monkeypatch.setattr(members, "WORTH_JOINING", 1000)
    singly = whole_report(archive, sources)
    assert (together.rows, together.warnings, len(batches)) == (singly.rows, singly.warnings, 1)
