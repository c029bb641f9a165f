"""The geometry of the page's plots. The template draws them as inline SVG.

An x is a percentage of the plot's width, and a y is in pixels, so text keeps its size on any screen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.base.model.evaluation import Evaluation, ProfileVerdict
from trimtab.report import words

_HEIGHT = 360
_TOP, _BOTTOM = 16, 52
_STRIP_HEIGHT = 46
_LETTER_WIDTH, _LABEL_GAP = 2.7, 3.5  # percentages of a plot on a phone, where labels are most crowded
_LINE_HEIGHT = 15
MOST_PLOTS = 8


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    @staticmethod
    def around(values: Sequence[float], start: float, end: float) -> "Axis":
        margin = max((max(values) - min(values)) * 0.12, max(values) * 0.01, 1e-12)
        return Axis(max(0.0, min(values) - margin), max(values) + margin, start, end)

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 2)

    def ticks(self, origin: float = 0.0) -> list[float]:
        rough = (self.high - self.low) / 7
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.ceil((self.low - origin) / step), math.floor((self.high - origin) / step)
        return [origin + index * step for index in range(first, last + 1)]


@dataclass(frozen=True)
class Spot:
    """A build's size and time, as ratios."""

    name: str
    standing: str
    tip: str
    size: float
    ratio: float
    low: float
    high: float


@dataclass(frozen=True)
class PlotPoint:
    name: str
    standing: str
    tip: str
    x: float
    y: float
    y_low: float
    y_high: float
    label_x: float  # where it starts on a phone. On the left of its point, it ends at the point
    label_y: float


@dataclass(frozen=True)
class TradeOff:
    name: str
    x: Axis
    y: Axis
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    points: list[PlotPoint]
    frontier: list[PlotPoint]
    height: int = _HEIGHT


@dataclass(frozen=True)
class Strip:
    name: str
    standing: str
    y: float
    dots: list[tuple[float, float]]
    median: float


@dataclass(frozen=True)
class Samples:
    name: str
    metric: str
    x: Axis
    ticks: list[tuple[float, str]]
    strips: list[Strip]
    height: int
    clipped: int


def trade_offs(evaluation: Evaluation) -> list[TradeOff]:
    """Size against time, for each benchmark."""
    measured = evaluation.profiles[0].measurements[:MOST_PLOTS]
    return [trade_off(each.name, _spots(evaluation, each.name)) for each in measured]


def frontier(points: Sequence[tuple[float, float]]) -> list[int]:
    """The indexes, by rising size, of the (size, time) points that no other beats on both."""
    found: list[int] = []
    for index in sorted(range(len(points)), key=points.__getitem__):
        if not found or points[index][1] < points[found[-1]][1]:
            found.append(index)
    return found


def _spots(evaluation: Evaluation, name: str) -> list[Spot]:
    def spot(profile: ProfileVerdict, timing: str, *ratios: float) -> Spot:
        tip = f"{profile.name}: {', '.join(words.size(profile))}{timing}"
        return Spot(profile.name, words.standing(profile), tip, profile.credited_ratio or 1.0, *ratios)

    return [spot(evaluation.profiles[0], "", 1, 1, 1)] + [
        spot(profile, f", time {words.timing(each)}", each.ratio, each.low, each.high)
        for profile in evaluation.profiles
        for each in profile.comparisons
        if each.name == name and not (each.emulated or each.set_aside)
    ]


def trade_off(name: str, spots: Sequence[Spot]) -> TradeOff:
    x = Axis.around([each.size for each in spots], 0, 100)
    y = Axis.around([end for each in spots for end in (each.low, each.high)], _HEIGHT - _BOTTOM, _TOP)
    points: list[PlotPoint] = []
    for each in spots:
        place = x.at(each.size), y.at(each.ratio)
        label = _place_label(each.name, *place, [other for other in points if other.name])
        points.append(
            PlotPoint(each.name, each.standing, each.tip, *place, y.at(each.low), y.at(each.high), *label)
        )
    usable = [index for index, each in enumerate(spots) if each.standing != "reject"]
    best = [points[usable[index]] for index in frontier([(spots[e].size, spots[e].ratio) for e in usable])]
    x_ticks, y_ticks = (
        [(axis.at(tick), words.change(tick).replace(".0%", "%")) for tick in axis.ticks(1.0)]
        for axis in (x, y)
    )
    return TradeOff(name, x, y, x_ticks, y_ticks, points, best)


def _place_label(name: str, x: float, y: float, placed: Sequence[PlotPoint]) -> tuple[float, float]:
    width = len(name) * _LETTER_WIDTH
    left = x + _LABEL_GAP if x < 50 or x + _LABEL_GAP + width < 100 else x - _LABEL_GAP - width

    def is_free(top: float) -> bool:
        return not any(
            abs(top - each.label_y) < _LINE_HEIGHT
            and -width < left - each.label_x < len(each.name) * _LETTER_WIDTH
            for each in placed
        )

    return left, next(filter(is_free, (y - 7 + step * _LINE_HEIGHT for step in range(len(placed) * 2 + 1))))


def samples(evaluation: Evaluation) -> list[Samples]:
    """Every timed run, for each benchmark."""
    return [
        _samples(evaluation, each.name, each.metric)
        for each in evaluation.profiles[0].measurements[:MOST_PLOTS]
    ]


def _samples(evaluation: Evaluation, name: str, metric: str) -> Samples:
    rows = [
        (profile, each.judged)
        for profile in evaluation.profiles
        for each in profile.measurements
        if each.name == name
    ]
    # One stall would otherwise squeeze every other run into a corner.
    limit = 1.5 * max(summary.p95 for _, summary in rows)
    values = [value for _, summary in rows for value in summary.samples]
    x = Axis.around([min(value, limit) for value in values], 0, 100)
    strips = []
    for index, (profile, summary) in enumerate(rows):
        y = _TOP + (index + 0.6) * _STRIP_HEIGHT
        count = len(summary.samples)
        dots = [
            (x.at(min(value, limit)), round(y - 10 + 20 * order / count, 1))
            for order, value in enumerate(summary.samples)
        ]
        strips.append(Strip(profile.name, words.standing(profile), y, dots, x.at(summary.median)))
    ticks = [(x.at(tick), words.duration(tick) if tick else "0") for tick in x.ticks()]
    return Samples(
        name,
        metric,
        x,
        ticks,
        strips,
        _TOP + len(rows) * _STRIP_HEIGHT + 26,
        sum(value > limit for value in values),
    )
