"""A build that differs only in its link takes the objects and counts of another, where they fit."""

from pathlib import Path

import pytest
import samples
from support import LIBRARY, MAIN, TARGETS, TRAIN, output_of

PACKED = '[profile.packed]\nextends = "pgo"\nknobs = { relr = true, gc_sections = true }\n'


class Calls:
    """Notes each start of the compiler, and each training run, outside the project."""

    def __init__(self, project, tmp_path, compiler="clang-19"):
        self.log, self.compiler = tmp_path / "calls", tmp_path / "counting-cc"
        self.compiler.write_text(f'#!/bin/sh\necho "$@" >> {self.log}\nexec {compiler} "$@"\n')
        self.compiler.chmod(0o755)
        project.write({"train.sh": f'#!/bin/sh\necho trained >> {self.log}\nexec "$1" 20000\n'})
        self.training = '[[train]]\nrun = "./train.sh {build}/app"\n'

    def since_last_asked(self, *files):
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        compiles = [line for line in lines if "-c" in line.split()]
        return {name for name in files if any(name in line for line in compiles)} | {"trained"} & set(lines)


SYSTEMS = {
    "ninja": lambda project, tables, **keys: project.config(tables, **keys),
    "makefiles": lambda project, tables, **keys: project.config(
        tables, configure=["-GUnix Makefiles"], **keys
    ),
    "make": samples.as_make,
    "meson": samples.as_meson,
    "autotools": samples.as_autotools,
    "command": samples.as_command,
}


@pytest.mark.sweep_for(system="autotools")
@pytest.mark.sweep_for(system="makefiles")
@pytest.mark.sweep_for(system="meson")
@pytest.mark.sweep_for(system="command")
@pytest.mark.sweep_for(system="make", family="gcc")
@pytest.mark.parametrize(
    ("system", "family"), [*((each, "clang-19") for each in SYSTEMS), ("ninja", "gcc"), ("make", "gcc")]
)
def test_a_link_knob_compiles_and_trains_nothing(project, tmp_path, system, family):
    calls = Calls(project, tmp_path, family)
    SYSTEMS[system](project, calls.training + PACKED, compiler=str(calls.compiler))
    plain = project.build("pgo").built("pgo")
    before = Path(plain["artifacts"][0]["path"]).read_bytes()
    assert calls.since_last_asked("core.c") == {"core.c", "trained"}

    packed = project.build("packed").built("packed")
    assert calls.since_last_asked("core.c") == set()
    program = packed["artifacts"][0]["path"]
    assert (".relr.dyn" in output_of("readelf", "-SW", program), output_of(program, 1)) == (True, "4\n")
    assert packed["training"] | {"path": ""} == plain["training"] | {"path": ""}
    assert packed["build"] != plain["build"]
    assert Path(plain["build"], "app").read_bytes() == before


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_relinked_build_is_the_one_that_a_whole_build_gives(project, compiler):
    project.config(TRAIN + PACKED, compiler=compiler)
    relinked = project.build("pgo,packed").built("packed")
    whole = project.build("packed", "--fresh").built("packed")
    assert relinked["identity"] == whole["identity"]


def test_bolt_and_link_flags_take_the_objects_of_pgo_and_the_baseline(project, tmp_path):
    calls = Calls(project, tmp_path)
    own = '[profile.mine]\nextends = "pgo"\nldflags = ["-Wl,-O2"]\n[profile.gold]\nknobs.linker = "gold"\n'
    project.config(TRAIN + own, compiler=str(calls.compiler))
    project.build("release,pgo")
    calls.since_last_asked()
    result = project.build("bolt,mine,gold")
    assert calls.since_last_asked("core.c") == set()
    assert [output_of(result.shipped(name), 1) for name in ("bolt", "mine", "gold")] == ["4\n"] * 3


def test_a_profile_relinks_itself_when_its_link_knob_changes(project, tmp_path):
    calls = Calls(project, tmp_path)
    for linker in ("gold", "lld"):
        project.config(f'[profile.lto]\nknobs.linker = "{linker}"\n', compiler=str(calls.compiler))
        proof = project.build("lto").built("lto")["proof"]
        assert f"app shows the mark of {linker}." in proof
        assert calls.since_last_asked("core.c") == ({"core.c"} if linker == "gold" else set())


