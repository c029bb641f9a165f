"""`trimtab size`. Start-up is most of its time, so each part is imported when it is needed."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO, cast

from trimtab.base.errors import InputError
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SizeReport, SortBy
from trimtab.binary.sources import SOURCES
from trimtab.cli import outputs
from trimtab.cli.size_options import Given, help_text
from trimtab.cli.startup import start_quickly
from trimtab.report.escape import one_line
from trimtab.report.size import words

if TYPE_CHECKING:
    from trimtab.binary.names.groups import Group

_PAGE_SOURCES = ["sections", "symbols"]


def size(arguments: Sequence[str]) -> int:
    given = Given(arguments)
    if "-h" in given or "--list-sources" in given:
        sources = "".join(f"{name:<14}{about}\n" for name, (_, about) in SOURCES.items())
        outputs.write_output(outputs.STDOUT, (help_text() if "-h" in given else sources).encode())
        return 0
    if "--csv" in given and "--tsv" in given:
        raise InputError("--csv and --tsv both go to standard output.", "Choose one.")
    separator = "," if "--csv" in given else "\t" if "--tsv" in given else None
    destinations = [given.last(each) or None for each in ("--json", "--markdown", "--html", "--save")]
    outputs.check_outputs(*destinations, separator and outputs.STDOUT)
    inputs = [*given.sides, given.every("--debug-file"), given.every("-c")]
    outputs.check_not_inputs(destinations, (path for paths in inputs for path in paths))

    start_quickly()
    report = _write_files(given)
    if separator:
        from trimtab.report.size.sheets import size_sheet

        outputs.write_output(outputs.STDOUT, size_sheet(report, separator).encode())
    else:
        _print_table(report, given, sys.stderr if outputs.STDOUT in destinations else sys.stdout)
    remarks = [f"warning: {each}" for each in report.warnings] + [f"note: {each}" for each in report.notes]
    sys.stderr.write("".join(f"{one_line(remark)}\n" for remark in remarks))
    return 0


def _write_files(given: Given) -> SizeReport:
    from trimtab.binary import analyse
    from trimtab.binary.view import View

    sources = [name.strip() for text in given.every("-d") for name in text.split(",")]
    view = View(
        sources=sources or ["sections"],
        rows=DEFAULT_ROWS if given.rows is None else given.rows,
        sort=cast(SortBy, given.last("-s", "both")),
        demangle=cast(Demangle, given.last("-C", "short")),
        source_filter=given.last("--source-filter"),
        custom=_custom_sources(given.every("-c")) if "-c" in given else {},
        groups=given.groups,
        fold="--no-fold" not in given,
    )
    page = view._replace(sources=sources or _PAGE_SOURCES, rows=given.rows or 0)
    measured = analyse.measure_sides(
        given.sides,
        [view, page] if "--html" in given else [view],
        given.every("--debug-file"),
        given.every("--debug-dir"),
        for_snapshot="--save" in given,
        may_fork=True,
    )
    report, domain = analyse.report(measured, view), given.last("--domain", "both")
    outputs.write_json(given.last("--json"), report)
    if "--save" in given:
        outputs.write_output(given.last("--save"), analyse.snapshot(measured[0]))
    if "--markdown" in given:
        from trimtab.report.size.markdown import size_markdown

        outputs.write_output(given.last("--markdown"), size_markdown(report, domain).encode())
    if "--html" in given:
        from trimtab.report.size.page import size_page

        outputs.write_output(given.last("--html"), size_page(analyse.report(measured, page), domain).encode())
    return report


def _custom_sources(paths: Sequence[str]) -> "dict[str, Group]":
    from trimtab.binary.names.bloaty_config import read_custom_sources

    return {name: each for path in paths for name, each in read_custom_sources(path).items()}


def _print_table(report: SizeReport, given: Given, stream: TextIO) -> None:
    from trimtab.report.size.table import size_table

    table = size_table(report, given.last("--domain", "both"), wide="-w" in given)
    stream.write(table.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
    stream.flush()
    if report.coverage.inferred:
        sys.stderr.write(f"{words.coverage(report)}\n")
