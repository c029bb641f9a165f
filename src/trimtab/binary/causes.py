"""What the reference graph adds to a size report. Its code is loaded only when it has something to say."""

from collections.abc import Sequence

from trimtab.base.errors import InputError
from trimtab.base.model.size import SizeReport
from trimtab.base.model.why import LEAST_GROWTH, Retention
from trimtab.binary import analyse
from trimtab.binary.view import View

_MOST_LOADED = 64 << 20  # the graph would then take longer than the diff


def add_new_references(
    report: SizeReport,
    sides: Sequence[Sequence[str]],
    base: analyse.Measured,
    debug_files: Sequence[str],
    debug_folders: Sequence[str],
) -> None:
    if report.base_vmsize is None or report.vmsize < LEAST_GROWTH or len(sides[0]) > 1:
        return
    if report.base_vmsize + report.vmsize > _MOST_LOADED:
        report.notes.append(
            "It is too large for a diff to seek new references. 'trimtab why' tells what keeps a symbol."
        )
        return
    from trimtab.binary.graph.growth import new_references

    column = base.tally.columns.get("rawsymbols") or analyse.symbols_of(sides[1], debug_files, debug_folders)
    report.new_references = new_references(sides[0][0], column.names, debug_files, debug_folders)


def page_retention(
    sides: Sequence[Sequence[str]], view: View, debug_files: Sequence[str], debug_folders: Sequence[str]
) -> tuple[int, Retention] | None:
    """With the level of the rows that are symbols. Only one linked file has one."""
    styles = [view.style(source, False) for source in view.sources]
    if [*map(len, sides)] != [1] or not (style := next(filter(None, styles), None)):
        return None
    from trimtab.binary.graph.retention import retention

    try:
        return styles.index(style), retention(sides[0][0], style, debug_files, debug_folders)
    except InputError:  # the page does without
        return None
