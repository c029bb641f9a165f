"""`trimtab history show`. It stands alone, so that it imports little."""

from trimtab.cli import outputs
from trimtab.cli.history.common import DEFAULTS, Common, Last, Metrics, Span
from trimtab.report.json import as_compact_json


def show(
    range: Span = None, /, *, metric: Metrics = None, last: Last = None, common: Common = DEFAULTS
) -> None:
    from trimtab.workflows.history.changes import find_steps, whole_report
    from trimtab.workflows.history.timeline import read_timeline

    with common.opened() as history:
        timeline = read_timeline(history, range, metric or (), last)
    steps = [find_steps(timeline, each) for each in timeline.series]
    if common.json:
        outputs.write_output(common.json, as_compact_json(whole_report(timeline, steps, history.warnings)))
    common.terminal().timeline(timeline, steps)
