"""The commands that cyclopts parses."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from trimtab import __version__
from trimtab.base.errors import InputError
from trimtab.base.store.destinations import reserve_outputs
from trimtab.cli.catalogue import CommandEntry, register
from trimtab.cli.spellings import spelled_out

_COMMANDS = {
    "init": CommandEntry("Inspect the project in this folder, and write its trimtab.toml.", "-- -DFAST=ON"),
    "evaluate": CommandEntry(
        "Build, test, weigh and time each profile, and decide which to use.", "--profiles lto,pgo"
    ),
    "tune": CommandEntry("Search the knobs for the smallest build, or the fastest.", "--goal size --write"),
    "build": CommandEntry("Build profiles, ready to ship.", "--profile pgo"),
    "knobs": CommandEntry("List what a profile can set, with each value's cost and flags.", "--compiler gcc"),
    "triage": CommandEntry("Tell which test failures a profile caused, and why.", "--profile lto --bisect"),
    "adopt": CommandEntry(
        "Patch the project, so that it builds a profile without trimtab.", "--profile pgo --dry-run"
    ),
    "size": CommandEntry(
        "Say where every byte of a binary goes, or what changed.", "app -d symbols -- old/app"
    ),
    "why": CommandEntry(
        "Say what keeps a symbol or a file in a binary, and what would go with it.", "app main"
    ),
    "advise": CommandEntry("Rank the ways to make a binary or a project smaller.", "--options"),
    "footprint": CommandEntry(
        "Weigh what a runtime adds to an app, for each choice of options.", "--markdown -"
    ),
    "history": CommandEntry(
        "Record sizes and times commit by commit, chart them, and gate CI on them.", "record", is_group=True
    ),
    "rank": CommandEntry(
        "Find which of a model's matrices are nearly low-rank, while it runs.", "model.onnx --inputs calls"
    ),
    "compare": CommandEntry(
        "Time commands against the first one.", "'./old input' './new input' --metric cpu"
    ),
    "doctor": CommandEntry(
        "List the tools found, what each enables, and how to get the rest.", "--compiler clang"
    ),
    "clean": CommandEntry("Free the disk that builds take. History and reports stay.", "--dry-run"),
    "demo": CommandEntry("Evaluate a small tensor runtime that comes with trimtab.", "--html demo.html"),
    "completion": CommandEntry("Print a script that completes commands and options in a shell.", "bash"),
    "schema": CommandEntry("Print a JSON Schema of trimtab.toml, for editors.", "> trimtab.schema.json"),
}

app = App(
    name="trimtab",
    help="Would LTO, a size build, PGO or BOLT make your release smaller or faster?",
    version=__version__,
    help_format="plaintext",  # loading Markdown would be a fifth of the time
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
register(app, "trimtab.cli", "trimtab", _COMMANDS)


def run_command(arguments: Sequence[str]) -> int:
    if list(arguments[:1]) == ["size"]:
        arguments = ["size", *spelled_out(app["size"], arguments[1:])]
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        command = f"{arguments[0]} " if arguments and arguments[0] in _COMMANDS else ""
        raise InputError(str(error), f"See 'trimtab {command}--help'.") from None
    finally:
        reserve_outputs()  # for a process that goes on to use the API
    return status or 0