def test_counts_serve_only_the_code_that_they_were_made_for(project, tmp_path):
    calls = Calls(project, tmp_path)
    tables = '[profile.small]\nextends = "pgo"\nknobs.opt = "s"\n'
    project.config(calls.training + tables, compiler=str(calls.compiler))
    for name, trains in [("pgo", True), ("small", True), ("lean", False)]:
        project.build(name).built(name)
        assert ("trained" in calls.since_last_asked()) == trains


def test_training_gets_the_link_flags_that_it_cannot_do_without(project):
    project.write({"main.c": "extern char mark;\n" + MAIN.replace("count > 5", "count > 5 + USED")})
    needs = 'defines = ["USED=(long)&mark"]\nldflags = ["-Wl,--defsym=mark=main"]\n'
    project.cmake(TARGETS + "target_compile_definitions(app PRIVATE USED=0)")
    project.config(TRAIN + "[profile.pgo]\n" + needs)
    assert output_of(project.build("pgo").shipped("pgo"), 1) == "4\n"


@pytest.mark.parametrize(
    "how",
    [
        'target_compile_definitions(app PRIVATE HOME="${CMAKE_BINARY_DIR}")',
        'file(WRITE ${CMAKE_BINARY_DIR}/home.h "#define HOME \\"${CMAKE_BINARY_DIR}\\"")\n'
        "target_compile_options(app PRIVATE -include ${CMAKE_BINARY_DIR}/home.h)",
    ],
    ids=["macro", "header"],
)
def test_an_object_that_knows_its_build_folder_is_compiled_again(project, tmp_path, how):
    calls = Calls(project, tmp_path)
    project.write({"main.c": '#include <stdio.h>\nint main(void) { return printf("%s", HOME) < 0; }\n'})
    project.cmake(TARGETS + how)
    project.config('[profile.packed]\nextends = "lto"\nknobs.relr = true\n', compiler=str(calls.compiler))
    project.build("lto")
    calls.since_last_asked()
    result = project.build("packed")
    assert output_of(result.shipped("packed")) == result["packed"]["build"]
    assert calls.since_last_asked("core.c") == set()


def test_objects_of_older_code_are_not_taken(project):
    project.config('[profile.packed]\nextends = "lto"\nknobs.relr = true\n')
    project.build("lto")
    project.write({"core.c": LIBRARY.replace("x * 3 + 1", "x * 3 + 2")})
    assert output_of(project.build("packed").shipped("packed")) == "5\n"


def test_a_relinked_build_sees_a_later_edit(project, tmp_path):
    (header := tmp_path / "start.h").write_text("#define START 1\n")
    project.write({"main.c": f'#include "{header}"\n' + MAIN.replace("value = 1", "value = START")})
    project.config('[profile.packed]\nextends = "lto"\nknobs.relr = true\n')
    project.build("lto,packed")
    header.write_text("#define START 2\n")
    assert output_of(project.build("packed").shipped("packed")) == "7\n"


@pytest.mark.parametrize("system", ["ninja", "make"])
def test_a_new_scope_keeps_the_objects_that_it_does_not_touch(project, tmp_path, system):
    calls = Calls(project, tmp_path)
    library = "core" if system == "ninja" else "libcore.a"
    SYSTEMS[system](project, "", compiler=str(calls.compiler), scope=[library])
    project.build("release,lto")
    calls.since_last_asked()
    config = project.root / "trimtab.toml"
    config.write_text(config.read_text().replace(f'scope = ["{library}"]', 'scope = ["app"]'))
    result = project.build("release,lto")
    assert calls.since_last_asked("core.c") == set()
    assert "Its flags hold in 2 of 2 compile commands in scope." in result.built("lto")["proof"]


def test_cargo_compiles_only_the_crates_that_it_links(project):
    samples.as_cargo(project, "[profile.packed]\nknobs.relr = true\n")
    before = next(Path(project.build("release").built("release")["build"]).glob("release/deps/*.rlib"))
    packed = project.build("packed").built("packed")
    assert "app shows packed relocations." in packed["proof"]
    assert Path(packed["build"], "release/deps", before.name).stat().st_mtime_ns == before.stat().st_mtime_ns
