"""What keeps a symbol, as plain text. It loads no library, since `why` must start quickly."""

from collections.abc import Iterator, Sequence

from trimtab.base.model.why import Held, NewReference, WhyReport
from trimtab.report.escape import markdown_text, one_line

ARROW = " -> "


def headline(report: WhyReport) -> str:
    zeros = f" and {report.retained_zero_bytes:,} of zero-filled memory" * bool(report.retained_zero_bytes)
    going = f"{report.retained_bytes:,} bytes{zeros}"
    if report.reachable is None:
        return f"No chain to {report.name} was found, but one may be unseen. With it would go {going}."
    if not report.reachable:
        return f"Nothing reaches {report.name}. With it would go {going}. Link with section GC to drop it."
    own = f"{report.name} takes {report.bytes:,} bytes in {report.file}."
    return f"{own} With it would go {going}, its own included."


def _sections(report: WhyReport) -> Iterator[tuple[str, list[str]]]:
    def held(rows: Sequence[Held]) -> list[str]:
        width = len(f"{max((each.bytes for each in rows), default=0):,}")
        return [f"{each.bytes:>{width},}  {each.name}" for each in rows]

    users = f"{report.referrers:,} {'symbol refers' if report.referrers == 1 else 'symbols refer'} to it. "
    chains = [f"[{root}] {ARROW.join(path)}" for root, path in zip(report.roots, report.paths, strict=True)]
    yield f"{users * bool(report.referrers)}The shortest chains{' (inferred)' * report.inferred}:", chains
    yield (
        "It is there because the linker takes whole objects:",
        [ARROW.join(report.linked_by)] * bool(report.linked_by),
    )
    yield "The largest of what would go:", held(report.retained) if len(report.retained) > 1 else []
    if report.unreachable_bytes:
        yield (
            f"In the whole file, nothing reaches {report.unreachable_bytes:,} bytes. The largest:",
            held(report.unreachable),
        )
    yield "The graph can't see:", report.unseen


def why_text(report: WhyReport) -> str:
    lines = [headline(report)]
    for title, rows in _sections(report):
        lines += ["", title, *(f"  {each}" for each in rows)] if rows else []
    return "".join(f"{one_line(each)}\n" for each in lines)


def why_markdown(report: WhyReport) -> str:
    lines = [f"**{markdown_text(headline(report))}**"]
    for title, rows in [*_sections(report), ("Notes:", [*report.notes, *report.warnings])]:
        lines += (
            ["", markdown_text(title), "", *(f"- {markdown_text(each)}" for each in rows)] if rows else []
        )
    return "\n".join([*lines, ""])


def new_reference(found: NewReference) -> str:
    onward = f": {ARROW.join(found.path)}" if len(found.path) > 2 else ""
    return f"A new reference from {found.referrer} to {found.target} pulls in {found.bytes:,} bytes{onward}."
