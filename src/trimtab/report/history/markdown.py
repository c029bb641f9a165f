"""`check` and `diff` as comments for a pull request."""

from trimtab.base.model.history import GateResult, RevisionDiff, short_revision
from trimtab.report.escape import markdown_table, markdown_text
from trimtab.report.history import words
from trimtab.report.size.markdown import rows_table
from trimtab.report.why import new_reference

_MOST_ROWS = 60  # a comment on GitHub holds 65,536 characters
_MOST_EXPLAINED = 6
_LONGEST_NAME = 200


def check_markdown(check: GateResult) -> str:
    lines = [f"## {markdown_text(check.project)}: {words.verdict(check)}", ""]
    lines += _bullets([f"**{markdown_text(each)}**" for each in check.failures])
    sizes = sorted(check.sizes, key=lambda each: (not each.failures, each.bytes == each.base_bytes))
    lines += markdown_table(words.SIZES, map(words.size_row, sizes[:_MOST_ROWS]))
    lines += markdown_table(
        words.TIMES, map(words.time_row, sorted(check.times, key=lambda each: not each.failures)[:_MOST_ROWS])
    )
    for row in words.worst_first(check)[:_MOST_EXPLAINED]:
        assert row.explanation is not None
        lines += [f"### What changed in {markdown_text(row.metric)}", ""]
        lines += [line for each in row.new_references for line in (markdown_text(new_reference(each)), "")]
        for heading, moved in (("Where", row.explanation.files), ("Symbol", row.explanation.symbols)):
            lines += markdown_table(
                [heading, "Bytes"],
                ([name[:_LONGEST_NAME], size] for name, size in map(words.moved_row, moved)),
            )
    left_out = max(0, len(sizes) - _MOST_ROWS) + max(0, len(check.times) - _MOST_ROWS)
    remarks = [*check.notes, *check.warnings, *[f"{left_out} more rows are in the JSON."] * bool(left_out)]
    return "\n".join([*lines, *_bullets(list(map(markdown_text, remarks)))])


def diff_markdown(result: RevisionDiff) -> str:
    lines = [f"## {short_revision(result.revision)} against {short_revision(result.base)}", ""]
    for each in result.diffs:
        lines += [f"### {markdown_text(each.metric)}: {words.movement(each.before, each.after, 'bytes')}", ""]
        lines += rows_table(each.report, "both") if each.report.rows else []
    return "\n".join([*lines, *_bullets(list(map(markdown_text, result.warnings)))])


def _bullets(items: list[str]) -> list[str]:
    return [*(f"- {each}" for each in items[:_MOST_ROWS]), ""] if items else []
