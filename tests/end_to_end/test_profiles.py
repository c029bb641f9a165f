import os
from pathlib import Path

import pytest
from support import MAIN, TARGETS, TRAIN, Project, compile_commands, output_of

from trimtab.toolchain.elf import loaded_digest

ALL = ["release", "lto", "thinlto", "size", "size-nolto", "pgo", "lean", "bolt", "asserts"]


def test_every_built_in_profile_builds_runs_and_leaves_the_source_alone(project, compiler):
    project.cmake('set(CMAKE_C_FLAGS "-Wall -Werror")\nadd_link_options("-Wl,-z,now")\n' + TARGETS)
    project.config(TRAIN, compiler=compiler)
    before = project.files()
    names = [name for name in ALL if (name, compiler) != ("thinlto", "gcc")]
    result = project.build(",".join(names))

    assert {output_of(result.shipped(name), 1000) for name in names} == {
        output_of(result.shipped("release"), 1000)
    }
    assert project.files() == before
    size = {name: result[name]["artifacts"][0]["bytes"] for name in names}
    assert all(size[name] == result.shipped(name).stat().st_size for name in names)
    assert max(size["size"], size["size-nolto"], size["lean"], size["lto"]) < size["release"] - 30_000
    assert size["bolt"] < size["pgo"] + 50_000
    assert "-Wl,--icf=safe" in result["size"]["flags"]["link"]
    assert "-UNDEBUG" in compile_commands(result["asserts"])["core.c"]
    for name in names:
        headers = output_of("readelf", "-lSdW", result.shipped(name))
        assert all(mark in headers for mark in ("DYN (", "GNU_RELRO", "GNU_STACK", "NOW")), name
        assert not any(mark in headers for mark in (".symtab", ".debug_", ".GCC.command.line")), name
        assert (Path(result[name]["build"]) / "app").read_bytes() == result.shipped(name).read_bytes()


def test_the_baseline_is_the_projects_own_build(project, compiler, tmp_path):
    project.config(compiler=compiler, configure=["-DCMAKE_BUILD_TYPE=MinSizeRel", "-DCMAKE_C_FLAGS=-fno-plt"])
    options = ["-DCMAKE_BUILD_TYPE=MinSizeRel", "-DCMAKE_C_FLAGS=-fno-plt", f"-DCMAKE_C_COMPILER={compiler}"]
    output_of("cmake", "-S", project.root, "-B", tmp_path / "hand", *options)
    output_of("cmake", "--build", tmp_path / "hand")
    assert loaded_digest(project.build("release").shipped("release")) == loaded_digest(tmp_path / "hand/app")


def test_gcc_skips_thinlto_and_says_why(project):
    project.config(compiler="gcc")
    result = project.build("thinlto,lto", status=3)
    assert result["thinlto"]["status"] == "skipped"
    assert "Clang" in result["thinlto"]["reason"]
    result.built("lto")


def test_gcc_lto_gets_past_a_project_that_chose_llvms_linker_and_archiver(project):
    tools = ["-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -B/usr/lib/llvm-19/bin", "-DCMAKE_AR=/usr/bin/llvm-ar-19"]
    project.config(compiler="gcc", configure=tools)
    assert output_of(project.build("lto").shipped("lto")) == "4\n"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_users_defines_reach_the_compiler_as_written(project, generator):
    project.write({"main.c": '#include <stdio.h>\nint main(void) { printf("%d %s", LEVEL, TEXT); }\n'})
    project.cmake('add_compile_options(-Werror)\nadd_compile_definitions(LEVEL=1 TEXT="")\n' + TARGETS)
    define = r'''TEXT="a b;c, $<X> ${Y} ]=] it's \\ é"'''
    table = f"[profile.mine]\nextends = 'size'\ndefines = ['LEVEL=2', '''{define}''']\n"
    project.config(table, configure=["-G", generator])
    assert output_of(project.build("mine").shipped("mine")) == r"2 a b;c, $<X> ${Y} ]=] it's \ é"


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_path_with_spaces_and_accents_works(tmp_path, compiler):
    project = Project(tmp_path / "mon projét (2)")
    project.config(TRAIN, compiler=compiler)
    assert output_of(project.build("bolt").shipped("bolt")) == "4\n"


def test_cxx_exceptions_survive_bolt(project, compiler):
    source = """
        #include <cstdio>
        #include <stdexcept>
        [[gnu::noinline]] void risky(int i) { if (i % 10 == 0) throw std::runtime_error("ten"); }
        int main() {
          int caught = 0;
          for (int i = 0; i < 1000; i++) try { risky(i); } catch (const std::exception &) { caught++; }
          std::printf("%d", caught);
        }
    """
    project.write({"main.cc": source})
    project.cmake("add_executable(app main.cc)", languages="CXX")
    project.config(TRAIN, compiler=compiler)
    assert output_of(project.build("bolt").shipped("bolt")) == "100"


