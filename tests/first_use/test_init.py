import re
import tomllib
from pathlib import Path

import pytest
import samples
from support import trimtab

from trimtab.base.config.load import load_config
from trimtab.base.model.survey import LikelyBenchmark, Survey
from trimtab.systems.products import Product, note_products
from trimtab.workflows.init.draft import draft

CMAKE = """
option(SAMPLE_BUILD_TESTS "" OFF)
option(SAMPLE_FUZZ_TESTS "" OFF)
add_library(core SHARED core.c)
set_target_properties(core PROPERTIES VERSION 1.2.3 SOVERSION 1)
add_executable(app main.c)
add_executable(dump main.c)
add_executable(app_bench main.c)
link_libraries(core)
foreach(name app dump app_bench)
  target_link_libraries(${name} core)
endforeach()
install(TARGETS app core DESTINATION bin)
if(SAMPLE_FUZZ_TESTS)
  message(FATAL_ERROR "no fuzzer here")
endif()
if(SAMPLE_BUILD_TESTS)
  enable_testing()
  add_executable(checker check.c)
  add_test(NAME steps COMMAND checker)
endif()
"""


@pytest.fixture
def bare(project):
    project.write({"check.c": samples.CHECK})
    project.cmake(CMAKE)
    (project.root / "trimtab.toml").unlink()
    return project


def init(project, *arguments, **options):
    (project.root / "trimtab.toml").unlink(missing_ok=True)
    return project.run("init", "--json", "-", *arguments, **options)


def fill_in_workloads(project, argument):
    path = project.root / "trimtab.toml"
    head, mark, tail = path.read_text().partition("# [[train]]")
    tail = re.sub(r"(?m)^# (?=\[\[|\w+ = )", "", mark + tail)
    path.write_text(head + re.sub(r"\w+-INPUT", argument, tail) + "[timing]\nmax_rounds = 20\n")


def test_cmake_gives_what_is_installed_and_has_its_tests_turned_on(bare):
    before = bare.files()
    found = init(bare).json
    assert (found["system"], found["configure"]) == ("cmake", ["-DSAMPLE_BUILD_TESTS=ON"])
    assert (found["targets"], found["artifacts"]) == (["app", "core"], ["app", "libcore.so"])
    assert (found["left_out"], found["tests"]) == (["app_bench", "checker", "dump"], 1)
    assert [each["run"] for each in found["benchmarks"]] == [["{build}/app_bench"]]
    assert bare.files().keys() - before.keys() == {bare.root / "trimtab.toml"}

    fill_in_workloads(bare, "20000")
    pgo = bare.evaluate("pgo").built("pgo")
    assert (pgo["tests"]["passed"], pgo["comparisons"][0]["name"]) == (1, "app_bench")


def test_with_no_config_evaluate_weighs_and_tests_and_says_what_to_add(bare):
    before = bare.files()
    result = bare.run("evaluate", "--json", "-")
    assert bare.files() == before
    for name in ("lto", "size"):
        assert [each["name"] for each in result.built(name)["artifacts"]] == ["app", "libcore.so"]
        assert (result[name]["tests"]["passed"], bool(result[name]["decision"])) == (1, True)
    for name in ("pgo", "bolt"):
        assert (result[name]["status"], "[[train]]" in result[name]["reason"]) == ("skipped", True)
    assert "Run 'trimtab init'" in result.stderr
    assert result.stderr.index("  size     build, test\n") < result.stderr.index("release: build")
    assert all(stage["cached"] for stage in bare.run("evaluate", "--json", "-")["size"]["stages"])


def test_tests_that_need_something_absent_are_left_off_with_the_reason(bare):
    bare.cmake(CMAKE + "if(SAMPLE_BUILD_TESTS)\n  find_package(Nonesuch REQUIRED)\nendif()\n")
    found = init(bare).json
    assert (found["configure"], found["runner"]) == ([], None)
    assert "Nonesuch" in found["warnings"][0]


