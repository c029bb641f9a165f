import re
from contextlib import closing

import pytest
from samples import as_command, as_meson
from support import TRAIN, output_of

from trimtab.base.config.load import load_config
from trimtab.base.model.progress import Progress
from trimtab.build.build import build_or_raise
from trimtab.build.layouts import Layouts
from trimtab.build.project import open_project
from trimtab.toolchain.elf import function_extents


def addresses(project, profile, count=8):
    """Of `step` and `mix` in each layout but the one that ships."""
    config = load_config(project.root)
    with open_project(config, None, Progress()) as opened:
        built = build_or_raise(opened, config.profiles[profile])
        place, found = built.build.path / "app", []
        with closing(Layouts(opened, built)) as layouts:
            for number in range(1, count + 1):
                program = layouts.files({place: built.shipped_targets[0]}, number)[place]
                assert output_of(program) == "4\n"
                functions = {
                    re.sub(r"\..*", "", k): v[0]
                    for k, v in function_extents(program).items()
                    if "cold" not in k
                }
                found.append((functions["step"], functions["mix"]))
        return found, built.build.log("layouts").read_text()


@pytest.mark.parametrize("profile", ["release", "size", "pgo"])
@pytest.mark.sweep_for(compiler="clang-19", profile="release")
@pytest.mark.sweep_for(compiler="clang-19", profile="size")
@pytest.mark.sweep_for(compiler="gcc", profile="pgo")
def test_hot_code_moves_within_cache_lines_and_keeps_its_order(project, compiler, profile):
    project.config(TRAIN, compiler=compiler)
    found, log = addresses(project, profile)
    assert len({step for step, _ in found}) >= 6
    assert len({step % 64 // 16 for step, _ in found}) >= 3
    assert len({step < mix for step, mix in found}) == 1
    assert log.count("-save-temps") + log.count("obj-path") == (profile != "release")


def test_lto_generates_its_code_again_only_for_another_build(project):
    project.config(compiler="clang-19")
    logs = [addresses(project, "lto", 1)[1] for _ in range(2)]
    project.write({"core.c": (project.root / "core.c").read_text() + "__attribute__((used)) int more = 1;\n"})
    logs.append(addresses(project, "lto", 1)[1])
    assert [each.count("obj-path") for each in logs] == [1, 0, 1]


def test_bolt_pads_its_own_layout_with_no_new_training(project):
    project.config(TRAIN)
    found, log = addresses(project, "bolt", 5)
    assert len(set(found)) > 1
    assert "-instrument" not in log


@pytest.mark.parametrize(
    "build",
    [
        lambda project: as_command(project, TRAIN, compiler="gcc"),  # it compiles as it links
        pytest.param(lambda project: as_meson(project, TRAIN, compiler="gcc"), marks=pytest.mark.sweep),
        pytest.param(
            lambda project: project.config(TRAIN, configure=["-GUnix Makefiles"]), marks=pytest.mark.sweep
        ),
    ],
)
def test_other_builds_have_layouts_too(project, build):
    build(project)
    found, log = addresses(project, "pgo", 3)
    assert len(set(found)) > 1
    assert "profile count data file not found" not in log