@pytest.mark.parametrize("profile", ["size", "bolt"])
def test_debug_symbols_are_found_by_build_id(project, profile):
    project.config(TRAIN)
    result = project.build(profile)
    shipped, artifact = result.shipped(profile), result[profile]["artifacts"][0]
    assert artifact["build_id"] in output_of("readelf", "-n", shipped)
    address = next(line for line in output_of("nm", artifact["debug"]).splitlines() if line.endswith(" main"))
    symbolize = ["llvm-symbolizer-19", f"--obj={shipped}", f"0x{address.split()[0]}"]
    assert "main.c:" not in output_of(*symbolize)
    assert "main.c:" in output_of(*symbolize, f"--debug-file-directory={shipped.parent}")


def test_the_user_can_ship_unstripped(project):
    project.config(strip=False)
    sections = output_of("readelf", "-SW", project.build("lto").shipped("lto"))
    assert ".symtab" in sections
    assert ".debug_info" not in sections


def test_a_static_library_ships_as_machine_code(project, compiler, tmp_path):
    project.config(compiler=compiler, targets=["core"])
    archive = project.build("lto").shipped("lto")
    (tmp_path / "user.c").write_text(MAIN)
    output_of("gcc", "-fno-use-linker-plugin", tmp_path / "user.c", archive, "-o", tmp_path / "user")
    assert output_of(tmp_path / "user") == "4\n"
    assert "lto" not in output_of("readelf", "-SW", archive.name, cwd=archive.parent)


def test_a_glob_counts_a_library_and_its_version_links_once(project):
    project.cmake(
        TARGETS.replace("STATIC", "SHARED") + "set_target_properties(core PROPERTIES VERSION 1.2 SOVERSION 1)"
    )
    project.config(artifacts=["app", "libcore.so*"])
    profile = project.build("size").built("size")
    assert [artifact["name"] for artifact in profile["artifacts"]] == ["app", "libcore.so*"]
    assert profile["artifacts"][1]["path"].endswith("/libcore.so")
    assert os.path.islink(f"{profile['build']}/libcore.so")
    assert output_of(f"{profile['build']}/app") == "4\n"


WRITERS = {
    "configure_file": "configure_file(core.c ${CMAKE_SOURCE_DIR}/made.h COPYONLY)\n" + TARGETS,
    "rename": (
        "if(EXISTS ${CMAKE_SOURCE_DIR}/old.h)\n"
        "file(RENAME ${CMAKE_CURRENT_SOURCE_DIR}/old.h ${CMAKE_SOURCE_DIR}/new.h)\nendif()\n"
    )
    + TARGETS,
    "recursive glob": "file(GLOB_RECURSE sources *.c)\nadd_executable(app ${sources})",
    "output folder": "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\n" + TARGETS,
    "generated source": TARGETS.replace("core.c", "${CMAKE_SOURCE_DIR}/made.c")
    + (
        "add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/made.c COMMAND cp core.c made.c"
        " WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})"
    ),
}


@pytest.mark.parametrize("how", WRITERS)
@pytest.mark.usefixtures("plain_cmake")
def test_a_project_that_writes_into_its_source_tree_does_not_get_to(project, how):
    project.write({"old.h": ""})
    project.cmake(WRITERS[how])
    before = project.files()
    assert output_of(project.build("lto").shipped("lto")) == "4\n"
    assert project.build("lto")["lto"]["stages"][0]["cached"]
    assert project.files() == before
    project.write({"main.c": MAIN.replace("value = 1", "value = 2")})
    assert output_of(project.build("lto").shipped("lto")) == "7\n"


def test_the_copy_of_a_source_tree_has_its_empty_folders(project):
    (project.root / "made/here").mkdir(parents=True)
    project.cmake(
        TARGETS + "add_custom_command(TARGET app POST_BUILD COMMAND touch ${CMAKE_SOURCE_DIR}/made/here/x)"
    )
    project.config(copy_source=True)
    assert output_of(project.build("release").shipped("release")) == "4\n"


def test_a_write_that_cannot_be_foreseen_is_reported_and_can_be_prevented(project):
    project.cmake(
        TARGETS + "add_custom_command(TARGET app POST_BUILD COMMAND touch ${CMAKE_SOURCE_DIR}/stamp)"
    )
    project.config(copy_source=True)
    project.build("release")
    assert not (project.root / "stamp").exists()
    project.config()
    assert (
        "stamp. If that was their doing, set copy_source = true"
        in project.build("release").json["warnings"][0]
    )
