import inspect
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from trimtab.cli import outputs
from trimtab.cli.app import app
from trimtab.cli.size_options import OPTIONS

_FILES = ("FILE", "DIR", "OUT")


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish", "powershell"], Parameter(help="The shell.")], /
) -> None:
    summary = app["size"].help
    del app["size"]
    app.command(_size_for_cyclopts(), name="size", help=summary)
    outputs.write_output(outputs.STDOUT, app.generate_completion(shell=shell).encode())


def _size_for_cyclopts() -> Any:
    """`size` has a parser of its own, so cyclopts must be told its options."""
    parameters = [inspect.Parameter("file", inspect.Parameter.VAR_POSITIONAL, annotation=Path)]
    for number, option in enumerate(each for each in OPTIONS if "--help" not in each.spellings):
        kind: Any = Path if option.value in _FILES else str if option.value else bool
        kind = Literal[*option.value.split("|")] if "|" in option.value else kind
        about = Annotated[kind, Parameter(name=option.spellings.split(), help=option.help)]
        parameters.append(
            inspect.Parameter(
                f"option{number}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=about
            )
        )
    stand_in: Any = lambda: None  # noqa: E731
    stand_in.__signature__ = inspect.Signature(parameters)
    return stand_in
