"""Bloaty's spellings that cyclopts lacks: a long option cut short, and options after the '--'."""

import getopt
from collections.abc import Sequence

from cyclopts import App

from trimtab.base.errors import InputError, did_you_mean

BEFORE_BASE = "--"

_SEE_HELP = "See 'trimtab size --help'."


def spelled_out(command: App, arguments: Sequence[str]) -> list[str]:
    """The options in full, and then the files, among which BEFORE_BASE stays."""
    takes_value = dict.fromkeys(command.help_flags, False)
    for each in command.assemble_argument_collection():
        takes_value |= {name: not each.is_flag() for name in each.names if name.startswith("-")}
    if BEFORE_BASE not in arguments:
        options, files = _parsed(arguments, takes_value)
        return [*options, "--", *files]
    split = arguments.index(BEFORE_BASE)
    options, files = _parsed(arguments[:split], takes_value)
    later_options, base = _parsed(arguments[split + 1 :], takes_value)
    return [*options, *later_options, "--", *files, BEFORE_BASE, *base]


def _parsed(arguments: Sequence[str], takes_value: dict[str, bool]) -> tuple[list[str], list[str]]:
    short = "".join(name[1] + ":" * takes for name, takes in takes_value.items() if len(name) == 2)
    long = [name[2:] + "=" * takes for name, takes in takes_value.items() if len(name) > 2]
    try:
        found, files = getopt.gnu_getopt(list(arguments), short, long)
    except getopt.GetoptError as error:
        is_unknown = len(error.opt) > 1 and f"--{error.opt}" not in takes_value
        near = did_you_mean(f"--{error.opt}", takes_value) if is_unknown else ""
        raise InputError(f"{error.msg.capitalize()}.", near if near.endswith("?") else _SEE_HELP) from None
    return [f"{name}={value}" if takes_value[name] else name for name, value in found], files
