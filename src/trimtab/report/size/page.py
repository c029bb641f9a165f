"""A size report as one page that opens offline: a treemap, a list and a search over the same rows."""

import base64
import hashlib
from collections.abc import Sequence

import msgspec

from trimtab import __version__
from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.base.model.why import Retention
from trimtab.report.escape import one_line
from trimtab.report.size import words
from trimtab.report.templating import joined_scripts, render_page

_CHANGES = {None: 0, "changed": 0, "new": 2, "gone": 4}
_SYMBOL = 8


def size_page(report: SizeReport, domain: str, retention: tuple[int, Retention] | None = None) -> str:
    """`retention` comes with the level of the rows that it is for."""
    script = joined_scripts("treemap.js", "size.js")
    names: dict[str, int] = {}  # a symbol is in many sections, and its name is most of the page
    compact = _compact(report.rows, names, retention[0] if retention else None)
    graph = _graph(retention[1], names) if retention else None
    rows = msgspec.json.encode({"rows": compact, "graph": graph, "names": [*map(one_line, names)]}).decode()
    return render_page(
        "size.html",
        report=report,
        words=words,
        domain=domain,
        has_graph=bool(graph),
        version=__version__,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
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


def _compact(rows: Sequence[SizeRow], names: dict[str, int], symbol_level: int | None) -> list[object]:
    """In the order that size.js reads."""
    return [
        [
            names.setdefault(row.name, len(names)),
            row.filesize,
            row.vmsize,
            row.unpacked or 0,
            row.base_filesize or 0,
            row.base_vmsize or 0,
            row.inferred | _CHANGES[row.change] | _SYMBOL * (row.level == symbol_level),
            _compact(row.children, names, symbol_level),
        ]
        for row in rows
    ]
