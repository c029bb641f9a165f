import os
from pathlib import Path

import pytest
import samples
from support import output_of

from trimtab.base.config.load import load_config
from trimtab.base.model.progress import Progress
from trimtab.build.build import build_profile
from trimtab.build.layouts import Layouts
from trimtab.build.project import open_project


@pytest.mark.sweep
def test_every_profile_is_built_tested_and_timed(project):
    samples.as_cargo(project, samples.WORKLOADS + '[profile.cut]\ndefines = ["cut"]\n')
    samples.optimise_lightly(project)
    before = project.files()
    result = project.evaluate("size,bolt,cut")
    assert project.files() == before  # not even a Cargo.lock
    assert result.json["tools"]["compiler"].startswith("rustc")
    for name in ("release", "size", "pgo", "bolt"):
        assert (result.built(name)["tests"]["passed"], result[name]["tests"]["total"]) == (2, 3)
        assert not result[name]["shortfalls"]
    assert result["size"]["size_ratio"] < 0.95
    assert result["pgo"]["training"]["reached"] >= 2
    assert result["bolt"]["bolt"][0]["profiled"] > 0
    assert result["cut"]["tests"]["broken"] == ["app::is_whole"]


def test_a_crash_among_other_tests_is_traced_to_its_own(project):
    samples.as_cargo(project, '[profile.cut]\ndefines = ["cut"]\n')
    crash = "assert!(!cfg!(cut));", "if cfg!(cut) { std::process::abort() }"
    project.write({"src/lib.rs": samples.RUST_LIBRARY.replace(*crash)})
    found = project.run("triage", "--profile", "cut", "--bisect", "--json", "-", status=1).json
    assert [(each["name"], each["signal"]) for each in found["tests"]] == [("app::is_whole", "SIGABRT")]
    assert found["passed"] == 1


def test_the_users_rustflags_stay_and_a_program_can_be_linked_again(project, monkeypatch):
    samples.as_cargo(project)
    project.write({".cargo/config.toml": '[build]\nrustflags = ["--cfg", "mine"]\n'})
    project.write({"src/main.rs": '#[cfg(mine)]\nfn main() { println!("mine") }\n'})
    output_of("cargo", "generate-lockfile", "--offline", cwd=project.root)
    config = load_config(project.root)
    with open_project(config, None, Progress()) as opened:
        built = build_profile(opened, config.profiles["size-nolto"])
        [other] = Layouts(opened, built).files({Path(): "app"}, 1).values()
        assert output_of(other) == "mine\n"
        assert other.read_bytes() != Path(built.result.artifacts[0].path).read_bytes()


def test_a_profdata_of_another_llvm_is_not_used(project, tmp_path):
    samples.as_cargo(project)
    rustc = output_of("rustc", "--print", "sysroot").strip() + "/bin/rustc"
    lies = f'#!/bin/sh\ncase "$1 $2" in\n-vV*) {rustc} -vV | sed "s/^LLVM version.*/LLVM version: 99.0/";;\n'
    lies += f'"--print target-libdir") echo {tmp_path}/lib;;\n*) exec {rustc} "$@";;\nesac\n'
    project.write({"tools/rustc": lies})
    env = os.environ | {"RUSTC": str(project.root / "tools/rustc")}
    reason = project.build("pgo", status=3, env=env)["pgo"]["reason"]
    assert "LLVM 99's llvm-profdata" in reason
    assert "rustup component add llvm-tools" in reason


def test_an_example_serves_as_a_workload_and_a_broken_test_file_costs_only_its_own_tests(project):
    samples.as_cargo(project, samples.BENCHMARK.replace("/app", "/examples/steps"))
    tests = {f"tests/{name}.rs": "#[test]\nfn passes() {}\n" for name in "abcxyz"}
    broken = "fn f(e: &std::error::Error) {}\n"
    project.write({"examples/steps.rs": samples.RUST_MAIN, "tests/m.rs": broken, **tests})
    release = project.evaluate("release")["release"]
    assert release["tests"]["passed"] == 8
    assert "built: error[E0782]" in release["warnings"][0]
