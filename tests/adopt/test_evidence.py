"""adopt takes a verdict only for the build that was judged, and writes only what builds that again."""

import json

import pytest
import samples
from support import BENCHMARK, MAIN, TARGETS, TRAIN, output_of

# Only the adopted project has that folder, so these lines make its build differ from trimtab's.
ONCE_ADOPTED = "if(EXISTS ${{CMAKE_SOURCE_DIR}}/cmake)\n{}\nendif()\n"


def adopt(project, profile, *more, status=0):
    return project.run("adopt", "--profile", profile, "--json", "-", *more, status=status).json


def test_a_verdict_serves_only_the_build_that_it_judged(project):
    def evaluates_again(tables, **keys):
        report = project.root / ".trimtab/report/report.json"
        before = json.loads(report.read_text())["cost"]
        project.config(tables, **keys)
        adopt(project, "lto", "--dry-run")
        return json.loads(report.read_text())["cost"] != before

    project.evaluate("lto")
    linked = '[profile.lto]\nldflags = ["-Wl,-z,now"]\n'
    assert not evaluates_again("")
    assert evaluates_again(linked)
    assert evaluates_again(linked, configure=["-DOTHER=1"])
    assert evaluates_again(linked + BENCHMARK, configure=["-DOTHER=1"])
    project.write({"main.c": MAIN.replace("value = 1", "value = 2")})
    assert evaluates_again(linked + BENCHMARK, configure=["-DOTHER=1"])
    assert not evaluates_again(linked + BENCHMARK, configure=["-DOTHER=1"])


@pytest.mark.parametrize(
    ("difference", "said"),
    [
        ('message(FATAL_ERROR "no")', "fails: CMake Error"),
        ("set_target_properties(app PROPERTIES OUTPUT_NAME other)", "It makes no app."),
        ("target_compile_definitions(app PRIVATE TABLE=9000)", "bytes, not the"),
        ("target_compile_definitions(app PRIVATE START=2)", "The benchmark 'held-out' changed"),
        ("target_compile_definitions(app PRIVATE STATUS=3)", "The benchmark 'held-out' failed"),
    ],
)
def test_an_adopted_build_that_differs_is_not_written(project, difference, said):
    macros = "".join(
        f"#ifndef {k}\n#define {k} {v}\n#endif\n" for k, v in [("TABLE", 1), ("START", 1), ("STATUS", 0)]
    )
    main = MAIN.replace("value = 1", "value = START").replace("return 0", "return STATUS")
    project.write({"main.c": f"{macros}__attribute__((used)) const char table[TABLE] = {{1}};\n{main}"})
    project.cmake(TARGETS + ONCE_ADOPTED.format(difference))
    project.config(BENCHMARK)
    before = project.files()
    adoption = adopt(project, "lto", status=1)
    assert (adoption["outcome"], project.files()) == ("mismatch", before)
    assert any(said in each for each in adoption["reasons"]), adoption["reasons"]


@pytest.mark.sweep_for(system="meson")
@pytest.mark.sweep_for(system="cargo")
@pytest.mark.parametrize("system", ["cmake", "make", "meson", "cargo"])
def test_knobs_reach_the_adopted_build(project, system):
    allocator = "" if system == "meson" else ', allocator = "mimalloc"'
    tables = f'[profile.tiny]\nextends = "size-nolto"\nknobs = {{ opt = "z", relr = true{allocator} }}\n'
    project.config(tables) if system == "cmake" else getattr(samples, f"as_{system}")(project, tables)
    adoption = adopt(project, "tiny")
    [program] = (project.root / ".trimtab/profiles/tiny/adopted/ship").rglob("app")
    dynamic = output_of("readelf", "-d", program)
    assert (adoption["outcome"], "RELR" in dynamic, "libmimalloc" in dynamic) == (
        "written",
        True,
        bool(allocator),
    )


@pytest.mark.sweep
def test_meson_is_refused_an_allocator(project):
    samples.as_meson(project, '[profile.fast]\nknobs.allocator = "mimalloc"\n')
    assert "link into libraries too" in adopt(project, "fast", status=2)["reasons"][0]


@pytest.mark.sweep_for(system="make")
@pytest.mark.parametrize("system", ["cmake", "make"])
def test_bolt_is_adopted_with_its_options_and_without_pgo(project, system):
    tables = TRAIN + '[profile.laid]\nknobs = { bolt = true, bolt_functions = "hfsort" }\n'
    project.config(tables) if system == "cmake" else samples.as_make(project, tables)
    adoption = adopt(project, "laid")
    assert (adoption["outcome"], "-reorder-functions=hfsort" in adoption["diff"]) == ("written", True)
