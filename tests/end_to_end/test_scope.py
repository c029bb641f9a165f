import pytest
from support import TARGETS, TRAIN, compile_commands, output_of

GRAPH = """
foreach(name aliased private guarded cycle_a cycle_b unlinked ordered)
  add_library(${name} STATIC ${name}.c)
endforeach()
add_library(objects OBJECT objects.c)
add_library(shared SHARED shared.c)
add_library(behind_shared STATIC behind_shared.c)
set_target_properties(behind_shared PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(shared PRIVATE behind_shared)
add_library(ns::aliased ALIAS aliased)
add_library(bundle INTERFACE)
target_link_libraries(bundle INTERFACE ns::aliased $<BUILD_INTERFACE:guarded> $<$<CONFIG:Debug>:unlinked>)
target_link_libraries(aliased PRIVATE private)
target_link_libraries(cycle_a PUBLIC cycle_b)
target_link_libraries(cycle_b PUBLIC cycle_a)
add_library(core STATIC core.c $<TARGET_OBJECTS:objects>)
add_subdirectory(tools)
target_link_libraries(app PRIVATE core bundle cycle_a shared)
add_dependencies(app ordered)
add_executable(compiler compiler.c)
target_link_libraries(compiler core unlinked)
cmake_language(DEFER CALL target_compile_options core PRIVATE -O2)
"""
INSIDE = ["aliased", "private", "guarded", "cycle_a", "cycle_b", "objects", "shared", "behind_shared"]
OUTSIDE = ["unlinked", "ordered"]


@pytest.fixture
def graph(project):
    project.write({f"{name}.c": f"int {name}_id(void) {{ return 1; }}\n" for name in INSIDE + OUTSIDE})
    project.write({"compiler.c": "unsigned step(unsigned);\nint main(void) { return step(1) != 4; }\n"})
    project.write({"tools/CMakeLists.txt": "add_executable(app ../main.c)\n"})
    project.cmake(GRAPH)
    return project


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.sweep_for(compiler="clang-19", generator="Unix Makefiles")
@pytest.mark.sweep_for(compiler="gcc", generator="Ninja")
def test_a_profile_touches_the_scope_and_what_it_links_and_nothing_else(graph, compiler, generator):
    table = "[profile.size]\ndefines = ['MARK']\n"
    graph.config(
        table, compiler=compiler, targets=["app", "compiler"], scope=["app"], configure=[f"-G{generator}"]
    )
    result = graph.build("release,size")
    baseline, sized = (compile_commands(result.built(name)) for name in ("release", "size"))

    touched = {name for name in sized if sized[name] != baseline[name]}
    touched.remove("compiler.c")  # it links the scope, so it gets the macros and nothing else
    assert {*sized["compiler.c"].split()} - {*baseline["compiler.c"].split()} == {"-UMARK", "-DMARK"}
    assert touched == {f"{name}.c" for name in [*INSIDE, "core", "main"]}
    assert all(flag in sized[name] for name in touched for flag in ("-flto", "-Os", "-DMARK"))
    assert result["size"]["shortfalls"] == []
    assert output_of(f"{result['size']['build']}/compiler") == ""  # it links the scope's LTO objects


def test_a_program_outside_the_scope_can_train_a_library_inside(project, compiler):
    project.config(TRAIN, compiler=compiler, scope=["core"])
    profile = project.build("pgo").built("pgo")
    commands = compile_commands(profile)
    assert ("-fprofile-use" in commands["core.c"], "-fprofile-use" in commands["main.c"]) == (True, False)
    assert (profile["training"]["reached"], profile["training"]["functions"]) == (2, 3)


def test_a_library_that_only_a_profiles_options_add_is_in_its_scope(graph):
    graph.cmake(GRAPH + "if(EXTRA)\ntarget_link_libraries(app PRIVATE unlinked)\nendif()")
    graph.config("[profile.extra]\nextends = 'lto'\nconfigure = ['-DEXTRA=ON']")
    assert "-flto" in compile_commands(graph.build("extra").built("extra"))["unlinked.c"]


def test_the_users_own_top_level_include_still_runs(project):
    project.write({"mine.cmake": "add_compile_definitions(MINE)\n"})
    project.config(configure=[f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={project.root}/mine.cmake"])
    command = compile_commands(project.build("lto").built("lto"))["main.c"]
    assert "-DMINE" in command
    assert "-flto" in command


def test_a_program_that_a_workload_names_is_built_but_stays_out_of_scope(project):
    project.cmake(TARGETS.replace("STATIC", "SHARED"))
    project.config(TRAIN, targets=["core"])
    profile = project.build("pgo").built("pgo")
    assert [artifact["name"] for artifact in profile["artifacts"]] == ["libcore.so"]
    assert "-flto" not in compile_commands(profile)["main.c"]


def test_a_target_is_built_though_another_targets_file_has_its_name(project):
    project.write(
        {
            "src/CMakeLists.txt": """
                add_executable(app_exe ../main.c ../core.c)
                set_target_properties(app_exe PROPERTIES OUTPUT_NAME app)
                add_library(app SHARED ../core.c)
            """
        }
    )
    project.cmake("add_subdirectory(src)")
    project.config(targets=["app_exe", "app"])
    artifacts = project.build("release").built("release")["artifacts"]
    assert [each["name"] for each in artifacts] == ["src/app", "src/libapp.so"]
