"""The options that every history command takes."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration

if TYPE_CHECKING:
    from trimtab.report.history.terminal import HistoryTerminal
    from trimtab.workflows.history.context import History

Metrics = Annotated[list[str] | None, Parameter(help="Only metrics with this name. * matches anything.")]
Span = Annotated[
    str | None, Parameter(help="A..B, a revision, or 'all' for every record. Default: HEAD's history.")
]
Last = Annotated[
    int | None, Parameter(help="Only this many of the latest.", validator=validators.Number(gte=1))
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    config: options.ConfigFile = None
    workdir: options.Workdir = None
    store: Annotated[
        Path | None, Parameter(help="The store. Default: history/history.db in the work folder.")
    ] = None
    json: options.Json = None

    def opened(
        self, *others: str | None, compiler: str | None = None, builds: bool = False, create: bool = False
    ) -> "AbstractContextManager[History]":
        """`others` are the command's further outputs. Only one that builds needs a config file."""
        from trimtab.workflows.history.context import open_history

        outputs.check_outputs(self.json, *others)
        config = (
            configuration.read_config(self.config, compiler)
            if builds
            else configuration.read_or_default_config(self.config)
        )
        return open_history(config, self.workdir, self.store, TerminalProgress(), create=create or builds)

    def finish(self, result: object, *others: str | None) -> "HistoryTerminal":
        outputs.write_json(self.json, result)
        return self.terminal(*others)

    def terminal(self, *others: str | None) -> "HistoryTerminal":
        from trimtab.report.history.terminal import HistoryTerminal

        return HistoryTerminal(stderr=outputs.STDOUT in (self.json, *others))


DEFAULTS = Common()
