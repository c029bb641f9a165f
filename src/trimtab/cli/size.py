"""`trimtab size`. It parses Bloaty's command line with argparse, since cyclopts is slow to import."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, TextIO

from trimtab.cli import outputs
from trimtab.cli.startup import start_quickly
from trimtab.errors import InputError
from trimtab.model.size import DEFAULT_ROWS, SizeReport
from trimtab.report.escape import one_line
from trimtab.report.size import words
from trimtab.size.sources import SOURCES

_PAGE_SOURCES = ["sections", "symbols"]
_EXAMPLES = """examples:
  trimtab size app -d compileunits,symbols
  trimtab size app -d symbols -- old/app
  trimtab size app -d directories,symbols --html size.html
  trimtab size app --save app.size"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}.", "See 'trimtab size --help'.")


def _parser() -> _Parser:
    parser = _Parser(
        prog="trimtab size",
        usage="%(prog)s [OPTION]... FILE... [-- BASE...]",
        description="Say where every byte of a binary goes. With BASE, say what changed.",
        epilog=_EXAMPLES,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
            prog, max_help_position=32, width=110
        ),
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "files", nargs="*", metavar="FILE", help="a binary, an archive, a wheel, an IREE module or a snapshot"
    )
    add(
        "-d",
        action="append",
        dest="sources",
        metavar="SOURCE,...",
        help="what to split by, nested (default: sections)",
    )
    add("--list-sources", action="store_true", help="list the sources")
    add(
        "-n",
        type=int,
        dest="rows",
        metavar="N",
        help=f"rows at each level, or 0 for all (default: {DEFAULT_ROWS})",
    )
    add("-s", choices=["vm", "file", "both"], default="both", dest="sort", help="the size to sort by")
    add(
        "-C",
        "--demangle",
        choices=["none", "short", "full"],
        default="short",
        help="how to show symbols (default: short)",
    )
    add("-w", action="store_true", dest="wide", help="don't cut long names in the table")
    add("--domain", choices=["vm", "file", "both"], default="both", help="the sizes to show")
    add("--source-filter", metavar="PATTERN", help="keep only rows with a name that matches")
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=PATTERN",
        help="gather the first source's rows that match",
    )
    add(
        "-c",
        action="append",
        default=[],
        dest="configs",
        metavar="FILE",
        help="read custom sources from a Bloaty config",
    )
    add("--no-fold", action="store_true", help="in a diff, keep compiler suffixes and checkout folders apart")
    add(
        "--debug-file",
        action="append",
        default=[],
        metavar="FILE",
        help="take symbols and debug information from here",
    )
    add("--debug-dir", action="append", default=[], metavar="DIR", help="look for debug files here too")
    sheets = parser.add_mutually_exclusive_group()
    for name, separator in (("csv", ","), ("tsv", "\t")):
        sheets.add_argument(
            f"--{name}",
            action="store_const",
            const=separator,
            dest="separator",
            help=f"print {name.upper()} in place of the table",
        )
    for name, what in (
        ("json", "JSON"),
        ("markdown", "Markdown"),
        ("html", "a page with a treemap"),
        ("save", "a snapshot of the FILEs"),
    ):
        add(f"--{name}", metavar="FILE", help=f"write {what} here, or with - to standard output")
    return parser


def size(arguments: Sequence[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    # As in Bloaty, options may follow the '--'. A marker tells the two sides' files apart.
    given = _parser().parse_intermixed_args([*arguments[:split], "\0", *arguments[split + 1 :]])
    if given.list_sources:
        outputs.write_output(
            outputs.STDOUT, "".join(f"{name:<14}{about}\n" for name, (_, about) in SOURCES.items()).encode()
        )
        return 0
    if "\0" not in given.files:
        raise InputError(f"{arguments[split - 1]} needs a value.", "See 'trimtab size --help'.")
    marker = given.files.index("\0")
    sides = [given.files[:marker], *([given.files[marker + 1 :]] if split < len(arguments) else [])]
    destinations = [given.json, given.markdown, given.html, given.save]
    outputs.check_outputs(*destinations, outputs.STDOUT if given.separator else None)
    outputs.check_not_inputs(
        destinations, [*given.files[:marker], *given.files[marker + 1 :], *given.debug_file, *given.configs]
    )

    start_quickly()
    report = _write_files(given, [list(map(Path, side)) for side in sides])
    _print(report, given, sys.stderr if outputs.STDOUT in destinations else sys.stdout)
    return 0


def _write_files(given: argparse.Namespace, sides: list[list[Path]]) -> SizeReport:
    from trimtab.size import analyse
    from trimtab.size.names.groups import read_groups
    from trimtab.size.view import View

    sources = [name.strip() for text in given.sources or ["sections"] for name in text.split(",")]
    view = View(
        sources=sources,
        rows=DEFAULT_ROWS if given.rows is None else given.rows,
        sort=given.sort,
        demangle=given.demangle,
        source_filter=given.source_filter,
        custom={name: source for path in given.configs for name, source in read_groups(Path(path)).items()},
        groups=list(map(_group, given.group)),
        fold=not given.no_fold,
    )
    page = view._replace(sources=sources if given.sources else _PAGE_SOURCES, rows=given.rows or 0)
    measured = analyse.measure_sides(
        sides,
        [view, page] if given.html else [view],
        list(map(Path, given.debug_file)),
        list(map(Path, given.debug_dir)),
        for_snapshot=bool(given.save),
    )
    report = analyse.report(measured, view)
    outputs.write_json(given.json, report)
    if given.save:
        outputs.write_output(given.save, analyse.snapshot(measured[0]))
    if given.markdown:
        from trimtab.report.size.markdown import size_markdown

        outputs.write_output(given.markdown, size_markdown(report, given.domain).encode())
    if given.html:
        from trimtab.report.size.page import size_page

        outputs.write_output(given.html, size_page(analyse.report(measured, page), given.domain).encode())
    return report


def _group(text: str) -> tuple[str, str]:
    name, _, pattern = text.partition("=")
    if not (name and pattern):
        raise InputError(
            f"--group takes NAME=PATTERN, not '{text}'.", "For example: --group 'vendored=^third_party/'."
        )
    return name, pattern


def _print(report: SizeReport, given: argparse.Namespace, stream: TextIO) -> None:
    if given.separator:
        from trimtab.report.size.sheets import size_sheet

        outputs.write_output(outputs.STDOUT, size_sheet(report, given.separator).encode())
    else:
        from trimtab.report.size.table import size_table

        table, encoding = size_table(report, given.domain, given.wide), stream.encoding
        stream.write(table.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    remarks = [f"warning: {each}" for each in report.warnings] + [f"note: {each}" for each in report.notes]
    if not given.separator and report.coverage.inferred:
        remarks.insert(0, words.coverage(report))
    sys.stderr.write("".join(f"{one_line(remark)}\n" for remark in remarks))
