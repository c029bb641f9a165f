"""Turns the stored labels of a tally into the names that a report's sources show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SortBy
from trimtab.binary.core import limits
from trimtab.binary.names.groups import Group, Rewrite, compile_pattern, regrouped, rewrite
from trimtab.binary.names.symbols import HeadStart, Style
from trimtab.binary.sources import SOURCES
from trimtab.binary.tally import Column, SizeTally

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

    def style(self, source: str, is_diff: bool) -> Style | None:
        """How a source shows symbols, if it does."""
        name = self.built_in(source)
        is_symbols = SOURCES[name][0] == "rawsymbols"
        return Style(_DEMANGLED.get(name, self.demangle), self.fold and is_diff) if is_symbols else None

    def names_owners(self, source: str) -> bool:
        """Source files, lines and symbols do. Sections and the like only say where a byte lies."""
        return SOURCES[self.built_in(source)][0] in ("units", "inlines", "rawsymbols")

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
        if self.sort not in get_args(SortBy) or self.demangle not in get_args(Demangle):
            raise InputError(f"Can't sort by '{self.sort}' and demangle as '{self.demangle}'.", "Check both.")
        if not 0 <= self.rows < 10**15:
            raise InputError(f"{self.rows} is no count of rows.", "Give a positive number, or 0 for all.")
        return tuple(dict.fromkeys(SOURCES[self.built_in(source)][0] for source in self.sources))


def named_columns(
    sides: Sequence[SizeTally], view: View, notes: list[str], ahead: HeadStart | None
) -> list[Column]:
    """A column for each source, over the rows of the new side and then those of the base, if there is one."""
    columns = []
    for level, source in enumerate(view.sources):
        built_in = view.built_in(source)
        parts = [side.columns[SOURCES[built_in][0]] for side in sides]
        if built_in in ("compileunits", "directories", "inlines"):
            parts = _source_files(parts, built_in, view.fold, notes)
        column = Column.join(parts)
        if style := view.style(source, len(sides) > 1):
            column = _symbols(column, style, ahead)
        own = view.custom[source].rewrites if source in view.custom else ()
        for rewrites in filter(None, (own, () if level else view.rewrites())):
            column = column._replace(names=[regrouped(name, rewrites) for name in column.names])
        columns.append(column.renamed(column.names))
    return columns


def _symbols(column: Column, style: Style, ahead: HeadStart | None) -> Column:
    if ahead and ahead.style == style and ahead.has_started:
        return column.renumbered(*ahead.finish(column.names))
    return column.renumbered(*style.apply(column.names))


def _source_files(parts: list[Column], source: str, folded: bool, notes: list[str]) -> list[Column]:
    from trimtab.binary.names import paths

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
