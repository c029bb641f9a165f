"""The options that commands share."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.config.load import Config, load_config, locate_compiler
from trimtab.errors import InputError
from trimtab.report.files import as_json
from trimtab.report.terminal import Terminal
from trimtab.store.files import write_atomically

STDOUT = "-"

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
Fresh = Annotated[bool, Parameter(help="Forget every cached stage first.", show_default=False)]
Profiles = Annotated[str | None, Parameter(help="Profiles, with commas between. Default: lto,size,pgo,bolt.")]
UseTraining = Annotated[
    Path | None, Parameter(help="Use this saved training, and run no training workloads.")
]


def read_config(path: Path | None, compiler: str | None, use_training: Path | None = None) -> Config:
    config = load_config(path).with_compiler(locate_compiler(compiler, Path.cwd()))
    return config.with_training(use_training.absolute()) if use_training else config


def split_names(*lists: str) -> list[str]:
    names = [name.strip() for text in lists for name in text.split(",") if name.strip()]
    if not names:
        raise InputError("No profile is named.", "Name one or more, such as lto,pgo.")
    return names


def check_outputs(*destinations: str | None) -> None:
    """A mistyped path should not come to light after an hour of builds."""
    if destinations.count(STDOUT) > 1:
        raise InputError("Only one report can go to standard output.", "Name a file for the other.")
    for destination in destinations:
        if destination is None or destination == STDOUT:
            continue
        path = Path(destination).absolute()
        nearest = next(each for each in (path, *path.parents) if each.exists())
        if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
            raise InputError(
                f"Can't write the file '{destination}'.", "Name a file in a folder that you may write to."
            )


def write_output(destination: str | None, data: bytes) -> None:
    if destination == STDOUT:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif destination:
        path = Path(destination)
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
            path.write_bytes(data)
        else:
            write_atomically(path, data)


def write_json(destination: str | None, result: object) -> None:
    if destination:
        write_output(destination, as_json(result))


def terminal(*destinations: str | None) -> Terminal:
    """Tables give way to a report on standard output."""
    return Terminal(stderr=STDOUT in destinations)
