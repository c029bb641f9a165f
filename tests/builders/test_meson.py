import pytest
import samples


@pytest.mark.sweep_for(compiler="clang-19")
def test_every_profile_is_built_tested_and_timed(project, compiler):
    samples.as_meson(project, compiler=compiler)
    before = project.files()
    result = project.evaluate("size,bolt")
    assert project.files() == before
    for name in ("release", "size", "pgo", "bolt"):
        assert (result.built(name)["tests"]["passed"], result[name]["tests"]["total"]) == (2, 2)
        assert not result[name]["shortfalls"]
    assert result["size"]["size_ratio"] < 0.5
    assert result["pgo"]["training"]["stale"] == 0


@pytest.mark.sweep
def test_a_test_that_a_profile_breaks_is_named_with_its_signal(project):
    samples.as_meson(project, '[profile.cut]\ndefines = ["CUT"]\n[tests]\nrunner = "meson"\n')
    main = (project.root / "main.c").read_text()
    project.write(
        {"main.c": main.replace("  if (count > 5)", "#ifdef CUT\n  abort();\n#endif\n  if (count > 5)")}
    )
    [finding] = project.evaluate("cut")["cut"]["tests"]["findings"]
    assert (finding["name"], finding["verdict"], finding["signal"]) == ("runs [twice]", "caused", "SIGABRT")


@pytest.mark.sweep
def test_the_program_that_a_workload_names_is_built_beside_a_library(project):
    samples.as_meson(project, compiler="gcc", targets=["core"])
    project.write({"meson.build": samples.MESON.replace("static_library", "shared_library")})
    assert project.run("adopt", "--profile", "pgo", "--json", "-").json["verification"]["problems"] == []


def test_a_wrong_target_or_option_is_explained(project):
    samples.as_meson(project, targets=["ap"])
    assert "Did you mean 'app'?" in project.build("lto", status=2).stderr
    project.config(configure=["-Dnonesuch=1"])
    assert "nonesuch" in project.build("lto", status=3).stderr
