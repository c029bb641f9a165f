"""What makes adopt's patch one that a maintainer would merge."""

import os
import re
import subprocess

import pytest
import samples
from adopt_support import OPTION, PAGE, adopt, configure
from support import TARGETS, TRAIN, output_of

from trimtab.systems.adoption.own_options import purpose_of
from trimtab.systems.make.variables import optimisation_variables

OWN_SWITCH = """
option(SAMPLE_ENABLE_LTO "Link-time optimisation" OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${SAMPLE_ENABLE_LTO})
"""
OWN_PROFILES = """
set(RT_OPTIMIZATION_PROFILE "" CACHE STRING "One of '' (none), 'size'.")
if(RT_OPTIMIZATION_PROFILE STREQUAL "size")
  add_compile_options(-Os -DOWN_SIZE)
elseif(RT_OPTIMIZATION_PROFILE)
  message(FATAL_ERROR "Unknown profile")
endif()
"""
BREAKS_FOR_SIZE = "int main(void) {\n#ifdef __OPTIMIZE_SIZE__\n  return 1;\n#endif\n  return 0;\n}\n"


def toml_in(reason):
    return reason[reason.index("[profile.") :]


@pytest.mark.no_compiler
def test_own_options_are_told_by_their_names():
    names = {
        "lto": ["FOO_ENABLE_LTO", "use-thinlto", "lto", "WITH_IPO", "FOO_LTO_ENABLED"],
        "pgo": ["ENABLE_PGO"],
        "size": ["IREE_SIZE_OPTIMIZED"],
        "profile": ["IREE_RUNTIME_OPTIMIZATION_PROFILE"],
        None: ["FORCE_LTO_COMPAT_BINUTILS", "FOO_DISABLE_LTO", "HAVE_LTO", "USE_ALTO", "ICC_PROFILE"],
    }
    assert {
        purpose: [*filter(lambda each: purpose_of(each) == purpose, some)] for purpose, some in names.items()
    } == names


def test_a_projects_own_switch_gets_no_rival_and_the_offers_work(project):
    project.cmake(OWN_SWITCH + TARGETS)
    project.config(compiler="gcc")
    before = project.files()
    refused = adopt(project, "size", status=2)
    assert (refused["outcome"], project.files()) == ("refused", before)
    assert "SAMPLE_ENABLE_LTO" in project.run("adopt", "--profile", "size", "--dry-run").stderr

    _, to_evaluate, to_extend, _ = refused["reasons"]
    project.config(toml_in(to_evaluate) + toml_in(to_extend), compiler="gcc")
    assert project.evaluate("own").built("own")["shortfalls"] == []
    adoption = adopt(project, "own-size")
    assert (adoption["outcome"], "-DSAMPLE_ENABLE_LTO=ON" in adoption["commands"][0]) == ("written", True)


@pytest.mark.no_compiler
@pytest.mark.parametrize(
    ("makefile", "options", "words"),
    [
        ("ifdef LTO\nendif", [], ["LTO=1"]),
        ("USE_LTO ?= no\nifeq ($(USE_LTO),yes)\nendif", [], ["USE_LTO=yes"]),
        ("LTO = 0\r\n  ifneq (0, ${LTO})\r\nendif", [], ["LTO=1"]),
        ('ifeq "$(LTO)" "thin"\nelse ifeq ($(LTO), full)\nendif', [], ["LTO=thin", "LTO=full"]),
        ("include flags.mk absent.mk", [], ["WITH_PGO=1"]),
        ("LTO ?= 1\nifeq ($(LTO),1)\nendif", ["LTO=0"], ["LTO=1"]),
        ("LTO ?= 1\nifeq ($(LTO),1)\nendif", [], []),
        ("ifdef LTO\nendif", ["LTO=1"], []),
        ("# ifdef LTO\nLTO =\nifdef NO_LTO\nendif", [], []),
    ],
)
def test_a_makefiles_own_switch_is_found(tmp_path, makefile, options, words):
    (tmp_path / "Makefile").write_text(makefile)
    (tmp_path / "flags.mk").write_text("ifneq ($(WITH_PGO),)\nendif")
    found = optimisation_variables(tmp_path, options)
    assert [word for each in found for (word,) in each.settings.values()] == words


@pytest.mark.parametrize(
    ("make_project", "file", "own", "name"),
    [
        (samples.as_make, "Makefile", "ifdef LTO\nCC += -flto\nendif\n", "LTO"),
        (
            samples.as_cargo,
            "Cargo.toml",
            '[profile.dist]\ninherits = "release"\nlto = true\n',
            "[profile.dist]",
        ),
    ],
    ids=["make", "cargo"],
)
@pytest.mark.sweep_for(file="Cargo.toml")
def test_a_makefile_or_a_manifest_gets_no_rival_either(project, make_project, file, own, name):
    make_project(project, '[tests]\nrunner = "none"\n')
    project.write({file: f"{(project.root / file).read_text()}\n{own}"})
    first, to_evaluate, *_ = adopt(project, "lto", status=2)["reasons"]
    assert first.endswith(f": {name}.")
    with (project.root / "trimtab.toml").open("a") as config:
        config.write(toml_in(to_evaluate))
    assert project.evaluate("own").built("own")["shortfalls"] == []


