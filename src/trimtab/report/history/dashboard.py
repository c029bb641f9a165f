"""History as a static site. Its data are scripts, which a page may load from a folder with no server."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from trimtab import __version__
from trimtab.base.config.budgets import Budget, read_budgets
from trimtab.base.errors import InputError
from trimtab.base.model.history import Upkeep
from trimtab.base.store.destinations import check_destinations, check_not_reserved
from trimtab.base.store.files import write_atomically
from trimtab.report.escape import one_line
from trimtab.report.history import words
from trimtab.report.json import as_compact_json
from trimtab.report.templating import joined_scripts, render_page
from trimtab.workflows.history.changes import Steps, Trends, find_marks
from trimtab.workflows.history.context import History
from trimtab.workflows.history.explain import Explained, explained_points
from trimtab.workflows.history.timeline import Series, Timeline

FORMAT = 1
GENERATOR = "trimtab dashboard"

_REVISIONS_A_FILE = 100
_SCRIPTS = ("page.js", "chart.js", "dashboard_words.js", "dashboard_panel.js", "dashboard.js")


def save_dashboard(history: History, trends: Trends, output: Path | None) -> Upkeep:
    folder, budgets = output or history.folder / "dashboard", read_budgets(history.config)
    check_destinations(page := folder / "index.html")
    check_not_reserved(page)
    if page.exists() and GENERATOR.encode() not in page.read_bytes()[:1000]:
        raise InputError(f"{page} is not a dashboard, and would be overwritten.", "Name another folder.")
    written = Upkeep(paths=[str(page)], warnings=history.warnings)
    diffs = explained_points(history, trends.timeline)
    for name, data in dashboard_files(
        history.config.name, trends.timeline, trends.steps, budgets, diffs, _tags(history)
    ):
        write_atomically(folder / name, data)
        written.bytes += len(data)
    return written


def _tags(history: History) -> list[tuple[str, str]]:
    """Each one's commit and name."""
    try:
        tags = history.repository.tags()
    except InputError:  # a store can be read where there is no repository
        return []
    return [(commit, name.removeprefix("refs/tags/")) for name, (_, commit) in tags.items()]


def dashboard_files(
    project: str,
    timeline: Timeline,
    steps: Sequence[Steps],
    budgets: Sequence[Budget],
    diffs: Iterable[Explained],
    tags: Iterable[tuple[str, str]],
) -> Iterator[tuple[str, bytes]]:
    """By path, with the page last. `diffs` come in order of place."""
    shards = []
    for shard, group in groupby(diffs, lambda each: each.place // _REVISIONS_A_FILE):
        shards.append(shard)
        rows = [(each.place, each.series, msgspec.Raw(each.json)) for each in group]
        yield f"diffs/{shard}.js", _script("receiveDiffs", rows)
    places = {each.revision: at for at, each in enumerate(timeline.revisions)}
    data = {
        "revisions": [
            (each.revision, each.time, one_line(each.title), one_line(each.author), depth)
            for each, depth in zip(timeline.revisions, timeline.depths, strict=True)
        ],
        "series": [_series(each, own, budgets) for each, own in zip(timeline.series, steps, strict=True)],
        "marks": [
            (places[each.revision], one_line(words.mark(each)), list(map(one_line, each.metrics)))
            for each in find_marks(timeline)
        ],
        "gaps": [
            (places[each.revision], one_line(each.reason), list(map(one_line, each.parts)))
            for each in timeline.gaps
        ],
        "tags": [(places[commit], one_line(name)) for commit, name in tags if commit in places],
        "shards": shards,
        "shardSize": _REVISIONS_A_FILE,
    }
    yield "data.js", _script("receiveHistory", data)
    yield "dashboard.js", joined_scripts(*_SCRIPTS).encode()
    page = render_page(
        "dashboard.html",
        project=project,
        revisions=timeline.revisions[timeline.start :],
        earlier=timeline.revisions[: timeline.start],
        generator=f"{GENERATOR} format {FORMAT}, version {__version__}",
    )
    yield "index.html", page.encode()


def _script(receiver: str, data: object) -> bytes:
    """As a string to parse, so that nothing stored can be run. Browsers read that faster, too."""
    return b"%b(JSON.parse(%b));\n" % (
        receiver.encode(),
        msgspec.json.encode(as_compact_json(data).rstrip().decode(errors="replace")),
    )


def _series(series: Series, steps: Steps, budgets: Sequence[Budget]) -> dict[str, object]:
    name = series.metric.name
    kind, profile, rest = [*name.split("/", 2), "", ""][:3]
    is_profiled = kind in ("size", "time", "build", "footprint") or (kind == "metric" and bool(rest))
    values = series.values if series.metric.exact else _rounded(series.values)
    return {
        "name": one_line(name),
        "unit": one_line(series.metric.unit),
        "exact": series.metric.exact,
        "profile": one_line(profile) if is_profiled else None,
        "cell": one_line(rest) if kind == "footprint" else None,
        "budget": min(
            (each.most for each in budgets if each.most is not None and each.covers(name)), default=None
        ),
        "places": series.places.tolist(),
        "values": series.listed(values),
        "steps": [
            steps.places.tolist(),
            series.listed(steps.before),
            series.listed(steps.after),
            steps.since.tolist(),
        ],
    }


def _rounded(values: np.ndarray) -> np.ndarray:
    """To five digits, which halves the data."""
    scale = 10.0 ** np.clip(4 - np.floor(np.log10(np.abs(values) + 1e-300)), 0, 22)
    rounded: np.ndarray = np.rint(values * scale) / scale
    return rounded
