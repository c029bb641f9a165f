import os
import signal
import subprocess

import pytest
from support import BENCHMARK, MAIN, TARGETS, TRAIN, TRIMTAB, is_running, output_of, wait_for_lines


def stages(result):
    return {
        (each["name"], stage["name"]): stage["cached"]
        for each in result.json["profiles"]
        for stage in each["stages"]
    }


@pytest.mark.sweep_for(compiler="gcc")
def test_a_second_evaluation_starts_no_compiler(project, compiler, tmp_path):
    project.write({"launch": f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec "$@"\n'})
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)")
    launchers = [f"-DCMAKE_C_{step}_LAUNCHER={project.root}/launch" for step in ("COMPILER", "LINKER")]
    project.config(TRAIN + BENCHMARK, compiler=compiler, configure=launchers)
    first = project.evaluate("size,bolt")
    calls = (tmp_path / "calls").read_text()
    second = project.evaluate("size,bolt")
    assert all(stages(second).values())
    assert len(stages(second)) == 13

    project.write({"notes.md": "not code"})
    project.config(
        TRAIN + BENCHMARK + "[decision]\nsize_gain = '99%'\nmin_gain = '99%'",
        compiler=compiler,
        configure=launchers,
    )
    third = project.evaluate("size,bolt")
    assert [
        call
        for call in (tmp_path / "calls").read_text().removeprefix(calls).splitlines()
        if "layout" not in call
    ] == []
    for name in ("release", "size", "pgo", "bolt"):
        assert third[name]["artifacts"] == first[name]["artifacts"]
        assert third[name]["build_seconds"] == first[name]["build_seconds"] > 0


def test_an_edit_that_keeps_its_size_and_time_is_still_seen(project):
    project.build("lto")
    before = (project.root / "main.c").stat()
    project.write({"main.c": MAIN.replace("value = 1", "value = 2")})
    os.utime(project.root / "main.c", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert output_of(project.build("lto").shipped("lto")) == "7\n"


def test_a_header_outside_the_source_tree_is_seen(project, tmp_path):
    (tmp_path / "start.h").write_text("#define START 1\n")
    project.write({"main.c": f'#include "{tmp_path}/start.h"\n' + MAIN.replace("value = 1", "value = START")})
    project.build("lto")
    (tmp_path / "start.h").write_text("#define START 2\n")
    assert output_of(project.build("lto").shipped("lto")) == "7\n"


def test_another_compiler_behind_the_same_name_rebuilds(project, tmp_path):
    project.write({"cc": f'#!/bin/sh\nexec "$(cat {tmp_path}/which)" "$@"\n'})
    project.config(compiler="./cc")
    for compiler, flag in (("gcc", "-flto=auto"), ("clang-19", "-flto=full")):
        (tmp_path / "which").write_text(compiler)
        result = project.build("lto")
        assert flag in result.built("lto")["flags"]["compile"]
        assert not any(stages(result).values())


def test_a_changed_profile_rebuilds_alone_and_fresh_rebuilds_all(project):
    project.build("release,lto,size")
    project.config("[profile.size]\ndefines = ['A']")
    assert list(stages(project.build("release,lto,size")).values()) == [True, True, False]
    assert not any(stages(project.build("release", "--fresh")).values())


def test_a_deleted_artifact_is_made_again(project):
    project.build("lto").shipped("lto").unlink()
    assert output_of(project.build("lto").shipped("lto")) == "4\n"


def test_ctrl_c_in_a_build_leaves_no_process_and_keeps_finished_stages(project, tmp_path):
    pids, hang = tmp_path / "pids", tmp_path / "hang"
    script = f"""#!/bin/sh
case "$*" in *-flto*core.c*)
  [ -e {hang} ] && {{ trap '' TERM; echo $$ >> {pids}; sleep 600 & echo $! >> {pids}; wait; }};;
esac
exec "$@"
"""
    project.write({"launch": script})
    project.config(configure=[f"-DCMAKE_C_COMPILER_LAUNCHER={project.root}/launch"])
    hang.touch()
    with subprocess.Popen(
        [*TRIMTAB, "evaluate", "--profiles", "lto"], cwd=project.root, stderr=subprocess.PIPE, text=True
    ) as run:
        started = wait_for_lines(pids, 2)
        run.send_signal(signal.SIGINT)
        said = run.communicate()[1]
    assert run.returncode == 130
    assert "Finished stages are kept" in said
    assert "Traceback" not in said
    assert not any(is_running(int(pid)) for pid in started)

    hang.unlink()
    assert stages(project.evaluate("lto")) == {("release", "build"): True, ("lto", "build"): False}


def test_a_mistyped_target_costs_no_finished_stage(project):
    project.build("release,lto")
    project.config(targets=["ap"])
    project.build("lto", status=2)
    project.config()
    assert all(stages(project.build("release,lto")).values())
