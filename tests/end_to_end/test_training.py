import os
import shutil
import zipfile
from pathlib import Path

import pytest
from support import BENCHMARK, LIBRARY, TARGETS, TRAIN, Project, output_of

from trimtab.base.errors import BuildError
from trimtab.toolchain.strip import Stripper

FAMILY = r"""
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void in_thread(void), in_fork(void), in_exec(void), in_orphan(void), never(void);
static void *work(void *unused) { for (int i = 0; i < 500000; i++) in_thread(); return unused; }
int main(int count, char **words) {
  if (count > 5) never();
  if (count == 3) return in_exec(), 0;
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  if (!fork()) in_fork(), _exit(0);
  if (!fork()) execl(words[0], words[0], "a", "b", (char *)0), abort();
  while (wait(0) > 0) {}
  if (!fork()) usleep(300000), in_orphan(), exit(0);
  return 0;
}
"""
PARTS = "volatile int sink;\n" + "".join(
    f"void {name}(void) {{ sink = __LINE__; }}\n"
    for name in ("in_thread", "in_fork", "in_exec", "in_orphan", "never")
)
COMPUTED_GOTO = r"""
__attribute__((noinline)) unsigned interpret(const unsigned char *code, unsigned x) {
  static void *const table[] = {&&triple, &&bump, &&end};
  goto *table[*code++];
triple: x *= 3; goto *table[*code++];
bump: x += 1; goto *table[*code++];
end: return x;
}
unsigned char program[] = {0, 1, 2};
unsigned step(unsigned x) { volatile int start = 0; return interpret(program + start, x); }
unsigned rare(unsigned x) { return x; }
"""


def test_threads_children_and_shared_libraries_are_all_counted(project, compiler, tmp_path):
    project.write({"main.c": FAMILY, "core.c": PARTS})
    project.cmake(TARGETS.replace("STATIC", "SHARED") + "target_link_libraries(app pthread)")
    project.config(TRAIN, compiler=compiler)
    training = project.build("pgo").built("pgo")["training"]
    assert (training["reached"], training["functions"]) == (6, 7)

    zipfile.ZipFile(training["path"]).extractall(tmp_path)
    if compiler == "gcc":
        counts = output_of("gcov-dump", "-l", next(tmp_path.glob("counts/**/*core.c.gcda")))
        assert "0: 2000000 " in counts
    else:
        counts = output_of(
            "llvm-profdata-19",
            "show",
            "--function=in_thread",
            "--counts",
            tmp_path / "counts/merged.profdata",
        )
        assert "[2000000]" in counts


def test_saved_training_builds_the_same_program_with_no_training_and_shows_its_age(project, compiler):
    project.config(TRAIN, compiler=compiler)
    trained = project.build("pgo", "--save-training", "saved.zip").shipped("pgo")
    text = output_of("objdump", "-dj.text", trained.name, cwd=trained.parent)

    project.config("[profile.pgo]\ntraining = 'saved.zip'", compiler=compiler)
    result = project.build("pgo", "--workdir", ".trimtab/other")
    assert [stage["name"] for stage in result.built("pgo")["stages"]] == ["build"]
    assert result["pgo"]["training"]["stale"] == 0
    assert output_of("objdump", "-dj.text", "app", cwd=result.shipped("pgo").parent) == text

    project.write(
        {"core.c": LIBRARY.replace("{ return x & 1024", '{ if (x == 77) puts("!"); return x & 1024')}
    )
    aged = project.build("pgo").built("pgo")
    assert (aged["training"]["stale"], aged["training"]["stale_names"]) == (1, ["core.c:step"])
    assert "25.0% stale" in aged["shortfalls"][0]


def test_clangs_saved_training_serves_another_checkout_and_bolt_too(project, tmp_path):
    project.config(TRAIN)
    project.build("bolt", "--save-training", tmp_path / "saved.zip")
    other = Project(tmp_path / "elsewhere/project")
    found = other.build("bolt", "--use-training", tmp_path / "saved.zip").built("bolt")
    assert (found["training"]["stale"], found["bolt"][0]["sampling"], found["bolt"][0]["stale"]) == (
        0,
        "saved",
        0,
    )

    assert (
        "another optimisation level"
        in other.build("lean", "--use-training", tmp_path / "saved.zip", status=1)["lean"]["reason"]
    )
    other.config(compiler="gcc")
    assert (
        "trained with clang 19"
        in other.build("pgo", "--use-training", tmp_path / "saved.zip", status=1)["pgo"]["reason"]
    )


def test_files_that_are_compiled_twice_and_trained_once_are_not_stale(project):
    project.cmake("add_executable(app main.c core.c)\nadd_executable(twin main.c core.c)")
    project.config(TRAIN, compiler="gcc", targets=["app", "twin"])
    assert project.build("pgo").built("pgo")["training"]["stale"] == 0


def test_training_that_fits_nothing_fails_the_profile(project, compiler):
    project.config(TRAIN, compiler=compiler)
    project.build("pgo", "--save-training", "saved.zip")
    functions = "".join(f"int f{n}(int x) {{ return x > {n} ? x : 1; }}\n" for n in range(5))
    project.write({"new.c": functions + "int main(int n, char **w) { return f1(n) > 9; }"})
    project.cmake("add_executable(app new.c)")
    assert (
        "fits none of this code"
        in project.build("pgo", "--use-training", "saved.zip", status=1)["pgo"]["reason"]
    )


