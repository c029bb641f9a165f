"""History's figures in words, the same in every form."""

from trimtab.base.model.history import GateResult, Mark, Moved, SizeCheck, Step, TimeCheck, short_revision
from trimtab.report import words
from trimtab.report.escape import one_line
from trimtab.report.size.words import exact

SIZES = ["Size", "Bytes", "Against the base", "Budget", "Result"]
TIMES = ["Time", "Against the base (interval)", "Rounds", "Result"]


def amount(value: float, unit: str) -> str:
    if unit == "seconds" and value > 0:
        return words.duration(value)
    if unit == "ratio":
        return f"{value:.3f}×"
    digits = f"{value:,.0f}" if value == int(value) and abs(value) < 1e15 else f"{value:,.6g}"
    return digits if unit in ("", "bytes", "count") else f"{digits} {one_line(unit)}"


def movement(before: float, after: float, unit: str) -> str:
    if before == after:
        return "0"
    percent = f"{(after - before) / abs(before):+.1%}" if before else "from 0"
    return f"{exact(round(after - before), signed=True)} ({percent})" if unit == "bytes" else percent


def blame(step: Step) -> str:
    """A step is put down to one commit only where the one before it was measured too."""
    if step.commits and step.commits > 1:
        return f"{short_revision(step.since)}..{short_revision(step.revision)}"
    return short_revision(step.revision)


def mark(found: Mark) -> str:
    return f"The {found.cause} changed from '{found.before}' to '{found.after}'."


def verdict(check: GateResult) -> str:
    against = f" against {short_revision(check.base)}" if check.base else ""
    return f"{short_revision(check.revision)} {'passes' if check.passed else 'fails'}{against}"


def size_row(row: SizeCheck) -> list[str]:
    limits = [f"{row.max_bytes:,}"] if row.max_bytes is not None else []
    limits += [f"+{row.max_growth_bytes:,}"] if row.max_growth_bytes is not None else []
    return [
        one_line(row.metric),
        f"{row.bytes:,}",
        words.NOTHING if row.base_bytes is None else movement(row.base_bytes, row.bytes, "bytes"),
        "; ".join(limits) or words.NOTHING,
        "failed" if row.failures else "passed" if limits else words.NOTHING,
    ]


def time_row(row: TimeCheck) -> list[str]:
    found = row.comparison
    figures = [words.timing_of_builds(found), str(found.rounds)] if found else [words.NOTHING] * 2
    return [one_line(row.metric), *figures, "failed" if row.failures else "passed"]


def moved_row(row: Moved) -> list[str]:
    return [
        one_line(row.name),
        exact(row.bytes, signed=True) + {"new": " (new)", "gone": " (gone)"}.get(row.change or "", ""),
    ]


def worst_first(check: GateResult) -> list[SizeCheck]:
    """Those that changed, and can say how."""
    explained = [each for each in check.sizes if each.explanation]
    return sorted(explained, key=lambda each: (not each.failures, (each.base_bytes or 0) - each.bytes))
