"""Turns the stored labels of a tally into the names that a report's sources show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trimtab.errors import InputError, did_you_mean
from trimtab.model.size import DEFAULT_ROWS, Demangle, SortBy
from trimtab.size.core import limits
from trimtab.size.names.demangle import demangle_all
from trimtab.size.names.fold import fold
from trimtab.size.names.groups import Group, Rewrite, compile_pattern, regrouped, rewrite
from trimtab.size.sources import SOURCES
from trimtab.size.tally import Column, Tally

_DEMANGLED = {"shortsymbols": "short", "fullsymbols": "full", "rawsymbols": "none"}


class View(NamedTuple):
    sources: Sequence[str] = ("sections",)
    rows: int = DEFAULT_ROWS
    sort: SortBy = "both"
    demangle: Demangle = "short"
    source_filter: str | None = None
    custom: Mapping[str, Group] = {}  # sources of the user's own
    groups: Sequence[tuple[str, str]] = ()  # a name and a pattern, for the first source
    fold: bool = True

    def built_in(self, source: str) -> str:
        name = self.custom[source].base if source in self.custom else source
        if name not in SOURCES:
            known = SOURCES if source in self.custom else [*SOURCES, *self.custom]
            raise InputError(f"There is no source '{name}'.", did_you_mean(name, known, shown=20))
        return name

    def rewrites(self) -> list[Rewrite]:
        return [rewrite(pattern, name) for name, pattern in self.groups]

    def stored_sources(self) -> tuple[str, ...]:
        """It checks the view too, so that a slip shows before any file is read."""
        self.rewrites()
        compile_pattern(self.source_filter or "")
        if not 0 < len(self.sources) <= limits.SOURCES:
            raise InputError(
                f"Name from 1 to {limits.SOURCES} sources.", "For example: -d compileunits,symbols."
            )
        if self.rows < 0:
            raise InputError(f"{self.rows} is no count of rows.", "Give a positive number, or 0 for all.")
        return tuple(dict.fromkeys(SOURCES[self.built_in(source)][0] for source in self.sources))


def named_columns(sides: Sequence[Tally], view: View, notes: list[str]) -> list[Column]:
    """A column for each source, over the rows of the new side and then those of the base, if there is one."""
    columns = []
    for level, source in enumerate(view.sources):
        built_in = view.built_in(source)
        stored = SOURCES[built_in][0]
        parts = [side.columns[stored] for side in sides]
        if stored in ("units", "inlines"):
            parts = _source_files(parts, built_in, view.fold, notes)
        alone = [Tally({stored: part}, side.sizes) for part, side in zip(parts, sides, strict=True)]
        column = Tally.join(alone).columns[stored]
        if stored == "rawsymbols":
            column = _symbols(column, _DEMANGLED.get(built_in, view.demangle), view.fold and len(sides) > 1)
        for rewrites in (
            view.custom[source].rewrites if source in view.custom else (),
            () if level else view.rewrites(),
        ):
            if rewrites:
                column = column._replace(names=[regrouped(name, rewrites) for name in column.names])
        columns.append(column.renamed(column.names))
    return columns


def _symbols(column: Column, demangle: str, folded: bool) -> Column:
    if folded:
        column = column.renamed(list(map(fold, column.names)))
    if demangle == "none":
        return column
    return column._replace(names=demangle_all(column.names, demangle == "short", keep_hashes=not folded))


def _source_files(parts: list[Column], source: str, folded: bool, notes: list[str]) -> list[Column]:
    from trimtab.size.names import paths

    name = paths.unit_path if source == "directories" else paths.unit_name
    names = [[name(each) for each in part.names] for part in parts]
    if folded and len(parts) > 1:
        new, base = (
            ([each.rpartition(":")[0] for each in side] for side in names) if source == "inlines" else names
        )
        if moved := paths.moved_root(base, new):
            before, after = moved
            names[1] = [after + each[len(before) :] if each.startswith(before) else each for each in names[1]]
            note = f"The base's source files under {before} are matched with those under {after}."
            notes += [] if note in notes else [note]
    return [part._replace(names=each) for part, each in zip(parts, names, strict=True)]
