"""Sizes in words, the same in every form of the report."""

from collections.abc import Iterator, Sequence

from trimtab.base.model.size import SizeReport, SizeRow
from trimtab.report.why import new_reference

_HEADINGS = {"sections": "Section", "compileunits": "Source file", "symbols": "Symbol"}


def amount(size: int, signed: bool = False) -> str:
    """Three digits and a binary prefix, as Bloaty prints them: 8.85Mi."""
    value, power = float(size), 0
    while abs(value) > 1024 and power < 4:
        value, power = value / 1024, power + 1
    sign = "+" if signed and size else ""
    if abs(value) > 100 or not power:
        digits = f"{int(value):{sign}d}"
    else:
        digits = f"{value:{sign}.{1 if abs(value) > 10 else 2}f}"
    return digits + ("", "Ki", "Mi", "Gi", "Ti")[power]


def exact(size: int, signed: bool) -> str:
    return f"{size:+,}" if signed and size else f"{size:,}"


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole if whole else 0:.1f}%"


def growth(change: int, base: int) -> str:
    if not change:
        return "[ = ]"
    if not base or change == -base:
        return "[DEL]" if base else "[NEW]"
    percent = 100 * change / base
    if percent >= 999.5:
        mantissa, _, exponent = f"{percent:.1e}".partition("e")
        return f"+{mantissa.replace('.', '')}e{int(exponent) - 1}%"
    return f"{percent:+.{0 if abs(percent) >= 99.95 or percent > 10 else 1}f}%"


def growth_in_words(change: int, base: int) -> str:
    """With every digit, where Bloaty's narrow column has +11e2%."""
    if base and change >= 9 * base:
        return f"{change / base:+,.0%}"
    text = growth(change, base)
    return {"[NEW]": "new", "[DEL]": "gone"}.get(text, text)


def heading(report: SizeReport, separator: str = " / ") -> str:
    return separator.join(_HEADINGS.get(source, source) for source in report.sources)


def title(report: SizeReport) -> str:
    against = f" against {', '.join(report.base_files)}" if report.base_files else ""
    return ", ".join(report.files) + against


def coverage(report: SizeReport) -> str:
    counts = report.coverage
    whole = counts.known + counts.inferred + counts.unknown
    return (
        f"Of the file's bytes, {share(counts.known, whole)} have a known owner, "
        f"{share(counts.inferred, whole)} an inferred one and {share(counts.unknown, whole)} none."
    )


def omitted(report: SizeReport) -> str | None:
    if not (report.omitted_filesize or report.omitted_vmsize):
        return None
    signed = bool(report.base_files)
    return (
        f"The filter leaves out {amount(report.omitted_filesize, signed)} of the file "
        f"and {amount(report.omitted_vmsize, signed)} of VM."
    )


def new_references(report: SizeReport) -> list[str]:
    return [*map(new_reference, report.new_references)]


def total(report: SizeReport) -> SizeRow:
    return SizeRow(
        "TOTAL",
        report.filesize,
        report.vmsize,
        report.unpacked,
        inferred=False,
        inferred_filesize=report.coverage.inferred,
        level=0,
        base_filesize=report.base_filesize,
        base_vmsize=report.base_vmsize,
        children=report.rows,
    )


def outline(parent: SizeRow, domain: str, depth: int = 0) -> Iterator[tuple[SizeRow, SizeRow, int]]:
    """Each row with its parent and its depth, less those that would tell a reader nothing."""
    if depth and _only_repeats(parent.name, parent.children):
        return
    for row in parent.children:
        if domain == "both" or (row.vmsize if domain == "vm" else row.filesize):
            yield row, parent, depth
            if row.children:
                yield from outline(row, domain, depth + 1)


def _only_repeats(name: str, children: Sequence[SizeRow]) -> bool:
    if len(children) != 1 or not _has_no_more(children[0]):
        return False
    child = children[0].name
    return child in (name, "[None]", "[Unmapped]") or child.endswith(f"{name}]") or name.endswith(f"{child}]")


def _has_no_more(row: SizeRow) -> bool:
    return not row.children or _only_repeats(row.name, row.children)
