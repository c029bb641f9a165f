"""The commands that cyclopts parses. Each is imported only when it runs."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from trimtab import __version__
from trimtab.errors import InputError

_COMMANDS = {
    "evaluate": "Build, test, weigh and time each profile, and decide which to use.",
    "build": "Build profiles, ready to ship.",
    "triage": "Tell which test failures a profile caused, and why.",
    "adopt": "Patch the project, so that it builds a profile without trimtab.",
    "size": "Say where every byte of a binary goes, or what changed.",  # only listed here: see cli/main.py
    "footprint": "Weigh what a runtime adds to an app, for each choice of options.",
    "history": "Record sizes and times commit by commit, chart them, and gate CI on them.",
    "rank": "Find which of a model's matrices are nearly low-rank, while it runs.",
    "compare": "Time commands against the first one.",
    "doctor": "List the tools found, what each enables, and how to get the rest.",
    "clean": "Free the disk that builds take. History and reports stay.",
    "demo": "Evaluate a small tensor runtime that comes with trimtab.",
}

app = App(
    name="trimtab",
    help="Would LTO, a size build, PGO or BOLT make your release smaller or faster?",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for order, (name, summary) in enumerate(_COMMANDS.items()):
    app.command(f"trimtab.cli.{name}:{name}", name=name, help=summary, sort_key=order)


def run_command(arguments: Sequence[str]) -> int:
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        command = f"{arguments[0]} " if arguments and arguments[0] in _COMMANDS else ""
        raise InputError(str(error), f"See 'trimtab {command}--help'.") from None
    return status or 0
