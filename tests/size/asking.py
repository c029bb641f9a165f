"""Asks trimtab, and the tools that it is checked against, about a file."""

import re

from support import output_of

from trimtab import api


def whole_report(path, sources, **options):
    """Every row, checked to sum to the file and to its parent."""
    report = api.size(path, sources=sources, rows=0, **options)
    base = options["base"].stat().st_size if "base" in options else 0
    assert report.filesize == path.stat().st_size - base
    check_sums(report.rows, report)
    return report


def check_sums(rows, parent):
    assert sum(row.filesize for row in rows) == parent.filesize
    assert sum(row.vmsize for row in rows) == parent.vmsize
    for row in rows:
        if row.children:
            check_sums(row.children, row)


def by_name(rows):
    return {row.name: row for row in rows}


def rows_of(path, sources, **options):
    return by_name(whole_report(path, sources, **options).rows)


def within(path, section, source, **options):
    """The file bytes of each row in one section."""
    rows = rows_of(path, f"sections,{source}", **options)[section].children
    return {row.name: row.filesize for row in rows}


def symbol_sizes(path, *options):
    lines = output_of("llvm-nm-19", "-P", "-S", "--defined-only", *options, path).splitlines()
    return {each[0]: int(each[3], 16) for each in map(str.split, lines) if len(each) == 4}


def llvm_sections(path, *options):
    """Each section's fields, as llvm-readobj prints them."""
    text = output_of("llvm-readobj-19", "--sections", *options, path)
    found = []
    for block in text.split("\n  Section {")[1:]:
        fields = dict(reversed(re.findall(r"^    (\w+): (\S*)", block, re.MULTILINE)))
        found.append({key: _number(value) for key, value in fields.items()})
    return found


def _number(text):
    return int(text, 0) if re.fullmatch(r"0x[0-9A-Fa-f]+|\d+", text) else text
