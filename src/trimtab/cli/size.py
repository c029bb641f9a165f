"""`trimtab size`. Start-up is most of its time, so each part is imported when it is needed."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

from cyclopts import Parameter

from trimtab.base.errors import InputError
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SizeReport, SortBy
from trimtab.binary.sources import SOURCES
from trimtab.cli import outputs
from trimtab.cli.spellings import BEFORE_BASE
from trimtab.cli.startup import start_quickly
from trimtab.report.escape import one_line
from trimtab.report.size import words

if TYPE_CHECKING:
    from trimtab.binary.names.groups import Group

    _File = str
else:
    _File = Annotated[str | Path, Parameter(metavar="PATH")]  # it stays as typed, and shells complete it

_BY_FILE, _BY_SECTION = ["compileunits", "symbols"], ["sections", "symbols"]


def _option(about: str, *names: str) -> Parameter:
    return Parameter(
        name=names or None, help=about, show_default=False, allow_repeating=True, json_list=False
    )


def size(
    *files: Annotated[
        _File, _option("Binaries, archives, wheels, IREE modules or snapshots. After --, those of the base.")
    ],
    sources: Annotated[Sequence[str], _option("What to split by, as a,b. Default: sections.", "-d")] = (),
    list_sources: Annotated[bool, _option("List the sources.")] = False,
    rows: Annotated[
        int | None, _option(f"Rows at each level; 0 for all. Default: {DEFAULT_ROWS}.", "-n")
    ] = None,
    sort: Annotated[SortBy | None, _option("The size to sort by. Default: those shown.", "-s")] = None,
    demangle: Annotated[
        Demangle, _option("How to show symbols. Default: short.", "--demangle", "-C")
    ] = "short",
    wide: Annotated[bool, _option("Don't cut long names in the table.", "-w")] = False,
    domain: Annotated[Literal["vm", "file", "both"], _option("The sizes to show.")] = "both",
    source_filter: Annotated[str, _option("Keep only rows with a name that matches this pattern.")] = "",
    group: Annotated[Sequence[str], _option("NAME=PATTERN: gather the first source's rows that match.")] = (),
    configs: Annotated[Sequence[_File], _option("Read custom sources from a Bloaty config.", "-c")] = (),
    no_fold: Annotated[
        bool, _option("In a diff, keep compiler suffixes and checkout folders apart.")
    ] = False,
    debug_file: Annotated[
        Sequence[_File], _option("Take symbols and debug information from this file.")
    ] = (),
    debug_dir: Annotated[Sequence[_File], _option("Look for debug files here too.")] = (),
    csv: Annotated[bool, _option("Print CSV in place of the table.")] = False,
    tsv: Annotated[bool, _option("Print TSV in place of the table.")] = False,
    json: Annotated[_File, _option("Write JSON to this file, or - for standard output.")] = "",
    markdown: Annotated[_File, _option("Write Markdown for a pull request, likewise.")] = "",
    html: Annotated[_File, _option("Write a page with a treemap, likewise.")] = "",
    save: Annotated[_File, _option("Write a snapshot of the files, likewise.")] = "",
) -> None:
    if list_sources:
        listed = "".join(f"{name:<14}{about}\n" for name, (_, about) in SOURCES.items())
        outputs.write_output(outputs.STDOUT, listed.encode())
        return
    if csv and tsv:
        raise InputError("--csv and --tsv both go to standard output.", "Choose one.")
    destinations = [each or None for each in (json, markdown, html, save)]
    outputs.check_outputs(
        *destinations, outputs.STDOUT if csv or tsv else None, inputs=[*files, *debug_file, *configs]
    )

    start_quickly()
    from trimtab.binary import analyse, causes
    from trimtab.binary.view import View

    names = [name.strip() for text in sources for name in text.split(",")]
    view = View(
        sources=names or ["sections"],
        rows=DEFAULT_ROWS if rows is None else rows,
        sort=sort or domain,
        demangle=demangle,
        source_filter=source_filter,
        custom=_custom_sources(configs) if configs else {},
        groups=_groups(group),
        fold=not no_fold,
    )
    pages = [
        view._replace(sources=each, rows=rows or 0)
        for each in ([names] if names else [_BY_FILE, _BY_SECTION])
    ]
    views = [view, *pages] if html else [view]
    sides = _sides(files)
    measured = analyse.measure_sides(
        sides, views, debug_file, debug_dir, for_snapshot=bool(save), may_fork=True
    )
    report = analyse.report(measured, view)
    causes.add_new_references(report, sides, measured[-1], debug_file, debug_dir)
    outputs.write_json(json, report)
    if save:
        outputs.write_output(save, analyse.snapshot(measured[0]))
    if markdown:
        from trimtab.report.size.markdown import size_markdown

        outputs.write_output(markdown, size_markdown(report, domain).encode())
    if html:
        from trimtab.report.size.page import size_page

        if not (names or all(side.knows_source_files for side in measured)):
            pages = pages[-1:]
        splits = [analyse.report(measured, each, any_owner=True) for each in pages]
        splits[0].new_references = report.new_references
        retention = causes.page_retention(sides, pages[0], debug_file, debug_dir)
        outputs.write_output(html, size_page(splits, domain, retention).encode())
    if csv or tsv:
        from trimtab.report.size.sheets import size_sheet

        outputs.write_output(outputs.STDOUT, size_sheet(report, "," if csv else "\t").encode())
    else:
        _print_table(report, domain, wide, sys.stderr if outputs.STDOUT in destinations else sys.stdout)
    remarks = [f"warning: {each}" for each in report.warnings] + [f"note: {each}" for each in report.notes]
    sys.stderr.write("".join(f"{one_line(remark)}\n" for remark in remarks))


def _sides(files: Sequence[str]) -> list[Sequence[str]]:
    if BEFORE_BASE not in files:
        return [files]
    return [files[: files.index(BEFORE_BASE)], files[files.index(BEFORE_BASE) + 1 :]]


def _groups(texts: Sequence[str]) -> list[tuple[str, str]]:
    groups = [text.partition("=")[::2] for text in texts]
    if not all(name and pattern for name, pattern in groups):
        raise InputError("--group takes NAME=PATTERN.", "For example: --group 'vendored=^third_party/'.")
    return groups


def _custom_sources(paths: Sequence[str]) -> "dict[str, Group]":
    from trimtab.binary.names.bloaty_config import read_custom_sources

    return {name: each for path in paths for name, each in read_custom_sources(path).items()}


def _print_table(report: SizeReport, domain: str, wide: bool, stream: TextIO) -> None:
    from trimtab.report.size.table import size_table

    table = size_table(report, domain, wide=wide)
    table += "".join(f"{one_line(each)}\n" for each in words.new_references(report))
    stream.write(table.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
    stream.flush()
    if report.coverage.inferred:
        sys.stderr.write(f"{words.coverage(report)}\n")
