"""What the types of a config's keys can't check."""

import re
from collections.abc import Iterable
from pathlib import Path

from trimtab.base.config.commands import check_placeholders, split_command
from trimtab.base.config.schema import ProjectTable, SuiteTable
from trimtab.base.errors import InputError


def check_project(table: ProjectTable) -> None:
    for artifact in table.artifacts:
        if not artifact or Path(artifact).is_absolute() or ".." in Path(artifact).parts:
            raise InputError(
                f"The artifact '{artifact}' is not in the build folder.", "Give a path within it."
            )
    if table.build:
        check_placeholders(split_command(table.build), ("jobs",))


def check_tests(table: SuiteTable) -> None:
    runner = table.runner
    if runner == "command" and not table.run:
        raise InputError("[tests] names no command.", 'Add one: run = "{build}/my-tests"')
    for key, runners in {"run": ("command", "pytest"), "rerun": ("command",), "junit": ("command",)}.items():
        if getattr(table, key) and runner not in (*runners, "none"):
            raise InputError(f"'{key}' under [tests] is for another runner.", 'Set runner = "command".')
    if table.rerun and "{test}" not in " ".join(split_command(table.rerun)):
        raise InputError("'rerun' under [tests] doesn't say which test to run.", "Put {test} in it.")
    words = [word for command in (table.run, table.rerun) if command for word in split_command(command)]
    check_placeholders((*words, *table.env.values(), table.junit or ""), ("jobs", "junit", "skip", "test"))
    check_variables(table.env)


def check_variables(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(f"'{name}' can't name an environment variable.", "Use letters, digits and '_'.")


def check_patterns(kind: str, patterns: Iterable[str]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(
                f"The {kind} '{pattern}' is not a regular expression: {error}.", "Escape its special signs."
            ) from None