def test_the_users_own_options_stand(bare):
    assert init(bare, "--", "-DSAMPLE_BUILD_TESTS=OFF").json["configure"] == ["-DSAMPLE_BUILD_TESTS=OFF"]
    bare.write({"meson.build": samples.MESON})
    failed = init(bare, "--", "-DSAMPLE_FUZZ_TESTS=ON", status=3)
    assert "no fuzzer here" in failed.stderr
    assert "no fuzzer here" in Path(re.search("log: (.*)", failed.stderr)[1]).read_text()
    assert "--system meson" in failed.stderr
    assert not (bare.root / "trimtab.toml").exists()


@pytest.mark.no_compiler
def test_a_config_is_replaced_only_on_request(project):
    samples.as_wheel(project, "setuptools")
    before = project.files()
    assert "--force" in project.run("init", status=2).stderr
    assert 'system = "wheel"' in project.run("init", "--dry-run").stdout
    assert project.files() == before
    project.run("init", "--force")
    assert load_config(project.root).project.system == "wheel"


def test_meson_gives_its_benchmarks(project):
    samples.as_meson(project)
    script = samples.MESON.replace("link_with: core)", "link_with: core, install: true)", 1)
    head, _, tests = script.partition("test('step'")
    script = f"{head}benchmark('long', app, args: ['9', files('core.c')])\n"
    script += f"if get_option('tests').enabled()\ntest('step'{tests}endif\n"
    options = "option('tests', type: 'feature', value: 'disabled')\n"
    project.write({"meson.build": script, "meson_options.txt": options})
    found = init(project).json
    assert (found["targets"], found["configure"], found["tests"]) == (["app"], ["-Dtests=enabled"], 2)
    assert found["benchmarks"][0]["run"] == ["{build}/app", "9", "{source}/core.c"]
    assert project.build("size").built("size")["artifacts"][0]["name"] == "app"


def test_a_makefile_in_a_subfolder_is_built_once(project):
    samples.as_make(project)
    (project.root / "src").mkdir()
    for path in [*project.root.glob("*.c"), project.root / "Makefile"]:
        path.rename(project.root / "src" / path.name)
    project.write(
        {"src/Makefile": samples.MAKEFILE.replace(" tool", " mktable").replace("\ntool", "\nmktable")}
    )
    (project.root / "src/tool.c").rename(project.root / "src/mktable.c")
    found = init(project).json
    assert (found["configure"], found["runner"]) == (["-C", "src"], "make")
    assert (found["artifacts"], found["left_out"]) == (["src/app"], ["src/mktable"])
    compiled = project.root / ".trimtab/profiles/release/build/src/main.o"
    when = compiled.stat().st_mtime_ns
    result = project.evaluate("size")
    assert compiled.stat().st_mtime_ns == when
    assert result.built("size")["tests"]["passed"] == 1


def test_automake_says_what_is_installed(project):
    samples.as_autotools(project)
    script = (project.root / "Makefile.am").read_text().replace("TESTS = $(check_PROGRAMS)\n", "")
    project.write({"Makefile.am": script + "noinst_PROGRAMS = \\\n  dump\ndump_SOURCES = check.c\n"})
    found = init(project).json
    assert (found["artifacts"], found["left_out"]) == (["app"], ["dump"])
    assert found["runner"] is None, "Automake's own empty `check` is no suite"


def test_cargo_gives_its_programs_and_the_features_that_they_need(project):
    samples.as_cargo(project)
    manifest = (project.root / "Cargo.toml").read_text().partition("[[bin]]")[0]
    more = '[features]\ncli = []\n[[bin]]\nname = "app"\npath = "src/main.rs"\nrequired-features = ["cli"]\n'
    project.write({"Cargo.toml": manifest + more, "examples/bench_steps.rs": samples.RUST_MAIN})
    found = init(project).json
    assert (found["artifacts"], found["configure"]) == (["release/app"], ["--features=cli"])
    assert found["benchmarks"][0]["run"] == ["{build}/release/examples/bench_steps"]
    assert project.build("release").built("release")["artifacts"][0]["name"] == "release/app"

    project.write({"Cargo.toml": manifest})
    for name in ("src/main.rs", "examples/bench_steps.rs"):
        (project.root / name).unlink()
    assert "only Rust libraries" in init(project, status=2).stderr