def test_a_profile_becomes_a_further_value_of_the_projects_own_option(project, tmp_path):
    project.cmake(OWN_PROFILES + TARGETS)
    project.config(TRAIN)
    reasons = " ".join(adopt(project, "pgo", status=2)["reasons"])
    assert "--extend RT_OPTIMIZATION_PROFILE" in reasons
    assert "-DRT_OPTIMIZATION_PROFILE=size" in reasons
    extend = ["--extend", "RT_OPTIMIZATION_PROFILE"]
    assert "has a value 'size' already" in adopt(project, "size", *extend, status=2)["reasons"][0]

    adoption = adopt(project, "pgo", *extend, "--into", "tools/cmake", "--docs", "manual")
    assert [each["path"] for each in adoption["files"]] == [
        "tools/cmake/OptimizationProfile.cmake",
        "CMakeLists.txt",
        "manual/optimization-profiles.md",
    ]
    assert "-DRT_OPTIMIZATION_PROFILE=pgo" in adoption["commands"][0]
    own = configure(project, tmp_path / "own", "-DRT_OPTIMIZATION_PROFILE=size")["main.c"]
    assert ("-DOWN_SIZE" in own, "-flto" in own) == (True, False)
    assert "SAMPLE_OPTIMIZATION_PROFILE" not in (tmp_path / "own/CMakeCache.txt").read_text()
    assert adopt(project, "pgo", "--no-verify")["outcome"] == "unchanged"  # it remembers all three
    assert (
        "earlier adoption is in tools/cmake"
        in project.run("adopt", "--profile", "pgo", "--into", ".", status=2).stderr
    )


def test_a_rejected_profile_is_left_out_and_the_pages_commands_work_as_pasted(project, tmp_path):
    project.write({"main.c": BREAKS_FOR_SIZE})
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)\n")
    assert project.evaluate("lto,size")["size"]["decision"] == "reject"
    adopt(project, "lto", "--no-verify")
    project.evaluate("lto")  # its report no longer says so
    adopt(project, "lto", "--no-verify")
    assert "not one of lto, thinlto, size-nolto" in configure(project, tmp_path / "size", OPTION + "size")

    page = (project.root / PAGE).read_text()
    assert re.findall(r"(?m)^\| (\S+) .*not tested", page) == ["thinlto", "size-nolto"]
    assert "tested only with Clang 19" in page
    subprocess.run(["sh", "-ec", re.search(r"```sh\n(.*?)```", page, re.S)[1]], cwd=project.root, check=True)
    assert "clang version 19" in output_of("readelf", "-p", ".comment", project.root / "build/app")


@pytest.mark.parametrize("oldest", ["3.16", "3.10"])  # which installs a subfolder after its parent
@pytest.mark.sweep_for(compiler="gcc", oldest="3.10")
@pytest.mark.sweep_for(compiler="clang-19", oldest="3.16")
def test_an_installed_archive_holds_machine_code_alone(project, tmp_path, compiler, oldest):
    project.write(
        {"lib/CMakeLists.txt": "add_library(core STATIC ../core.c)\ninstall(TARGETS core DESTINATION lib)"}
    )
    project.cmake("add_subdirectory(lib)\nadd_executable(app main.c)\ntarget_link_libraries(app core)\n")
    lists = project.root / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("3.16", oldest))
    project.config(compiler=compiler)
    assert adopt(project, "size")["outcome"] == "written"
    configure(project, build := tmp_path / "build", OPTION + "size", compiler=compiler)
    output_of("cmake", "--build", build)
    output_of("cmake", "--install", build, "--prefix", "/opt", env=os.environ | {"DESTDIR": str(tmp_path)})

    archive = tmp_path / "opt/lib/libcore.a"
    assert "lto" not in output_of("readelf", "-SW", archive).replace(str(tmp_path), "")
    output_of("gcc", "-fno-lto", project.root / "main.c", archive, "-o", tmp_path / "user")
    assert output_of(tmp_path / "user", "1") == "4\n"


def test_the_module_follows_folders_and_gives_macros_to_what_includes_the_headers(project, tmp_path):
    project.write(
        {
            "runtime/CMakeLists.txt": "add_library(core STATIC ../core.c api.c)\n",
            "runtime/api.h": "",
            **dict.fromkeys(["runtime/api.c", "runtime/new.c"], '#include "api.h"\n'),
            "plugin.c": '#include "runtime/api.h"\n',
            "other.c": "",
        }
    )
    project.cmake(
        """
        add_subdirectory(runtime)
        add_executable(app main.c)
        target_link_libraries(app core)
        add_library(plugin MODULE plugin.c)
        add_library(other STATIC other.c)
        """
    )
    project.config("[profile.slim]\nextends = 'lto'\ndefines = ['SLIM']\n", scope=["runtime/"])
    assert adopt(project, "slim")["outcome"] == "written"
    with (project.root / "runtime/CMakeLists.txt").open("a") as lists:
        lists.write("add_library(new STATIC new.c)\n")
    commands = configure(project, tmp_path / "build", OPTION + "slim")
    assert {name for name, each in commands.items() if "-flto" in each} == {"core.c", "api.c", "new.c"}
    assert {name for name, each in commands.items() if "-DSLIM" not in each} == {"other.c"}
