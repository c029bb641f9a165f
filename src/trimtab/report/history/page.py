"""`history diff` as the size page, with a row at the top for each size that it compares."""

from dataclasses import replace

from trimtab.base.errors import InputError
from trimtab.base.model.history import RevisionDiff, short_revision
from trimtab.report.history import words
from trimtab.report.size.page import treemap_page
from trimtab.report.size.words import total


def diff_page(result: RevisionDiff) -> str:
    title = f"{short_revision(result.revision)} against {short_revision(result.base)}"
    if not result.diffs:
        raise InputError(f"There is no page of {title}: they have no size in common.", "Choose others.")
    facts = [
        f"{each.metric} went from {each.before:,} to {each.after:,} bytes: "
        f"{words.movement(each.before, each.after, 'bytes')}."
        if each.before != each.after
        else f"{each.metric} stayed at {each.after:,} bytes."
        for each in result.diffs
    ]
    reports = [each.report for each in result.diffs]
    rows = [replace(total(each.report), name=each.metric) for each in result.diffs]
    whole = replace(
        reports[0],
        rows=rows if len(rows) > 1 else reports[0].rows,
        unpacked=next((each.unpacked for each in reports if each.unpacked is not None), None),
        notes=list(dict.fromkeys(note for each in reports for note in each.notes)),
        warnings=result.warnings,
    )
    return treemap_page(title, "Where the bytes changed", facts, [whole])
