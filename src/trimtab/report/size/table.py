"""A size report as Bloaty's table."""

from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.report.escape import one_line
from trimtab.report.size import words

_NAME_WIDTH = 80


def size_table(report: SizeReport, domain: str, wide: bool) -> str:
    shown = {
        "FILE SIZE": domain != "vm",
        "UNPACKED": domain != "vm" and report.unpacked is not None,
        "VM SIZE": domain != "file",
    }
    headings = [heading for heading, is_shown in shown.items() if is_shown]
    whole = words.total(report)

    def line(row: SizeRow, parent: SizeRow, depth: int) -> str:
        name = one_line(row.name)
        if not wide and len(name) > _NAME_WIDTH:  # the end of a path or a method's name says the most
            name = f"{name[: _NAME_WIDTH // 2 - 3]}...{name[-_NAME_WIDTH // 2 :]}"
        cells = "".join(_cell(heading, row, parent) for heading in headings)
        return f"{'  ' * depth} {cells}   {name}{'  (inferred)' if row.inferred else ''}"

    lines = ["".join(f"{heading:^17}"[:16] for heading in headings), " -------------- " * len(headings)]
    lines += [line(*each) for each in words.outline(whole, domain)]
    return "\n".join([*lines, line(whole, whole, 0), *filter(None, [words.omitted(report)]), ""])


def _cell(heading: str, row: SizeRow, parent: SizeRow) -> str:
    size, whole, base = {
        "FILE SIZE": (row.filesize, parent.filesize, row.base_filesize),
        "UNPACKED": (row.unpacked or 0, parent.unpacked or 0, None),
        "VM SIZE": (row.vmsize, parent.vmsize, row.base_vmsize),
    }[heading]
    is_diff = row.base_filesize is not None
    percent = words.share(size, whole) if not is_diff else "" if base is None else words.growth(size, base)
    return f"{percent:>6} {words.amount(size, is_diff):>7} "
