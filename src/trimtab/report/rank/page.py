"""A rank report as one page that opens offline, and needs no script."""

import math
from dataclasses import dataclass

from trimtab import __version__
from trimtab.base.model.rank import BUCKET_EDGES, MatmulSite, RankReport
from trimtab.report.rank import words
from trimtab.report.templating import render_page

_LEFT, _TOP, _WIDTH, _HEIGHT = 38, 8, 252, 128  # of a plot's area
_DECADES = 8  # smaller values, and zeros, lie on the floor
_MOST_POINTS = 128


@dataclass(frozen=True)
class _Curve:
    label: str
    style: str
    points: str


@dataclass(frozen=True)
class _Plot:
    curves: list[_Curve]
    count: int  # of values in the longest


def rank_page(report: RankReport) -> str:
    return render_page(
        "rank.html",
        report=report,
        words=words,
        version=__version__,
        numbers={site.name: number for number, site in enumerate(report.sites)},
        edges=[f"{edge:g}".replace("e-0", "e-") for edge in BUCKET_EDGES],
        plot=_plot,
        area={"left": _LEFT, "right": _LEFT + _WIDTH, "bottom": _TOP + _HEIGHT},
        ticks=[(_y(10.0**-power), f"1e-{power}" if power else "1") for power in range(0, _DECADES + 1, 2)],
    )


def _plot(site: MatmulSite) -> _Plot:
    series = []
    for operand in site.operands:
        style = operand.role.lower()
        series.append(
            (f"{operand.role} {operand.kind}, {words.shape(operand)}", style, operand.singular_values)
        )
        if operand.shared:
            series.append((f"{operand.role}, all inputs", f"{style} shared", operand.shared.singular_values))
    count = max(len(values) for _, _, values in series)
    return _Plot(
        [_Curve(label, style, _points(values, count)) for label, style, values in series if values], count
    )


def _points(values: list[float], count: int) -> str:
    """A few values are steps, so that a single one shows. Many are thinned, except at a cliff."""
    heights = [_y(value) for value in values]
    stride = math.ceil(len(values) / _MOST_POINTS)
    points = []
    for index, y in enumerate(heights):
        around = heights[max(0, index - 1) : index + 2]
        if index % stride == 0 or index == len(values) - 1 or around[-1] - around[0] > 2:
            ends = (index, index + 1) if count <= _MOST_POINTS else (index + 0.5,)
            points += [f"{_LEFT + _WIDTH * end / count:.1f},{y:.1f}" for end in ends]
    return " ".join(points if points[1:] else points * 2)


def _y(value: float) -> float:
    return _TOP - _HEIGHT * math.log10(max(value, 10.0**-_DECADES)) / _DECADES