def test_new_training_input_retrains_and_a_compiler_cache_serves_nothing_old(project, tmp_path):
    assert shutil.which("ccache")
    project.write({"rounds.txt": "20000"})
    run = """[[train]]\nrun = ["sh", "-c", "xargs $0 < rounds.txt", "{build}/app"]\n"""
    project.config(run, configure=["-DCMAKE_C_COMPILER_LAUNCHER=ccache"])
    env = {**os.environ, "CCACHE_DIR": str(tmp_path / "ccache")}
    first = project.build("pgo", env=env).built("pgo")
    project.write({"rounds.txt": "0"})
    second = project.build("pgo", env=env).built("pgo")

    assert {stage["name"]: stage["cached"] for stage in second["stages"]} == {
        "instrument": True,
        "train": False,
        "build": False,
    }
    assert (first["training"]["reached"], second["training"]["reached"]) == (3, 1)
    assert first["flags"]["compile"] != second["flags"]["compile"]
    assert not list((tmp_path / "ccache").rglob("*R"))  # ccache's stored results


def test_training_on_the_benchmark_draws_a_warning(project):
    project.write({"a.txt": "same", "b.txt": "same"})
    benchmarks = "[[benchmark]]\nname = 'copy'\nrun = '{build}/app 5 b.txt'\n" + BENCHMARK
    project.config("[[train]]\nrun = ['{build}/app', '5', './a.txt']\n" + benchmarks)
    warnings = [text for text in project.evaluate("pgo").json["warnings"] if "also a training run" in text]
    assert len(warnings) == 1
    assert "'copy'" in warnings[0]


def test_with_no_training_run_pgo_is_skipped_with_the_remedy(project):
    result = project.evaluate("bolt")
    assert [profile["status"] for profile in result.json["profiles"]] == ["built", "skipped", "skipped"]
    assert "[[train]]" in result["bolt"]["reason"]
    project.build("pgo", status=2)


@pytest.mark.sweep_for(compiler="clang-19")
def test_bolt_skips_a_computed_goto_by_name_and_keeps_the_program_position_independent(project, compiler):
    project.write({"core.c": COMPUTED_GOTO})
    project.config(TRAIN, compiler=compiler)
    result = project.build("release,bolt")
    assert [name.split("/")[0].split(".")[0] for name in result.built("bolt")["bolt"][0]["skipped"]] == [
        "interpret"
    ]
    assert "interpret" in result["bolt"]["warnings"][0]
    assert output_of(result.shipped("bolt"), 99) == output_of(result.shipped("release"), 99)
    assert "DYN (" in output_of("readelf", "-h", result.shipped("bolt"))


@pytest.mark.sweep_for(compiler="gcc")
def test_bolt_rewrites_a_shared_library_of_a_project_that_strips(project, compiler):
    project.cmake("add_link_options(-s)\n" + TARGETS.replace("STATIC", "SHARED"))
    project.config(TRAIN, compiler=compiler, artifacts=["app", "libcore.so"])
    found = project.build("bolt").built("bolt")
    assert [file["name"] for file in found["bolt"]] == ["app", "libcore.so"]
    assert ".bolt.org.text" in output_of("readelf", "-SW", f"{found['build']}/libcore.so")
    assert output_of(f"{found['build']}/app") == "4\n"


def test_gnu_strips_silent_damage_to_a_bolted_file_is_caught(project, tmp_path):
    project.config(TRAIN)
    unstripped = Path(project.build("bolt").built("bolt")["artifacts"][0]["debug"])
    with pytest.raises(BuildError, match="Stripping corrupted"):
        Stripper(Path("strip"), Path("objcopy")).ship(
            unstripped, tmp_path / "app", tmp_path / "log", strip=True
        )


def test_staleness_that_the_project_silences_is_unknown_not_zero(project):
    project.cmake("add_compile_options(-w)\n" + TARGETS)
    project.config(TRAIN)
    project.build("pgo", "--save-training", "saved.zip")
    found = project.build("pgo", "--use-training", "saved.zip").built("pgo")
    assert found["training"]["stale"] is None
    assert "-w hides" in found["warnings"][0]


@pytest.mark.sweep_for(compiler="clang-19")
def test_code_that_changes_between_training_and_the_final_build_is_named(project, compiler):
    project.write(
        {"edited.c": LIBRARY.replace("{ return x & 1024", '{ if (x == 7) puts("!"); return x & 1024')}
    )
    project.config(TRAIN + "[[train]]\nrun = 'cp edited.c core.c'", compiler=compiler)
    assert "core.c:step" in project.build("pgo").built("pgo")["warnings"][-1]


def test_bolt_trains_on_a_program_that_leaves_as_a_shell_does(project):
    main = (project.root / "main.c").read_text().replace("  return 0;", "  fflush(stdout);\n  _exit(0);")
    project.write({"main.c": "#include <unistd.h>\n" + main})
    project.config(TRAIN, compiler="gcc")
    assert project.build("bolt").built("bolt")["bolt"][0]["profiled"] > 0
