from pathlib import Path

import pytest
import samples
from support import MAIN, Project, output_of


def recorded(profile, name):
    """The flags that the compiler itself wrote into a linked file."""
    folder = Path(profile["build"])
    linked = folder.with_name("linked") / name
    return output_of("readelf", "-p", ".GCC.command.line", linked if linked.exists() else folder / name)


@pytest.mark.sweep_for(compiler="clang-19")
def test_a_makefile_that_ignores_cflags_gets_every_profile(project, compiler):
    samples.as_make(project, compiler=compiler)
    before = project.files()
    result = project.evaluate("lto,size,pgo,bolt")
    assert project.files() == before
    assert result.json["tools"]["compiler"].startswith("Clang" if "clang" in compiler else "GCC")
    for name in ("lto", "size", "pgo", "bolt"):
        profile = result.built(name)
        assert (profile["tests"]["passed"], profile["tests"]["total"]) == (1, 1)
        assert [each["outcome"] for each in profile["outputs"]] == ["same"]
        assert not profile["shortfalls"]
    assert "-std=gnu99" in recorded(result["size"], "app")
    assert result["size"]["size_ratio"] < 0.5
    assert result["pgo"]["training"]["reached"] >= 3


def test_only_the_scope_gets_the_flags_and_the_rest_still_links(project):
    samples.as_make(project, targets=["all"], scope=["app"], artifacts=["app"])
    project.write({"tool.c": samples.CHECK + "#ifdef __OPTIMIZE_SIZE__\n#error in scope\n#endif\n"})
    profile = project.build("size").built("size")
    assert "2 of 2 compile commands" in profile["proof"][0]
    output_of(Path(profile["build"]) / "tool")


@pytest.mark.needs_compiler
def test_the_users_own_objects_are_not_taken_for_built(tmp_path):
    project = Project(tmp_path / "a 'b' é")
    samples.as_make(project, targets=None, artifacts=["app"])
    output_of("make", cwd=project.root)
    before = project.files()
    result = project.build("release,size")
    assert result.shipped("size").stat().st_size < result.shipped("release").stat().st_size / 2
    assert project.files() == before


def test_a_second_run_is_cached_until_the_makefile_changes(project):
    samples.as_make(project)
    assert not project.build("release,lto")["release"]["stages"][0]["cached"]
    again = project.build("release,lto")
    assert [again[name]["stages"][0]["cached"] for name in ("release", "lto")] == [True, True]
    project.write({"Makefile": samples.MAKEFILE.replace("-O2", "-O1")})
    assert "-O1" in recorded(project.build("lto").built("lto"), "app")


def test_files_that_a_profiles_options_add_get_its_flags(project):
    samples.as_make(project, '[profile.more]\nextends = "size"\nconfigure = ["MORE=more.o"]\n')
    makefile = samples.MAKEFILE.replace("main.o", "main.o $(MORE)")
    project.write({"Makefile": makefile, "more.c": "int more(void) { return 1; }\n"})
    profile = project.build("more").built("more")
    assert "3 of 3 compile commands" in profile["proof"][0]


def test_a_compiler_named_by_its_path_is_explained_and_can_be_overridden(project):
    samples.as_make(project, compiler=None)
    project.write({"Makefile": samples.MAKEFILE.replace("CC = gcc", "CC = /usr/bin/gcc")})
    assert "names one by its path" in project.build("lto", status=3).stderr
    project.config(compiler=None, configure=["CC=/usr/bin/gcc"])
    project.build("lto").built("lto")


def test_automakes_tests_are_told_apart_and_triaged(project):
    samples.as_autotools(project, '[profile.cut]\nextends = "lto"\ndefines = ["CUT"]\n', compiler="gcc")
    result = project.evaluate("cut")
    assert (result["release"]["tests"]["passed"], result["release"]["tests"]["total"]) == (2, 2)
    assert result["cut"]["decision"] == "reject"
    [finding] = result["cut"]["tests"]["findings"]
    assert (finding["name"], finding["verdict"], finding["signal"]) == ("fragile", "caused", "SIGILL")


@pytest.mark.sweep
def test_bisecting_swaps_objects_under_make(project):
    samples.as_make(project)
    core = (project.root / "core.c").read_text().replace("x * 3 + 1", "x * 3 + ONE")
    project.write({"core.c": "#ifdef CUT\n#define ONE 2\n#else\n#define ONE 1\n#endif\n" + core})
    project.config('[profile.cut]\nextends = "lto"\ndefines = ["CUT"]\n')
    found = project.run("triage", "--profile", "cut", "--bisect", "--json", "-", status=1).json
    assert found["tests"][0]["culprits"] == ["core.c"]
    assert 'exclude = ["core.c"]' in found["bisection"]["best"]["toml"]


def test_history_follows_a_make_project_that_asks_git_for_its_version(project):
    samples.as_make(project, "")
    project.write(
        {"Makefile": samples.MAKEFILE.replace("\tranlib", "\tgit describe --always --dirty\n\tranlib")}
    )
    git = ["git", "-C", project.root, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    output_of(*git, "init")
    for size in (1, 20_000):
        project.write({"main.c": MAIN + f"char grown[{size}] = {{1}};\n"})
        output_of(*git, "add", "-A")
        output_of(*git, "commit", "-m", "grow")
        index = (project.root / ".git/index").stat()
        project.run("history", "record")
        assert (project.root / ".git/index").stat().st_ino == index.st_ino
    points = project.run("history", "show", "--json", "-").json["points"]
    before, after = (each["value"] for each in points if each["metric"] == "size/release/app")
    assert 16_000 < after - before < 25_000


def test_any_command_builds_even_if_it_moves_and_strips_its_program(project):
    samples.as_command(project, samples.WORKLOADS + '[tests]\nrunner = "command"\nrun = "{build}/app 1"\n')
    result = project.evaluate("size,bolt")
    assert result["size"]["size_ratio"] < 0.5
    assert result.built("bolt")["bolt"][0]["profiled"] > 0
    assert result["bolt"]["tests"]["passed"] == 1
    assert not (project.root / "app").exists()


@pytest.mark.no_compiler
def test_a_command_project_needs_its_command(project):
    project.config(system="command")
    assert 'build = "./build.sh"' in project.build("lto", status=2).stderr


def test_a_suite_that_passes_for_want_of_dejagnu_counts_for_nothing(project):
    samples.as_autotools(project, "", compiler="gcc")
    makefile = (project.root / "Makefile.am").read_text().partition("check_PROGRAMS")[0]
    project.write({"Makefile.am": f"{makefile}AUTOMAKE_OPTIONS = dejagnu\nRUNTEST = no-such-runtest\n"})
    result = project.evaluate("release")
    assert result["release"]["tests"] is None
    assert "apt install dejagnu" in result.json["warnings"][0]


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ("no-makeinfo manual.texi", "no-makeinfo: No such file"),
        ("cd . && no-makeinfo", "no-makeinfo: not found"),
        ("-cd . && no-git\n\t$(CC) -c absent.c", "absent.c"),
    ],
)
def test_a_missing_program_is_named_unless_there_is_an_error(project, recipe, said):
    samples.as_make(project, "")
    project.write({"Makefile": f"app:\n\t{recipe}\n"})
    assert said in project.build("release", status=3).stderr
