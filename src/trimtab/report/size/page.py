"""A size report as one page that opens offline: a treemap, a list and a search over the same rows."""

from collections.abc import Sequence

import msgspec

from trimtab import __version__
from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.base.model.why import Retention
from trimtab.report.escape import one_line
from trimtab.report.size import words
from trimtab.report.templating import inline_script, render_page

_CHANGES = {None: 0, "changed": 0, "new": 2, "gone": 4}
_SYMBOL, _SOURCE_FILE = 8, 16


def size_page(
    reports: Sequence[SizeReport], domain: str, retention: tuple[int, Retention] | None = None
) -> str:
    """Each report is one way to split the same bytes. `retention` comes with the level of its rows."""
    report = reports[0]
    is_diff = bool(report.base_files)
    heading = f"{words.exact(report.filesize, is_diff)} bytes"
    if report.filesize and report.base_filesize:
        heading += f" ({words.growth_in_words(report.filesize, report.base_filesize)})"
    unpacked = "" if report.unpacked is None else f"{words.exact(report.unpacked, is_diff)} unpacked, and "
    totals = f"{unpacked}{words.exact(report.vmsize, is_diff)} bytes in memory."
    facts = [" ".join([totals, words.coverage(report), words.omitted(report) or ""])]
    return treemap_page(
        words.title(report), heading, facts + words.new_references(report), reports, domain, retention
    )


def treemap_page(
    title: str,
    heading: str,
    facts: Sequence[str],
    reports: Sequence[SizeReport],
    domain: str = "file",
    retention: tuple[int, Retention] | None = None,
) -> str:
    names: dict[str, int] = {}  # a symbol is in many sections, and its name is most of the page
    splits = [
        _compact(each.rows, names, _kinds(each, retention[0] if retention else None)) for each in reports
    ]
    graph = _graph(retention[1], names) if retention else None
    rows = msgspec.json.encode({"splits": splits, "graph": graph, "names": [*map(one_line, names)]}).decode()
    return render_page(
        "size.html",
        title=title,
        heading=heading,
        facts=facts,
        report=reports[0],
        splits={",".join(each.sources): words.heading(each, ", then ").lower() for each in reports},
        domain=domain,
        has_graph=bool(graph),
        version=__version__,
        script=inline_script("page.js", "treemap.js", "size.js"),
        rows=rows.replace("<", "\\u003c"),  # so that no name can end the element that holds them
    )


def _graph(found: Retention, names: dict[str, int]) -> dict[str, object]:
    return {
        "rows": {names[name]: each for name, each in found.rows.items() if name in names},
        "names": [names.setdefault(each, len(names)) for each in found.names],
        "before": found.before,
        "retained": found.retained,
        "roots": found.roots,
        "inferred": found.inferred,
        "knowsUnreachable": found.knows_unreachable,
    }


def _kinds(report: SizeReport, symbol_level: int | None) -> list[int]:
    """A flag for each level."""
    return [
        _SYMBOL if level == symbol_level else _SOURCE_FILE * (source in ("compileunits", "directories"))
        for level, source in enumerate(report.sources)
    ]


def _compact(rows: Sequence[SizeRow], names: dict[str, int], kinds: Sequence[int]) -> list[object]:
    """In the order that size.js reads."""
    return [
        [
            names.setdefault(row.name, len(names)),
            row.filesize,
            row.vmsize,
            row.unpacked or 0,
            row.base_filesize or 0,
            row.base_vmsize or 0,
            row.inferred | _CHANGES[row.change] | kinds[row.level],
            _compact(row.children, names, kinds),
        ]
        for row in rows
    ]
