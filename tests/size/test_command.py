"""The command line, and each form of the report."""

import csv
import dataclasses
import io
import re
import subprocess
import sys

import pytest
from size.asking import by_name, rows_of
from size.samples import HOSTILE, build
from support import trimtab

from trimtab import api


def size(*arguments, **options):
    return trimtab("size", *arguments, **options)


def names(shown):
    return [row["name"] for row in shown.json["rows"]]


def test_the_table_is_laid_out_as_bloatys(samples):
    lines = size(samples.program, "-d", "symbols", "-n", 3, "-s", "vm").stdout.splitlines()
    assert lines[:2] == ["    FILE SIZE        VM SIZE    ", " --------------  -------------- "]
    assert re.fullmatch(r"   0\.\d%      30  \d\d\.\d%  4\.88Ki    zeros", lines[2])
    assert [line[34:] for line in lines if "Others" not in line][3:] == ["lookup", "heavy", "TOTAL"]
    assert "VM SIZE" not in size(samples.program, "--domain", "file").stdout


@pytest.mark.parametrize(
    "spelling",
    [
        "-wdsections,symbols -n0 -Cnone --source-f=^h --js - NEW -- OLD",
        "NEW -d sections -- -d symbols OLD -n 5 -n 0 -C full --dem none --so ^h -w -w --json=-",
        "NEW -d sections,symbols -n 0 -C none --source-filter --help|^h --json - -- -- OLD",
    ],
)
def test_options_are_spelled_as_bloaty_allows(samples, spelling):
    files = {"NEW": samples.stripped, "OLD": samples.program}
    report = api.size(
        files["NEW"],
        base=files["OLD"],
        sources="sections,symbols",
        rows=0,
        demangle="none",
        source_filter="^h",
    )
    assert report.rows
    assert size(*(files.get(word, word) for word in spelling.split())).json == dataclasses.asdict(report)


def test_a_diff_shows_signs_and_marks(samples):
    shown = size("-d", "symbols", "-n", 0, samples.stripped, "--", samples.program).stdout
    assert re.search(r"\[DEL\] +-\d+ +\[DEL\] +-\d+ +hidden\n", shown)
    assert re.search(r"\[NEW\] +\+\d+ +\[NEW\] +\+\d+ +\[unnamed functions", shown)


@pytest.mark.parametrize(("option", "separator"), [("--csv", ","), ("--tsv", "\t")])
def test_a_sheet_has_bloatys_columns_and_sums_to_the_file(samples, option, separator):
    shown = size(samples.program, "-d", "directories,symbols", "-n", 0, option)
    header, *lines = csv.reader(io.StringIO(shown.stdout), delimiter=separator)
    assert header == ["directories", "symbols", "vmsize", "filesize"]
    assert sum(int(line[3]) for line in lines) == samples.program.stat().st_size
    assert [f"{samples.program.parent}/lib/engine.c", "zeros", "5000", "30"] in lines


def test_json_is_what_the_library_returns(samples, capfd):
    report = api.size([samples.program, samples.wheel], sources=["inputfiles", "symbols"], rows=2)
    assert capfd.readouterr() == ("", "")
    shown = size(samples.program, samples.wheel, "-d", "inputfiles,symbols", "-n", 2, "--json", "-").json
    assert shown == dataclasses.asdict(report)
    assert shown["format"] == 1
    assert {row["name"]: row["filesize"] for row in shown["rows"]} == {
        str(each): each.stat().st_size for each in (samples.program, samples.wheel)
    }
    assert all(len(row["children"]) == 3 for row in shown["rows"])  # two, and the others


