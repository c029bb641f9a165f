"""Projects with CUDA files among their C. With no GPU, the kernels are built and linked but do nothing."""

import os

import pytest
import samples
from support import MAIN, TRAIN, nvcc, output_of

KERNEL = """
__global__ void add_N(unsigned *value) { *value += N; }
extern "C" void launch_N(unsigned *value) { add_N<<<1, 1>>>(value); }
"""
CMAKE = """
set(CMAKE_CUDA_ARCHITECTURES 90)
add_library(core STATIC core.c k1.cu k2.cu)
add_executable(app main.cpp)
target_link_libraries(app core)
set_target_properties(core PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
"""
MAKEFILE = """
app: main.o core.o k1.o k2.o
\tnvcc $^ -o $@
%.o: %.cu
\tnvcc -c $< -o $@
"""
NO_TESTS = '[tests]\nrunner = "none"\n'


@pytest.fixture
def cuda_project(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{nvcc().parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LIBRARY_PATH", str(nvcc().parents[1] / "lib"))  # where its wheel has them, not lib64
    main = MAIN.replace("return rare(count);", "launch_1(0), launch_2(0), rare(count);")
    main = main.replace("int main", "void launch_1(unsigned *), launch_2(unsigned *);\nint main")
    project.write({"main.c": main, "main.cpp": 'extern "C" {\n#include "main.c"\n}\n'})
    project.write({f"k{number}.cu": KERNEL.replace("N", number) for number in "12"})
    return project


def adopted(project, profile):
    """Its verification builds the adopted project, and compares that with the evaluated one."""
    adoption = project.run("adopt", "--profile", profile, "--json", "-").json
    return adoption["outcome"], adoption["verification"]["problems"]


@pytest.mark.sweep
@pytest.mark.parametrize("profile", ["size", pytest.param("lean", marks=pytest.mark.sweep)])
def test_cmake_keeps_a_profiles_flags_out_of_the_device_link(cuda_project, profile):
    cuda_project.cmake("cmake_policy(VERSION 3.24)\n" + CMAKE, "C CXX CUDA")
    cuda_project.config(TRAIN + NO_TESTS + f'[profile.{profile}]\ndefines = ["QUIET"]\n')
    built = cuda_project.build(profile).built(profile)
    assert output_of(built["artifacts"][0]["path"], "1") == "4\n"
    assert "CUDA files keep the baseline's flags, for host code too: k1.cu, k2.cu." in built["proof"]
    assert any("macros don't reach the CUDA files" in each for each in built["warnings"])
    assert adopted(cuda_project, profile) == ("written", [])


def test_what_nvcc_hands_the_compiler_is_not_taken_for_a_source_file(cuda_project):
    samples.as_make(cuda_project, NO_TESTS, compiler="gcc")
    cuda_project.write({"Makefile": MAKEFILE})
    lto = cuda_project.build("lto").built("lto")
    assert (lto["shortfalls"], lto["warnings"]) == ([], [])
    assert "2 of 2 compile commands" in lto["proof"][0]
    assert "CUDA files keep the baseline's flags, for host code too: k1.cu, k2.cu." in lto["proof"]
    assert adopted(cuda_project, "lto") == ("written", [])
