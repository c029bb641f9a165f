"""The CI gate."""

import re

import pytest
from history.repositories import SIZE

from trimtab.base.config.quantities import parse_size

BENCHMARK = '[[benchmark]]\nname = "run"\nrun = "{build}/app"\n'


def budget(*lines, artifact="app"):
    return "\n".join([f'[[budget]]\nartifact = "{artifact}"', *lines, ""])


def test_growth_against_the_merge_base_fails_and_names_what_grew(repo, tmp_path):
    repo.config(budget('max_growth = "2%"'))
    base = repo.commit()
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit(rounds=5)
    repo.git("checkout", "--quiet", "main")
    repo.commit("Main moves on", kib=500)
    repo.git("checkout", "--quiet", "feature")
    passed = repo.history("check")
    assert (passed.json["base"], passed.json["passed"], passed.json["sizes"][0]["explanation"]) == (
        base,
        True,
        None,
    )
    assert list(repo.series()) == [base]  # it had no record, and so was built

    repo.commit(kib=68)
    failed = repo.history("check", "--base", "main", "--markdown", tmp_path / "c.md", status=1)
    assert f"base {base[:10]}" in passed.stderr
    assert f"base {base[:10]}" not in failed.stderr
    assert "grew by 65,536 bytes" in failed.json["failures"][0]
    comment = (tmp_path / "c.md").read_text()
    assert "| table.c | +65,536 |" in comment
    assert "| table | +65,536 |" in comment
    assert repo.store.with_name("check.md").read_text() == comment


def test_a_budget_holds_to_the_byte_on_any_kind_of_size(repo):
    more = '[history]\nfiles = ["*.txt"]\n[footprint]\napp = "app"\n'
    repo.commit()
    size = repo.history("record").json["points"][0]["value"]
    repo.config(budget(f"max = {size}") + more)
    repo.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert "first commit" in repo.history("check").json["notes"][0]
    others = '[[budget]]\nmetric = "footprint/*"\nmax = "1 kB"\n'
    others += '[[budget]]\nmetric = "file/*.txt"\nmax = "9 bytes"\n'
    repo.config(budget(f"max = {size - 1}") + others + more)
    failures = repo.history("check", status=1).json["failures"]
    assert sorted(each.split()[0] for each in failures) == [
        "file/CMakeLists.txt",
        "footprint/release/Release",
        SIZE,
    ]


def test_a_budget_can_limit_loaded_bytes_or_memory_against_a_record_that_lacks_them(repo):
    repo.commit(kib=4)
    repo.history("record")
    repo.config(budget('measure = "loaded"', "max_growth = 100") + budget('measure = "memory"', "max = 100"))
    repo.commit(kib=5)
    result = repo.history("check", status=1).json
    assert result["failures"][0] == "loaded/release/app grew by 1,024 bytes, and may grow by 100."
    [memory] = [each for each in result["sizes"] if each["metric"] == "memory/release/app"]
    assert (memory["bytes"], len(memory["failures"])) == (memory["base_bytes"], 1)
    assert memory["bytes"] < 1024


def test_a_failed_check_names_the_reference_that_pulled_the_growth_in(repo):
    repo.config(budget('measure = "loaded"', "max_growth = 1000"))
    main = "__attribute__((noinline)) int parse(int n) { return %s; }\n"
    main += "int main(int n, char **w) { return parse(n) + 1; }\n"
    repo.commit(kib=4)
    sources = [each.name for each in repo.root.glob("*.c") if "int main" in each.read_text()]
    for text in (main % "n * 3", "const char unicode[3000] = {1};\n" + main % "unicode[n]"):
        repo.write(dict.fromkeys(sources, text))
        repo.git("commit", "-qam", "Parse")
    [failed] = [each for each in repo.history("check", status=1).json["sizes"] if each["failures"]]
    assert [(each["referrer"], each["target"]) for each in failed["new_references"]] == [("parse", "unicode")]
    assert "A new reference from parse to unicode" in (repo.root / ".trimtab/history/check.md").read_text()


