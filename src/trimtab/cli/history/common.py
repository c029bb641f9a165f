"""The options that every history command takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress

if TYPE_CHECKING:
    from trimtab.report.history.terminal import HistoryTerminal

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

    def arguments(self, *others: str | None) -> api.history.Keywords:
        """For the API, once it is known that the JSON and the command's `others` can be written."""
        outputs.check_outputs(self.json, *others)
        progress = TerminalProgress()
        return {"config": self.config, "workdir": self.workdir, "store": self.store, "progress": progress}

    def finish(self, result: object, *others: str | None) -> "HistoryTerminal":
        outputs.write_json(self.json, result)
        return self.terminal(*others)

    def terminal(self, *others: str | None) -> "HistoryTerminal":
        from trimtab.report.history.terminal import HistoryTerminal

        return HistoryTerminal(stderr=outputs.STDOUT in (self.json, *others))


DEFAULTS = Common()
