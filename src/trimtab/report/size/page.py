"""A size report as one page that opens offline: a treemap, a list and a search over the same rows."""

import base64
import hashlib
from collections.abc import Sequence

import msgspec

from trimtab import __version__
from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.report.escape import one_line
from trimtab.report.size import words
from trimtab.report.templating import joined_scripts, render_page

_CHANGES = {None: 0, "changed": 0, "new": 2, "gone": 4}


def size_page(report: SizeReport, domain: str) -> str:
    script = joined_scripts("treemap.js", "size.js")
    names: dict[str, int] = {}  # a symbol is in many sections, and its name is most of the page
    rows = msgspec.json.encode(
        {"rows": _compact(report.rows, names), "names": [*map(one_line, names)]}
    ).decode()
    return render_page(
        "size.html",
        report=report,
        words=words,
        domain=domain,
        version=__version__,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        rows=rows.replace("<", "\\u003c"),  # so that no name can end the element that holds them
    )


def _compact(rows: Sequence[SizeRow], names: dict[str, int]) -> list[object]:
    """In the order that size.js reads."""
    return [
        [
            names.setdefault(row.name, len(names)),
            row.filesize,
            row.vmsize,
            row.unpacked or 0,
            row.base_filesize or 0,
            row.base_vmsize or 0,
            row.inferred | _CHANGES[row.change],
            _compact(row.children, names),
        ]
        for row in rows
    ]
