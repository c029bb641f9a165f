"""Bloaty's command line, with additions. getopt parses it, since cyclopts and argparse start too slowly."""

import getopt
from collections.abc import Sequence
from typing import NamedTuple

from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.size import DEFAULT_ROWS

_SEE_HELP = "See 'trimtab size --help'."
_USAGE = """Usage: trimtab size [OPTION]... FILE... [-- BASE...]

Say where every byte of a binary goes. With BASE, say what changed.
A FILE or a BASE is a binary, an archive, a wheel, an IREE module or a snapshot.
"""
_EXAMPLES = """
An OUT of - is standard output. For example:

  trimtab size app -d compileunits,symbols
  trimtab size app -d symbols -- old/app
  trimtab size app -d directories,symbols --html size.html
  trimtab size app --save app.size
"""


class _Option(NamedTuple):
    spellings: str
    value: str  # its placeholder, or its choices with | between, or nothing for a switch
    help: str


OPTIONS = [
    _Option("-d", "SOURCE,...", "What to split by, nested. Default: sections."),
    _Option("--list-sources", "", "List the sources."),
    _Option("-n", "N", f"Rows at each level, or 0 for all. Default: {DEFAULT_ROWS}."),
    _Option("-s", "vm|file|both", "The size to sort by."),
    _Option("-C --demangle", "none|short|full", "How to show symbols. Default: short."),
    _Option("-w", "", "Don't cut long names in the table."),
    _Option("--domain", "vm|file|both", "The sizes to show."),
    _Option("--source-filter", "PATTERN", "Keep only rows with a name that matches."),
    _Option("--group", "NAME=PATTERN", "Gather the first source's rows that match."),
    _Option("-c", "FILE", "Read custom sources from a Bloaty config."),
    _Option("--no-fold", "", "In a diff, keep compiler suffixes and checkout folders apart."),
    _Option("--debug-file", "FILE", "Take symbols and debug information from this file."),
    _Option("--debug-dir", "DIR", "Look for debug files here too."),
    _Option("--csv", "", "Print CSV in place of the table."),
    _Option("--tsv", "", "Print TSV in place of the table."),
    _Option("--json", "OUT", "Write JSON."),
    _Option("--markdown", "OUT", "Write Markdown for a pull request."),
    _Option("--html", "OUT", "Write a page with a treemap."),
    _Option("--save", "OUT", "Write a snapshot of the FILEs."),
    _Option("-h --help", "", "Show this."),
]
_BY_SPELLING = {spelling: option for option in OPTIONS for spelling in option.spellings.split()}


class Given:
    """Options are asked for by their first spelling. As in Bloaty, they may follow the '--' too."""

    def __init__(self, arguments: Sequence[str]) -> None:
        split = arguments.index("--") if "--" in arguments else len(arguments)
        self._values: dict[str, list[str]] = {}
        self.sides = [self._parse(arguments[:split])]
        if split < len(arguments):
            self.sides.append(self._parse(arguments[split + 1 :]))

    def _parse(self, arguments: Sequence[str]) -> list[str]:
        short = "".join(
            name[1] + ":" * bool(each.value) for name, each in _BY_SPELLING.items() if len(name) == 2
        )
        long = [name[2:] + "=" * bool(each.value) for name, each in _BY_SPELLING.items() if len(name) > 2]
        try:
            found, files = getopt.gnu_getopt(list(arguments), short, long)
        except getopt.GetoptError as error:
            is_unknown = len(error.opt) > 1 and f"--{error.opt}" not in _BY_SPELLING
            near = did_you_mean(f"--{error.opt}", _BY_SPELLING) if is_unknown else ""
            raise InputError(
                f"{error.msg.capitalize()}.", near if near.endswith("?") else _SEE_HELP
            ) from None
        for spelling, value in found:
            option = _BY_SPELLING[spelling]
            if "|" in option.value and value not in option.value.split("|"):
                raise InputError(f"{spelling} takes {option.value}, not '{value}'.", _SEE_HELP)
            self._values.setdefault(option.spellings.split()[0], []).append(value)
        return files

    def __contains__(self, option: str) -> bool:
        return option in self._values

    def every(self, option: str) -> list[str]:
        return self._values.get(option, [])

    def last(self, option: str, default: str = "") -> str:
        return self._values.get(option, [default])[-1]

    @property
    def rows(self) -> int | None:
        if "-n" in self and not (self.last("-n").isdecimal() and len(self.last("-n")) < 16):
            raise InputError(f"-n takes a count of rows, not '{self.last('-n')}'.", "Give 0 for all.")
        return int(self.last("-n")) if "-n" in self else None

    @property
    def groups(self) -> list[tuple[str, str]]:
        groups = [text.partition("=")[::2] for text in self.every("--group")]
        if not all(name and pattern for name, pattern in groups):
            raise InputError("--group takes NAME=PATTERN.", "For example: --group 'vendored=^third_party/'.")
        return groups


def help_text() -> str:
    heads = [f"{', '.join(each.spellings.split())} {each.value}" for each in OPTIONS]
    lines = "".join(f"  {head:<32}{each.help}\n" for head, each in zip(heads, OPTIONS, strict=True))
    return f"{_USAGE}\n{lines}{_EXAMPLES}"
