"""A size report as CSV or TSV: a line for each row that has none beneath it."""

import csv
import io
from collections.abc import Iterator, Sequence

from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.report.escape import spreadsheet_text


def size_sheet(report: SizeReport, separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow([*map(spreadsheet_text, report.sources), "vmsize", "filesize"])
    writer.writerows(_lines(report.rows, [""] * len(report.sources)))
    return text.getvalue()


def _lines(rows: Sequence[SizeRow], above: list[str]) -> Iterator[list[str | int]]:
    for row in rows:
        names = above.copy()
        names[row.level] += row.name  # folders share their source's column, and add up to a path
        if row.children:
            yield from _lines(row.children, names)
        else:
            yield [*map(spreadsheet_text, names), row.vmsize, row.filesize]
