"""Programs that exit with another status than 0, as a linter does when it finds something."""

import pytest
from support import BENCHMARK, MAIN, TRAIN, output_of, trimtab

LINTER = MAIN.replace("  return 0;", "#ifdef LENIENT\n  return 0;\n#endif\n  return 1;")
CODES = "exit_codes = [0, 1]\n"


def compare(*arguments, **options):
    return trimtab("compare", *arguments, "--max-rounds", 20, "--json", "-", **options)


def test_a_linter_is_trained_and_timed_and_must_keep_its_status(project):
    project.write({"main.c": LINTER})
    project.config(TRAIN + CODES + BENCHMARK + CODES + '[profile.lenient]\ndefines = ["LENIENT"]\n')
    assert project.build("pgo").built("pgo")["training"]["reached"] >= 3
    result = project.evaluate("lenient")
    assert result["lenient"]["decision"] == "reject"
    assert result["lenient"]["outputs"][0]["detail"] == "it exits with status 0, and the baseline with 1"
    assert "exited" not in (result.json["time_shares"][0]["problem"] or "")


def test_compare_ignores_a_status_only_when_asked_and_never_a_crash():
    assert "pass --ignore-failure" in compare("false", "true", status=2).stderr
    result = compare("false", "false", "sh -c 'exit 2'", "true", "--ignore-failure").json
    assert [each["rounds"] for each in result["comparisons"]] == [20] * 3
    assert [each for each in result["warnings"] if "start-up" not in each] == [
        "`false` exited with status 1, which was ignored.",
        "`false` exited with status 1, which was ignored.",
        "`sh -c 'exit 2'` exited with status 2, which was ignored. "
        "The runs ended differently, so they may not have done the same work.",
        "`true` succeeds where the baseline fails, so it may not do the same work.",
    ]
    assert "died of SIGSEGV" in compare("true", "sh -c 'kill -SEGV $$'", "-i", status=2).stderr


@pytest.mark.needs_compiler
def test_a_failure_that_only_the_copy_has_is_not_ignored(tmp_path):
    source = (
        '#include <string.h>\nint main(int n, char **words) { return strstr(*words, "scratch") ? 9 : 1; }'
    )
    for name in "ab":
        output_of("gcc", "-x", "c", "-", "-o", tmp_path / name, input=source)
    said = " ".join(compare("./a", "./b", "-i", cwd=tmp_path).json["warnings"])
    assert ("all ran in place" in said, "status 9" in said) == (True, False)
