"""A footprint, in a terminal and in Markdown."""

from trimtab.base.model.footprint import Cell, Footprint, OptionCost
from trimtab.report import words
from trimtab.report.escape import markdown_table, markdown_text, one_line
from trimtab.report.size.words import exact
from trimtab.report.terminal import Terminal

_MOST_FILES = 12
_CELLS = ["Cell", "Added bytes", "Less padding", "App", "Baseline"]
_OPTIONS = ["Axis", "Value", "Against", "Costs, in bytes", "Less padding"]


class FootprintTerminal(Terminal):
    def footprint(self, result: Footprint) -> None:
        self._line("", f"\n{_title(result)}")
        self._table([_CELLS[0], *(f">{each}" for each in _CELLS[1:])], map(_cell_row, result.cells))
        if result.options:
            self._table(
                [*_OPTIONS[:3], *(f">{each}" for each in _OPTIONS[3:])], map(_option_row, result.options)
            )
        first = next(each for each in result.cells if each.status == "built")
        self._table([f"In {first.name}", ">Added bytes"], _file_rows(first))
        for remark in _remarks(result):
            self._line("", remark)
        if len(result.cells) > 1:
            self._line("", "For another cell's files, pass --cell, --markdown or --json.")


def footprint_markdown(result: Footprint) -> str:
    lines = [
        f"### {markdown_text(_title(result))}",
        "",
        *markdown_table(_CELLS, map(_cell_row, result.cells)),
    ]
    lines += markdown_table(_OPTIONS, map(_option_row, result.options))
    lines += [*(f"- {markdown_text(each)}" for each in [*_remarks(result), *result.warnings]), ""]
    lines += ["<details><summary>By source file</summary>", ""]
    for cell in result.cells:
        lines += markdown_table([markdown_text(cell.name), "Added bytes"], _file_rows(cell))
    return "\n".join([*lines, "</details>", ""])


def _title(result: Footprint) -> str:
    baseline = {"c": "a C program", "c++": "a C++ program"}.get(result.baseline, result.baseline)
    return f"What {result.project} adds: {result.app} against {baseline}"


def _cell_row(cell: Cell) -> list[str]:
    sizes = (cell.added_bytes, cell.unpadded_bytes, cell.app_bytes, cell.baseline_bytes)
    shown = [f"{each:,}" for each in sizes] if cell.status == "built" else ["failed", *[words.NOTHING] * 3]
    return [one_line(cell.name) + " (its app fails)" * (cell.runs is False), *shown]


def _option_row(cost: OptionCost) -> list[str]:
    spans = [(cost.low, cost.high), (cost.unpadded_low, cost.unpadded_high)]
    shown = [" to ".join(dict.fromkeys(exact(each, signed=True) for each in span)) for span in spans]
    return [*map(one_line, (cost.axis, cost.value, cost.against)), *shown]


def _file_rows(cell: Cell) -> list[list[str]]:
    largest = set(sorted(cell.files, key=lambda share: -abs(share.bytes))[:_MOST_FILES])
    rows = [[one_line(each.name), f"{each.bytes:,}"] for each in cell.files if each in largest]
    rest = [each.bytes for each in cell.files if each not in largest]
    return [*rows, [f"[{len(rest)} others]", f"{sum(rest):,}"]] if rest else rows


def _remarks(result: Footprint) -> list[str]:
    remarks = [f"{each.name} failed. {each.reason}" for each in result.cells if each.reason]
    if ran := sum(bool(each.runs) for each in result.cells):
        remarks.append(f"The app ran in {ran} of {len(result.cells)} cells.")
    libraries = {each.name: each.counted for cell in result.cells for each in cell.libraries}
    for counted, text in (
        (True, "Counted, since only the app loads them"),
        (False, "Not counted, being provided"),
    ):
        if names := [name for name, is_counted in libraries.items() if is_counted == counted]:
            remarks.append(f"{text}: {', '.join(names)}.")
    if result.baseline == "c" and any(
        name.startswith(("libstdc++", "libc++")) and is_counted for name, is_counted in libraries.items()
    ):
        remarks.append('If your users\' apps are C++ anyway, set baseline = "c++".')
    return remarks
