"""A profile, or a choice of tune's, may name a compiler other than the baseline's."""

from pathlib import Path

import pytest
import samples
from support import BENCHMARK, MAIN, TRAIN, output_of

OTHER = '[profile.other]\nextends = "pgo"\ncompiler = "clang-19"\n'


@pytest.mark.sweep_for(system="meson")
@pytest.mark.parametrize("system", ["make", "meson"])
def test_it_is_trained_judged_and_adopted_with_that_compiler(project, system):
    tables = TRAIN + BENCHMARK + OTHER + "[tests]\nrunner = 'none'\n"
    getattr(samples, f"as_{system}")(project, tables, compiler="gcc")
    found = project.evaluate("other")
    assert found["other"]["compiler"].startswith("Clang 19")
    assert (found["release"]["compiler"], found["other"]["outputs"][0]["outcome"]) == (None, "same")
    files = [Path(found[name]["artifacts"][0]["debug"]) for name in ("release", "other")]
    marks = [b"clang version" in each.read_bytes() for each in files]
    assert marks == [False, True]
    adoption = project.run("adopt", "--profile", "other", "--force", "--json", "-").json
    assert adoption["commands"][0].startswith("env CC=clang-19 CXX=clang++-19 ")
    assert adoption["verification"]["artifacts"][0]["same_code"]


def test_one_that_is_missing_overridden_or_for_another_platform_gives_no_build(project):
    tables = '[profile.a]\ncompiler = "clang-19"\n[profile.b]\ncompiler = "clang-7"\n'
    tables += '[profile.c]\ncompiler = "aarch64-linux-gnu-gcc"\n'
    project.write({"tools.cmake": 'set(CMAKE_C_COMPILER gcc CACHE FILEPATH "" FORCE)\n'})
    project.config(tables, compiler=None, configure=[f"-DCMAKE_TOOLCHAIN_FILE={project.root}/tools.cmake"])
    found = project.build("a,b,c", status=3)
    assert "the project compiles with GCC" in found["a"]["reason"]
    assert "apt install clang-7" in found["b"]["reason"]
    assert "builds for aarch64" in found["c"]["reason"]
    project.config('[tune.choice.typo]\ncompiler = "clnag"\n')
    assert "'clnag' was not found" in project.run("tune", "--goal", "size", status=3).stderr


@pytest.mark.sweep
def test_tune_takes_it_where_it_pays_and_then_tries_its_knobs(project):
    table = (
        "#ifdef __clang__\nvolatile char table[1] = {1};\n#else\nvolatile char table[30000] = {1};\n#endif\n"
    )
    project.write({"main.c": table + MAIN.replace("value = 1", "value = table[0]")})
    project.config('[tune.choice.clang]\ncompiler = "clang-19"\n', compiler="gcc")
    found = project.run("tune", "--goal", "size", "--builds", 3, "--write", "--json", "-").json
    worth = {each["knob"]: each["bytes"] for each in found["recipe"]}
    assert worth["choice.clang"] < -25000
    assert 'compiler = "clang-19"' in found["profile"]
    assert project.build("tuned")["tuned"]["identity"] == found["winner"]["identity"]
    assert output_of(found["winner"]["artifacts"][0]["path"]) == "4\n"
    assert project.run("adopt", "--profile", "tuned", "--json", "-").json["outcome"] == "written"
