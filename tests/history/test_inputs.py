"""History keeps objects from one commit to the next, and must notice what the build system doesn't."""

LIBRARY = """
static const char big[200000] = {1, 2, 3};
int debug_table(int i) { return big[i]; }
int api(int i) { return i + 1; }
"""
TARGETS = """
add_library(foo SHARED lib.c)
target_compile_options(foo PRIVATE -ffunction-sections -fdata-sections)
target_link_options(foo PRIVATE -Wl,--gc-sections -Wl,--version-script=${CMAKE_SOURCE_DIR}/foo.map)
"""


def growth(series):
    first, second = series.values()
    return second - first


def test_a_version_script_that_keeps_a_table(repo):
    repo.write({"lib.c": LIBRARY, "foo.map": "{ global: api; local: *; };"})
    repo.cmake(TARGETS)
    repo.config('[[budget]]\nartifact = "libfoo.so"\nmax_growth = "2%"\n', targets=["foo"])
    base = repo.commit()
    repo.history("record")
    repo.write({"foo.map": "{ global: api; debug_table; local: *; };"})
    repo.commit()
    assert not repo.history("check", "--base", base, status=1).json["passed"]
    repo.history("backfill", "HEAD", "--force")
    assert 190_000 < growth(repo.series("size/release/libfoo.so")) < 210_000


def test_files_that_an_assembler_and_a_generator_read(repo):
    repo.write({"table.c": '__asm__(".section .rodata\\ntable: .globl table\\n.incbin \\"blob\\"\\n.text");'})
    generate = "add_custom_command(OUTPUT more.c COMMAND cp ${CMAKE_SOURCE_DIR}/more.txt more.c)\n"
    search = "target_compile_options(app PRIVATE -Wa,-I${CMAKE_SOURCE_DIR})"
    repo.cmake(f"{generate}add_executable(app main.c table.c work.c more.c)\n{search}")
    for blob, more in [(1, 1), (50_000, 1), (50_000, 50_000)]:
        repo.write({"blob": "x" * blob, "more.txt": f"const char more[{more}] = {{1}};"})
        repo.commit()
    repo.history("backfill", "HEAD")
    first, second, third = repo.series().values()
    assert (45_000 < second - first < 55_000, 45_000 < third - second < 55_000) == (True, True)
