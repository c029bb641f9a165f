"""A size report as a comment for a pull request."""

from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.report.escape import markdown_text, one_line
from trimtab.report.size import words


def size_markdown(report: SizeReport, domain: str) -> str:
    remarks = [
        *words.new_references(report),
        words.coverage(report),
        *filter(None, [words.omitted(report)]),
        *report.notes,
        *report.warnings,
    ]
    return "\n".join(
        [
            f"### Size of {markdown_text(words.title(report))}",
            "",
            *rows_table(report, domain),
            *(f"- {markdown_text(remark)}" for remark in remarks),
            "",
        ]
    )


def rows_table(report: SizeReport, domain: str) -> list[str]:
    is_diff, whole = bool(report.base_files), words.total(report)

    def sizes(row: SizeRow, parent: SizeRow) -> dict[str, str]:
        def cell(size: int, of: int, base: int | None) -> str:
            percent = words.share(size, of) if base is None else words.growth_in_words(size, base)
            return f"{words.exact(size, is_diff)} ({percent})" if size else "0"

        cells = {}
        if domain != "vm":
            cells["File bytes"] = cell(row.filesize, parent.filesize, row.base_filesize)
            if row.unpacked is not None:
                cells["Unpacked"] = words.exact(row.unpacked, is_diff)
        if domain != "file":
            cells["VM bytes"] = cell(row.vmsize, parent.vmsize, row.base_vmsize)
        return cells

    totals = sizes(whole, whole)
    lines = [[markdown_text(words.heading(report)), *totals], ["---", *("---:" for _ in totals)]]
    for row, parent, depth in words.outline(whole, domain):
        name = (
            "&emsp;" * depth + markdown_text(one_line(row.name)) + (" *(inferred)*" if row.inferred else "")
        )
        lines.append([name, *sizes(row, parent).values()])
    lines.append(["**Total**", *totals.values()])
    return [*(f"| {' | '.join(cells)} |" for cells in lines), ""]