def test_on_the_main_branch_the_base_is_the_commit_before(repo):
    repo.config(budget('max_growth = "1 KiB"'))
    first, second = repo.commits(4, 8)
    assert repo.history("check", status=1).json["base"] == first
    repo.set(kib=4)
    assert repo.history("check").json["base"] == second  # for a dirty tree, its own commit


def test_a_record_from_another_toolchain_is_not_the_base(repo):
    repo.config(budget('max_growth = "0%"'))
    repo.commit()
    repo.history("record", "--compiler", "clang-19")
    before = repo.series()
    repo.commit()
    (size,) = repo.history("check").json["sizes"]
    assert size["base_bytes"] == size["bytes"] != next(iter(before.values()))
    assert repo.series() == before


@pytest.mark.usefixtures("fake_clock")
def test_times_are_gated_by_a_fresh_pair_and_not_by_the_stored_number(repo):
    repo.config(BENCHMARK)
    repo.commit(milliseconds=100)
    repo.history("record")
    repo.commit("No code changes")
    assert "byte for byte" in repo.history("check").json["notes"][0]
    repo.commit(milliseconds=1000)
    (slower,) = repo.history("check", status=1).json["times"]
    assert (slower["comparison"]["outcome"], slower["comparison"]["rounds"]) == ("slower", 20)
    assert repo.history("check", "--no-times").json["times"] == []
    repo.commit(milliseconds=10)
    assert repo.history("check").json["times"][0]["comparison"]["outcome"] == "faster"

    repo.write({"work.c": "#include <stdlib.h>\nunsigned work(void) { abort(); }"})
    assert "SIGABRT" in repo.history("check", status=1).json["failures"][0]


def test_a_base_that_does_not_build_is_said_and_a_head_that_does_not_is_an_error(repo):
    repo.config(budget('max_growth = "1%"') + BENCHMARK)
    repo.commits("oops", 400)
    assert len([each for each in repo.history("check").json["warnings"] if "the base fails" in each]) == 2
    repo.commit(kib="oops")
    assert "oops" in repo.history("check", status=3).stderr
    assert not repo.store.with_name("check.md").exists()


def test_a_base_that_cannot_be_found_is_explained(repo, tmp_path):
    repo.commits(4, 8)
    assert "no revision 'mian'" in repo.history("check", "--base", "mian", status=2).stderr
    assert "--unshallow" in repo.clone(tmp_path / "shallow", "--depth=1").history("check", status=2).stderr
    repo.git("checkout", "--quiet", "--orphan", "rewritten")
    repo.commit("Anew")
    assert "no commit in common" in repo.history("check", "--base", "main", status=2).stderr


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (budget('max = "1 MB"', artifact="ap"), f"Did you mean '{SIZE}'?"),
        (budget('max = "big"'), "not a size"),
        (budget(), "sets no limit"),
    ],
)
def test_a_slip_in_a_budget_never_passes(repo, table, words):
    repo.config(table)
    repo.commit()
    assert words in repo.history("check", status=2).stderr


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("700KB", 700_000),
        ("700 KiB", 716_800),
        ("0.7 MB", 700_000),
        ("1.5mib", 1_572_864),
        ("700,000 bytes", 700_000),
        ("2G", 2 * 10**9),
        (5, 5),
    ],
)
def test_sizes_are_read_as_people_spell_them(text, size):
    assert parse_size(text) == size


def test_the_example_workflow_uses_only_options_that_exist(repo, pytestconfig):
    workflow = (pytestconfig.rootpath / "examples/github-actions/trimtab.yml").read_text()
    commands = re.findall(r"trimtab history (\w+)(.*)", workflow)
    assert {name for name, _ in commands} == {"pull", "check", "record", "push", "dashboard"}
    for name, rest in commands:
        listed = repo.run("history", name, "--help").stdout
        assert all(option in listed for option in re.findall(r"--[\w-]+", rest))
