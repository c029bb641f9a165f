"""The baseline is the project's own build."""

import shutil
from pathlib import Path

import pytest
import samples
from elftools.elf.elffile import ELFFile
from support import TARGETS, output_of, trimtab

NO_ID = "-Wl,--build-id=none"
BY_HAND = {
    "cmake": "cmake -GNinja -DCMAKE_BUILD_TYPE=Release . && ninja",
    "make": "make app",
    "autotools": "autoreconf --install && ./configure && make",
    "meson": "meson setup --buildtype=release out && ninja -C out && mv out/app .",
    "command": "./build.sh",
}


def loaded(path):
    """Each segment's place, and each loaded section's place and bytes."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        segments = [(each["p_vaddr"], each["p_paddr"], each["p_memsz"]) for each in elf.iter_segments()]
        sections = (each for each in elf.iter_sections() if each["sh_flags"] & 2)
        return segments, {each.name: (each["sh_addr"], each.data()) for each in sections}


def both_builds(project, system, tmp_path, **keys):
    if system == "cmake":
        project.config(compiler=None, **keys)
    else:
        getattr(samples, f"as_{system}")(project, "", compiler=None, **keys)
    for name, link in (("Makefile", "-o $@"), ("build.sh", "-o app.tmp")):
        if (project.root / name).exists():
            project.write({name: (project.root / name).read_text().replace(link, f"{link} ${{LDFLAGS}}")})
    copy = shutil.copytree(project.root, tmp_path / "by-hand")
    output_of("sh", "-c", BY_HAND[system], cwd=copy)
    result = project.build("release")
    assert result.json["warnings"] == []
    return loaded(result.shipped("release")), loaded(copy / "app")


@pytest.mark.sweep_for(system="autotools")
@pytest.mark.parametrize("system", BY_HAND)
def test_all_that_is_loaded_is_as_by_hand(project, system, tmp_path, monkeypatch):
    monkeypatch.setenv("LDFLAGS", NO_ID)
    ours, theirs = both_builds(project, system, tmp_path)
    assert ".text" in theirs[1]
    assert ours == theirs


@pytest.mark.sweep
@pytest.mark.parametrize("debug_info", [True, False])
def test_only_debug_information_changes_the_projects_own_build_id(project, tmp_path, debug_info):
    ours, theirs = both_builds(project, "make", tmp_path, debug_info=debug_info)
    assert ours[0] == theirs[0]
    changed = {name for name, _ in ours[1].items() ^ theirs[1].items()}
    assert changed == ({".note.gnu.build-id"} if debug_info else set())


@pytest.mark.sweep_for(compiler="clang-19")
@pytest.mark.parametrize("profile", ["release", pytest.param("bolt", marks=pytest.mark.sweep)])
def test_the_symbols_of_a_file_linked_with_no_build_id_are_found(project, compiler, profile, tmp_path):
    project.cmake(f"{TARGETS}target_link_options(app PRIVATE {NO_ID})\n")
    project.config(samples.TRAIN, compiler=compiler)
    artifact = project.build(profile).built(profile)["artifacts"][0]
    shipped = Path(artifact["path"])
    assert artifact["build_id"] in output_of("readelf", "-n", shipped)
    assert ".note.gnu.build-id" not in loaded(shipped)[1]
    address = next(line for line in output_of("nm", artifact["debug"]).splitlines() if line.endswith(" main"))
    assert "main.c:" in output_of("llvm-symbolizer-19", f"--obj={shipped}", f"0x{address.split()[0]}")
    assert "main.c" in trimtab("size", shipped, "-d", "compileunits").stdout
    alone = shutil.copy(shipped, tmp_path / "alone")
    search = f"set debug-file-directory {shipped.parent}"
    assert "main.c" in output_of("gdb", "-nx", "-batch", "-iex", search, "-ex", "info line main", alone)


@pytest.mark.sweep
def test_a_copy_of_a_file_with_no_build_id_counts_as_that_file(project):
    copying = "add_custom_command(TARGET app POST_BUILD COMMAND cp app copy)\n"
    project.cmake(f"{TARGETS}target_link_options(app PRIVATE {NO_ID})\n{copying}")
    project.config('[[benchmark]]\nrun = "{build}/copy 10"\n')
    [output] = project.evaluate("size")["size"]["outputs"]
    assert output["ran"] == ["app"]


@pytest.mark.sweep_for(level="-O0")
@pytest.mark.parametrize(("level", "said"), [("", "2 of 2 files in scope have no -O flag"), ("-O0", "off")])
def test_a_baseline_that_is_not_optimised_gets_a_warning(project, level, said):
    samples.as_make(project, "", compiler="gcc")
    project.write({"Makefile": samples.MAKEFILE.replace("-O2", level)})
    [warning] = project.build("release").json["warnings"]
    assert "release is not optimised" in warning
    assert said in warning


def test_only_the_projects_own_lto_may_leave_bitcode_in_an_archive(project, tmp_path):
    project.config('[profile.slim]\ncflags = ["-flto"]\n', compiler="gcc", targets=["core"])
    assert "libcore.a would ship 1 member(s) as bitcode" in project.build("slim", status=1)["slim"]["reason"]
    project.config(compiler="gcc", targets=["core"], configure=["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"])
    output_of(
        "gcc", "-flto", project.root / "main.c", project.build("release").shipped("release"), cwd=tmp_path
    )
