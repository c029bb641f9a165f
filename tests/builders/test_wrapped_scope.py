"""What a profile reaches where trimtab watches the compiler."""

import pytest
import samples
from support import output_of

from trimtab.systems.meson.builder import build_type_options

# The macro changes a type, so that a file without it disagrees with the library.
FILES = {
    "inc/lib/core.h": "struct box {\n#ifndef SLIM\nlong extra;\n#endif\nint value; };\nint size(void);\n",
    "src/core.c": "#include <lib/core.h>\nint size(void) { return sizeof(struct box); }\n",
    "src/main.c": "#include <lib/core.h>\nint main(void) { return size() != sizeof(struct box); }\n",
    "more/check.c": "#include <lib/core.h>\nint main(void) { return size() != sizeof(struct box); }\n",
    "more/plugin.c": "#include <stdio.h>\n#include <lib/core.h>\n"
    'int main(void) { printf("%zu", sizeof(struct box)); }\n',
    "more/other.c": "#ifdef SLIM\n#error unrelated\n#endif\nint main(void) { return 0; }\n",
}
MAKEFILE = """\
CC = gcc -O2 -Werror
all: app plugin other
core.o: src/core.c
\t$(CC) -Iinc -c $<
app: src/main.c core.o
\t$(CC) -Iinc -o $@ $^
plugin other:
\tcd more && $(CC) -I../inc -o ../$@ $@.c
check: core.o
\t$(CC) -Iinc -o checker more/check.c core.o
\t./checker
"""
MESON = """\
project('sample', 'c')
inc = include_directories('inc')
core = static_library('core', 'src/core.c', include_directories: inc)
executable('app', 'src/main.c', link_with: core, include_directories: inc)
executable('plugin', 'more/plugin.c', include_directories: inc)
executable('other', 'more/other.c')
test('agrees', executable('checker', 'more/check.c', link_with: core, include_directories: inc,
  build_by_default: false))
"""
SLIM = '[profile.slim]\ndefines = ["SLIM"]\n'


def sample(project, system, **keys):
    getattr(samples, f"as_{system}")(project, SLIM, compiler="gcc", **{"targets": None, **keys})
    project.write(FILES | ({"Makefile": MAKEFILE} if system == "make" else {"meson.build": MESON}))


@pytest.mark.parametrize("system", ["make", "meson"])
@pytest.mark.sweep_for(system="meson")
def test_macros_reach_what_includes_the_scopes_headers_and_no_more(project, system):
    sample(project, system, scope=["src/"], artifacts=["ap*"])
    result = project.evaluate("slim")
    assert (result.built("slim")["tests"]["passed"], result["slim"]["tests"]["broken"]) == (1, [])
    assert [output_of(f"{result[name]['build']}/plugin") for name in ("release", "slim")] == ["16", "4"]


@pytest.mark.sweep
@pytest.mark.parametrize("system", ["make", "meson"])
def test_a_glob_names_targets(project, system):
    sample(project, system, targets=["ap*"])
    assert [each["name"] for each in project.build("slim").built("slim")["artifacts"]] == ["app"]


@pytest.mark.parametrize("system", ["make", "meson"])
@pytest.mark.sweep_for(system="meson")
def test_the_adopted_build_gives_macros_to_tests(project, system):
    sample(project, system, targets=["app"])
    project.write({"more/other.c": "int main(void) { return 0; }\n"})
    if system == "make":  # the test has its own value, which must give way
        project.write({"Makefile": MAKEFILE.replace("-o checker", "-DSLIM=2 -o checker")})
        project.write(
            {"more/check.c": '#include <stdio.h>\nint main(void) { printf("SLIM is %d", SLIM); }\n'}
        )
    for command in project.run("adopt", "--profile", "slim", "--json", "-").json["commands"]:
        output_of("sh", "-c", command, cwd=project.root)
    if system == "make":
        assert "`.optimize/run make check`" in (project.root / "docs/optimization-profiles.md").read_text()
        assert "SLIM is 1" in output_of(".optimize/run", "make", "check", cwd=project.root)
    else:
        output_of("meson", "test", "-C", "build", cwd=project.root)


@pytest.mark.parametrize(
    ("defaults", "options", "is_added"),
    [
        ("[]", [], True),
        ("['buildtype=debugoptimized']", ["-Doptimization_profile=lto"], True),
        ("[] # 'buildtype=minsize'\n", [], True),
        ("['buildtype=minsize']", [], False),
        ("{'optimization': 's'}", [], False),
        ("[]", ["--optimization", "2"], False),
        ("[]", ["-D", "buildtype=plain"], False),
        ("[]", ["--cross-file", "board.ini"], False),
        ("[]", ["--native-file=absent.ini"], True),
    ],
)
def test_meson_is_asked_for_a_release_only_where_nobody_chose_a_level(tmp_path, defaults, options, is_added):
    later = "subproject('z', default_options: ['optimization=2'])\n"
    (tmp_path / "meson.build").write_text(f"project('a', 'c', default_options: {defaults})\n{later}")
    (tmp_path / "board.ini").write_text("[built-in options]\noptimization = 's'\n")
    assert build_type_options(options, tmp_path, tmp_path) == ["--buildtype=release"] * is_added
