"""Advice in words, the same in every form of the report."""

from collections.abc import Iterator

from trimtab.base.errors import some_of
from trimtab.base.model.advice import Advice, Saving
from trimtab.report.why import ARROW

OVERLAP = "Findings can overlap, so their bytes don't add up."


def title(advice: Advice) -> str:
    return advice.subject + (f", as {advice.profile}" if advice.profile else "")


def advised(advice: Advice) -> list[Saving]:
    return [each for each in advice.findings if each.advised]


def refused(advice: Advice) -> list[Saving]:
    return [each for each in advice.findings if not each.advised]


def headline(advice: Advice) -> str:
    if not (found := advised(advice)):
        return f"Nothing was found to take off its {advice.bytes:,} bytes."
    ways, first = ("One way", "It") if len(found) == 1 else (f"{len(found)} ways", "The first")
    saves = "saves" if found[0].measured else "may save about"
    return f"{ways} to shrink {advice.bytes:,} bytes. {first} {saves} {found[0].bytes:,}."


def basis(advice: Advice) -> str:
    if not advice.profile:
        return f"Every figure is an estimate. In a project, advise measures what a flag can fix. {OVERLAP}"
    return f"A measured figure is the loaded bytes that a build with that one change lost. {OVERLAP}"


def evidence(finding: Saving) -> str:
    return "measured" if finding.measured else "estimate"


def details(finding: Saving, advice: Advice) -> Iterator[tuple[str, str]]:
    if finding.file and len({each.file for each in advice.findings} - {None}) > 1:
        yield "In", finding.file
    if others := [each for each in finding.names if each not in finding.title and each not in finding.fix]:
        yield "Names", some_of(others, 5)
    if finding.chain:
        yield "Chain", ARROW.join(finding.chain)
    if finding.file_bytes not in (None, finding.bytes):
        yield "File", f"With its padding, it changes by {-(finding.file_bytes or 0):+,} bytes."
    yield "Cost", finding.cost or "None."
    yield "Fix", finding.fix


def remarks(advice: Advice) -> list[str]:
    untried = (
        f"The limit of {advice.builds} builds left no room for {some_of(advice.untried, 10)}. Raise --builds."
    )
    return [*[untried] * bool(advice.untried), *advice.notes, *advice.warnings]
