"""The options that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.base.errors import InputError
from trimtab.cli.outputs import STDOUT
from trimtab.report.terminal import Terminal


def switch(text: str) -> Parameter:
    return Parameter(help=text, show_default=False)


Json = Annotated[
    str | None,
    Parameter(
        help="Write the result as JSON to this file, or - for standard output.", allow_leading_hyphen=True
    ),
]
Markdown = Annotated[
    str | None,
    Parameter(
        help="Write Markdown for a pull request to this file, or - for standard output.",
        allow_leading_hyphen=True,
    ),
]
Html = Annotated[str | None, Parameter(help="Write a copy of the report's page to this file.")]
ConfigFile = Annotated[Path | None, Parameter(help="The config file. Default: trimtab.toml in this folder.")]
Workdir = Annotated[
    Path | None, Parameter(help="Where builds and reports go. Default: .trimtab beside the config.")
]
Compiler = Annotated[str | None, Parameter(help="clang, gcc or a path, in place of the config's.")]
Fresh = Annotated[bool, switch("Forget every cached stage first.")]
Profiles = Annotated[str | None, Parameter(help="Profiles, with commas between. Default: lto,size,pgo,bolt.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Building:
    """Each is the API's argument of the same name."""

    config: ConfigFile = None
    workdir: Workdir = None
    compiler: Compiler = None
    use_training: Annotated[
        Path | None, Parameter(help="Use this saved training, and run no training workloads.")
    ] = None
    fresh: Fresh = False


BUILDING = Building()


def split_names(*given: str | None) -> list[str]:
    lists = [text for text in given if text is not None]
    names = [name.strip() for text in lists for name in text.split(",") if name.strip()]
    if lists and not names:
        raise InputError("No profile is named.", "Name one or more, such as lto,pgo.")
    return names


def terminal(*destinations: str | None) -> Terminal:
    """Tables give way to a report on standard output."""
    return Terminal(stderr=STDOUT in destinations)