@pytest.mark.no_compiler
def test_a_package_is_a_wheel_though_cmake_builds_it(project):
    samples.as_wheel(project, "scikit-build-core")
    text = (project.root / "pyproject.toml").read_text()
    extras = '[project.optional-dependencies]\ntest = ["hypothesis>=6", "Sample[more]"]\n'
    project.write({"pyproject.toml": text + extras, "benchmarks/loop.py": ""})
    found = init(project).json
    assert (found["system"], found["project"], found["runner"]) == ("wheel", "sample", "pytest")
    assert found["benchmarks"][0]["run"] == ["python", "benchmarks/loop.py"]
    assert load_config(project.root).wheel.requires == ("hypothesis>=6",)


@pytest.mark.no_compiler
def test_an_sdist_is_a_wheel_though_it_has_a_cmake_build_too(project):
    samples.as_wheel(project, "setuptools")
    project.write({"CMakeLists.txt": "message(FATAL_ERROR unused)", "PKG-INFO": "Name: sample\n"})
    assert init(project).json["system"] == "wheel"


@pytest.mark.parametrize("command", ["init", "evaluate"])
@pytest.mark.no_compiler
def test_a_folder_with_no_project_is_explained_and_left_alone(project, command):
    assert "the project that you mean: project." in trimtab(command, cwd=project.root.parent, status=2).stderr
    assert not (project.root.parent / ".trimtab").exists()


@pytest.mark.parametrize(
    ("files", "shipped"),
    [
        (
            ["checksum", "latest", "perfect", "tests/run", "selftest", "unit_tests"],
            ["checksum", "latest", "perfect"],
        ),
        (["src/luajit", "src/host/minilua", "src/mkinit", "examples/hello"], ["src/luajit"]),
        (["makeinfo", "docs/render"], ["makeinfo"]),
        (["examples/hello", "fuzz_main"], ["examples/hello"]),
    ],
)
def test_with_no_install_rules_names_tell_what_ships(files, shipped):
    survey = Survey(project="sample", system="make")
    note_products(survey, [Product(each, "executable", each) for each in files])
    assert survey.artifacts == shipped


def test_odd_names_stay_text_in_the_draft():
    odd = 'a "b"\\ $c\n[x]\x7f é 😀'
    survey = Survey(project=odd, system="cmake", targets=[odd] * 9, artifacts=[odd], left_out=[odd])
    survey.benchmarks = [LikelyBenchmark(odd, ("{build}/app", odd))]
    table = {"name": odd, "system": "cmake", "targets": [odd] * 9, "artifacts": [odd]}
    assert tomllib.loads(draft(survey)) == {"project": table}


def test_a_code_generator_does_not_ship_and_the_next_command_reuses_the_configure(project):
    project.write({"emit.c": '#include <stdio.h>\nint main(void) { return puts("int table;") < 0; }\n'})
    project.cmake(
        """
        foreach(tool emit embed proto)
          add_executable(${tool} emit.c)
          add_custom_command(OUTPUT ${tool}.out.c COMMAND ${tool} > ${tool}.out.c)
        endforeach()
        add_custom_target(embedded DEPENDS embed.out.c)
        add_library(core STATIC core.c emit.out.c)
        add_dependencies(core embedded)
        add_executable(app main.c)
        target_link_libraries(app core)
        add_executable(proto_test emit.c proto.out.c)
        add_dependencies(proto_test app)
        install(TARGETS app emit embed proto)
        """
    )
    (project.root / "trimtab.toml").unlink()
    assert project.run("init", "--json", "-").json["targets"] == ["app", "proto"]
    assert "release: configure  (cached)" in project.build("release").stderr
