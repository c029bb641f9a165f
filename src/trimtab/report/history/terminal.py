"""History's results in a terminal."""

from collections.abc import Sequence

from trimtab.base.model.history import Gap, GateResult, Recorded, RevisionDiff, short_revision
from trimtab.report.escape import one_line
from trimtab.report.history import words
from trimtab.report.size.table import size_table
from trimtab.report.terminal import Terminal
from trimtab.report.why import new_reference
from trimtab.workflows.history.changes import Steps, find_marks, listed_steps
from trimtab.workflows.history.timeline import Series, Timeline

_MOST_LINES = 20
_MOST_EXPLAINED = 3
_TREND_POINTS = 24
_BARS = "▁▂▃▄▅▆▇█"


class HistoryTerminal(Terminal):
    def say(self, text: str) -> None:
        self._line("", text)

    def recorded(self, result: Recorded) -> None:
        if len(result.revisions) == 1 and result.points:
            self._table(
                ["Metric", ">Value"],
                ([one_line(each.metric), words.amount(each.value, each.unit)] for each in result.points),
            )
        only = (
            f" {result.revisions[0].short}"
            if len(result.revisions) == 1
            else f" {len(result.revisions)} revisions"
        )
        skipped = (
            f" {result.skipped} had {'its' if result.skipped == 1 else 'their'} records already."
            * bool(result.skipped)
        )
        self.say(f"Measured{only}.{skipped}")
        self._gaps(result.gaps)
        if found := result.culprit:
            before, after = (words.amount(each, found.unit) for each in (found.before, found.after))
            movement = words.movement(found.before, found.after, found.unit)
            self._line(f"{short_revision(found.revision)} ", one_line(found.title))
            self.say(f"  {one_line(found.metric)} went from {before} to {after}: {movement}.")
            if suspects := ", ".join(map(short_revision, found.suspects)):
                self.say(f"  These come just before it and don't build, so one may be the cause: {suspects}.")

    def timeline(self, timeline: Timeline, steps: Sequence[Steps]) -> None:
        if not (revisions := timeline.revisions[timeline.start :]):
            self.say("Nothing is recorded for these commits.")
            return
        self.say(f"{len(revisions):,} revisions, from {revisions[0].short} to {revisions[-1].short}.")
        self._table(
            ["Metric", ">Latest", "Trend", ">Points", ">Steps"],
            map(self._series_row, timeline.series_in_range, steps),
        )
        recent = [
            each
            for series, own in zip(timeline.series, steps, strict=True)
            for each in listed_steps(timeline, series, own.latest(_MOST_LINES))
        ]
        recent = sorted(recent, key=lambda each: each[0])[-_MOST_LINES:]
        if recent:
            self._table(
                ["Step at", "Metric", ">Change", "Commit"],
                (
                    [
                        words.blame(step),
                        one_line(step.metric),
                        words.movement(step.before, step.after, step.unit),
                        f"one of {step.commits}: try backfill --bisect"
                        if (step.commits or 1) > 1
                        else one_line(timeline.revisions[at].title)[:60],
                    ]
                    for at, step in recent
                ),
            )
        self._earlier(sum(len(each.places) for each in steps), "steps")
        marks = find_marks(timeline)
        for mark in marks[-_MOST_LINES:]:
            self._line(f"{short_revision(mark.revision)} ", one_line(words.mark(mark)))
        self._earlier(len(marks), "changes of setting")
        self._gaps(timeline.gaps)

    def _series_row(self, series: Series, steps: Steps) -> list[str]:
        values = series.values[-_TREND_POINTS:].tolist()
        # Noise would fill the whole height if the scale were only as tall as the values' range.
        low, span = (
            min(values),
            max(max(values) - min(values), 0 if series.metric.exact else abs(min(values)) / 5),
        )
        trend = "".join(_BARS[round(7 * (each - low) / (span or 1))] for each in values)
        return [
            one_line(series.metric.name),
            words.amount(values[-1], series.metric.unit),
            trend if self._console.encoding.startswith("utf") else "",
            f"{len(series.values):,}",
            f"{len(steps.places):,}",
        ]

    def _gaps(self, gaps: Sequence[Gap]) -> None:
        for gap in gaps[-_MOST_LINES:]:
            self._line(f"{short_revision(gap.revision)} ", one_line(f"is a gap. {gap.reason}"))
        self._earlier(len(gaps), "gaps")

    def _earlier(self, count: int, what: str) -> None:
        if count > _MOST_LINES:
            self.say(f"--json has the {count - _MOST_LINES:,} earlier {what}.")

    def check(self, check: GateResult) -> None:
        for header, rows in (
            (words.SIZES, map(words.size_row, check.sizes)),
            (words.TIMES, map(words.time_row, check.times)),
        ):
            if listed := list(rows):
                self._table([header[0], *(f">{each}" for each in header[1:-1]), header[-1]], listed)
        for row in words.worst_first(check)[:_MOST_EXPLAINED]:
            assert row.explanation is not None
            for heading, moved in (
                (f"In {one_line(row.metric)}", row.explanation.files),
                ("Symbol", row.explanation.symbols),
            ):
                self._table([heading, ">Bytes"], map(words.moved_row, moved))
            for each in row.new_references:
                self.say(one_line(new_reference(each)))
        for line in (*check.notes, *check.failures):
            self.say(one_line(line))
        self._line(f"{words.verdict(check)}.", "")

    def diff(self, result: RevisionDiff) -> None:
        for each in result.diffs:
            self._line(f"{one_line(each.metric)}: ", f"{each.before:,} to {each.after:,} bytes")
            self.say(size_table(each.report, "both", wide=False) if each.report.rows else "No row changed.\n")
