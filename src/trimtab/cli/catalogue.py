"""Commands as --help lists them. Each is imported only when it runs."""

from collections.abc import Mapping
from typing import NamedTuple

from cyclopts import App


class CommandEntry(NamedTuple):
    summary: str
    example: str  # its arguments
    target: str | None = None  # module:function, where they don't both bear the command's name
    is_group: bool = False


def register(app: App, package: str, usage: str, entries: Mapping[str, CommandEntry]) -> None:
    examples = {name: f"  {usage} {name} {each.example}".rstrip() for name, each in entries.items()}
    app.help_epilogue = "\n".join(["Examples:", *examples.values()])
    for order, (name, entry) in enumerate(entries.items()):
        path = f"{package}.{entry.target or f'{name}:{name}'}"
        if entry.is_group:
            app.command(path, name=name, help=entry.summary, sort_key=order)
        else:
            epilogue = f"Example:\n{examples[name]}"
            app.command(path, name=name, help=entry.summary, sort_key=order, help_epilogue=epilogue)