def test_a_filter_keeps_matching_rows_and_counts_the_rest(samples):
    shown = size(samples.program, "-d", "symbols", "--source-filter", "^h", "--json", "-")
    assert names(shown) == ["heavy", "hidden"]
    assert shown.json["filesize"] + shown.json["omitted_filesize"] == samples.program.stat().st_size


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_groups_come_from_an_option_or_a_bloaty_config(samples, tmp_path, encoding):
    units = rows_of(samples.program, "compileunits")
    config = r"""
        # Ours, by folder
        custom_data_source: {
          name: "parts"  base_data_source: "compileunits"
          rewrite: { pattern: "^(\\w+)/" replacement: "in \\1" }
        }
    """
    (tmp_path / "parts.bloaty").write_text(config, encoding, newline="\r\n")
    for options in (
        ["-c", tmp_path / "parts.bloaty", "-d", "parts"],
        ["-d", "compileunits", "--group", r"in \1=^(\w+)/"],
    ):
        rows = {
            row["name"]: row["filesize"]
            for row in size(samples.program, *options, "--json", "-").json["rows"]
        }
        assert rows["in lib"] == units["lib/engine.c"].filesize + units["lib/util/light.c"].filesize
        assert rows["main.c"] == units["main.c"].filesize
    assert "ours" in rows_of(samples.program, "compileunits", groups={"ours": r"\.c$"})


def test_names_stay_text(samples):
    def shown(*options):
        return size(samples.hostile, "-d", "symbols", "-n", 0, *options)

    assert set(HOSTILE) <= set(names(shown("--json", "-")))
    table = shown("-w").stdout
    assert "\x1b" not in table
    assert "\u202e" not in table
    assert "two\ufffdlines" in table
    for option, separator in (("--csv", ","), ("--tsv", "\t")):
        lines = list(csv.reader(io.StringIO(shown(option).stdout), delimiter=separator))
        assert {len(line) for line in lines} == {3}
        assert {"'=1+cmd|calc", "'-2", "'@team", 'a,"b"'} <= {line[0] for line in lines}
    markdown = shown("--markdown", "-").stdout
    assert not re.search(r"(?<!\\)<|@team|(?<!\\)\[x", markdown)
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line[:1] == "|"} == {4}


def test_a_snapshot_stands_in_for_the_binary_on_either_side(samples, tmp_path):
    new, old = tmp_path / "new.size", tmp_path / "old.size"
    size(samples.lto, "--save", new)
    old.write_bytes(api.size_snapshot(samples.program))
    assert new.stat().st_size < samples.lto.stat().st_size / 8
    for sources in ("segments,sections", "compileunits,symbols", "directories", "archs,armembers,rawsymbols"):
        expected = api.size(samples.lto, base=samples.program, sources=sources, rows=0).rows
        for sides in ((new, samples.program), (samples.lto, old), (new, old)):
            assert api.size(sides[0], base=sides[1], sources=sources, rows=0).rows == expected
    assert "-d inlines" in size(new, "-d", "inlines", status=2).stderr
    size(samples.lto, "-d", "inlines", "--save", new)
    assert (
        api.size(new, sources="inlines", rows=0).rows == api.size(samples.lto, sources="inlines", rows=0).rows
    )


def test_a_snapshot_of_a_wheel_keeps_both_sizes(samples, tmp_path):
    (tmp_path / "s").write_bytes(api.size_snapshot(samples.wheel))
    assert by_name(api.size(tmp_path / "s", sources="symbols", rows=0).rows) == rows_of(
        samples.wheel, "symbols"
    )


def test_file_names_may_hold_anything(samples, tmp_path):
    name = "-a b'$é\udcff.so"
    build(tmp_path, files={name: samples.stripped.read_bytes()})
    shown = size(
        f"./{name}",
        "-d",
        "inputfiles,symbols",
        "--json",
        "-",
        "--html",
        "p.html",
        "--save",
        "s",
        cwd=tmp_path,
    )
    assert names(shown) == ["./-a b'$é\\xff.so"]


def test_it_starts_without_what_is_slow_to_import(samples):
    """Start-up is most of the time on a small file."""
    for arguments in (
        ["-d", "symbols", samples.stripped, "--", samples.program],
        ["-d", "compileunits", samples.lto],
    ):
        command = [sys.executable, "-X", "importtime", "-m", "trimtab", "size", *arguments]
        imported = set(
            re.findall(
                r"\| +(\S+)\n", subprocess.run(command, capture_output=True, text=True, check=True).stderr
            )
        )
        assert "trimtab.binary.analyse" in imported
        assert not imported & {"rich", "msgspec"}
