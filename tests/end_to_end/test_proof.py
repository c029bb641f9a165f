import pytest
from support import BENCHMARK, TARGETS, TRAIN

EVERY_FILE = "set_source_files_properties(main.c core.c PROPERTIES COMPILE_OPTIONS {})"


@pytest.mark.parametrize(("profile", "flag"), [("lto", "-fno-lto"), ("size", "-O3")])
@pytest.mark.sweep_for(compiler="clang-19", profile="size")
@pytest.mark.sweep_for(compiler="gcc", profile="lto")
def test_a_project_that_overrides_a_profile_is_reported_not_measured(project, compiler, profile, flag):
    project.cmake(TARGETS + EVERY_FILE.format(flag))
    project.config(BENCHMARK, compiler=compiler)
    found = project.evaluate(profile)[profile]
    assert (found["status"], found["decision"], found["comparisons"]) == ("failed", None, [])
    assert f"with {flag} in 2 of 2 compile commands" in found["reason"]


def test_an_override_in_some_files_is_named_in_the_decision(project):
    project.cmake(TARGETS + "target_compile_options(core INTERFACE -O3)")
    project.config(BENCHMARK)
    assert (
        "overrides -Os with -O3 in 1 of 2 compile commands (main.c)"
        in project.evaluate("size").built("size")["why"]
    )


def test_a_targets_own_flag_gives_way_even_if_the_profiles_came_earlier_too(project):
    project.cmake(TARGETS + "target_compile_options(core PRIVATE -Os -O3)")
    assert project.build("size").built("size")["shortfalls"] == []


def test_a_launcher_that_overrides_flags_is_caught_in_the_binary(project, compiler):
    project.write({"launch": '#!/bin/sh\nexec "$@" -fno-lto\n'})
    project.config(compiler=compiler, configure=[f"-DCMAKE_C_COMPILER_LAUNCHER={project.root}/launch"])
    assert "record in app lacks LTO" in project.build("lto", status=1)["lto"]["reason"]


def test_a_profile_that_changes_nothing_says_so(project):
    project.config(
        BENCHMARK
        + (
            "[profile.same]\ndefines = ['UNUSED']\n[decision]\n"
            "confirm_under = '50%'\nmin_gain = '50%'\nspeed_gain = '50%'"
        )
    )
    found = project.evaluate("same").built("same")
    assert found["decision"] == "defer"
    assert "byte for byte" in found["why"]


def test_lost_hardening_is_reported(project):
    project.config("[profile.soft]\nextends = 'size'\nldflags = ['-no-pie']")
    assert (
        "app loses the baseline's hardening: position independence."
        in project.evaluate("soft")["soft"]["warnings"]
    )


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_training_run_that_writes_no_profile_fails_only_the_profiles_that_train(project, compiler):
    project.config("[[train]]\nrun = 'true'\n" + BENCHMARK, compiler=compiler)
    result = project.evaluate("pgo,lto")
    assert (result["pgo"]["status"], result["pgo"]["decision"]) == ("failed", None)
    assert "`true` wrote no profile" in result["pgo"]["reason"]
    assert result.built("lto")["comparisons"]


def test_one_silent_training_run_among_others_is_named(project):
    project.config(TRAIN + "[[train]]\nrun = 'true'\n" + TRAIN)
    assert project.build("pgo").built("pgo")["warnings"] == ["The training run `true` wrote no profile."]
