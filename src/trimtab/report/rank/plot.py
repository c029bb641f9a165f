"""A site's spectra, in the coordinates of its picture."""

import math
from dataclasses import dataclass

from trimtab.base.model.rank import MatmulSite, RankReport
from trimtab.report.rank import words

LEFT, TOP, RIGHT, BOTTOM = 46, 8, 286, 136  # of the area inside the axes

_MOST_DECADES = 8
_ABOVE_FLOOR = 0.98  # of each spectrum; its last few values fall far, and would flatten the rest
_MOST_POINTS = 128


@dataclass(frozen=True)
class _Curve:
    label: str
    style: str
    points: str


@dataclass(frozen=True)
class _Tick:
    at: float
    label: str


@dataclass(frozen=True)
class SpectrumPlot:
    curves: list[_Curve]
    x_ticks: list[_Tick]
    y_ticks: list[_Tick]
    chosen: _Tick | None


@dataclass(frozen=True)
class _Scale:
    count: int  # of values in the longest spectrum
    decades: int

    def x(self, rank: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(rank / self.count, 1), 1)

    def y(self, value: float) -> float:
        return round(TOP - (BOTTOM - TOP) * math.log10(max(value, 10.0**-self.decades)) / self.decades, 1)


def plot(site: MatmulSite, report: RankReport) -> SpectrumPlot:
    series = []
    for operand in site.operands:
        style = operand.role.lower()
        series.append(
            (f"{operand.role} {operand.kind}, {words.shape(operand)}", style, operand.singular_values)
        )
        if operand.shared:
            series.append((f"{operand.role}, all inputs", f"{style} shared", operand.shared.singular_values))
    if not (series := [each for each in series if each[2]]):
        return SpectrumPlot([], [], [], None)
    lowest = min(values[int(_ABOVE_FLOOR * len(values))] for *_, values in series)
    decades = max(1, math.ceil(-math.log10(max(lowest, 10.0**-_MOST_DECADES))))
    scale = _Scale(max(len(values) for *_, values in series), decades)
    step = next(
        step for power in range(12) for lead in (1, 2, 5) if 5 * (step := lead * 10**power) >= scale.count
    )
    chosen = _chosen_rank(site, report)
    return SpectrumPlot(
        [_Curve(label, style, _points(values, scale)) for label, style, values in series],
        [_Tick(scale.x(rank), str(rank)) for rank in range(0, scale.count + 1, step)],
        [
            _Tick(scale.y(10.0**-power), f"{10.0**-power:g}" if power < 3 else f"1e-{power}")
            for power in range(0, decades + 1, 1 if decades < 6 else 2)
        ],
        _Tick(scale.x(chosen[0]), f"Rank {chosen[0]}: {chosen[1]}") if chosen else None,
    )


def _chosen_rank(site: MatmulSite, report: RankReport) -> tuple[int, str] | None:
    """With what chose it."""
    recommended = report.decision.recommended if report.decision else None
    tried = [
        (each.factored, f"chosen for {each.method}")
        for each in sorted(report.options, key=lambda each: each.method != recommended)
    ]
    for factored, why in [(report.trial.factored, "as it was factored")] if report.trial else tried:
        for each in factored:
            if each.site == site.name:
                return each.rank, why
    if site.lead:
        return site.lead.rank, "the lead"
    operand = max(site.operands, key=lambda each: each.kind == "weight")
    if operand.rank_at_error is None:
        return None
    return operand.rank_at_error, f"the {operand.role} at an error of {words.error_text(report)}"


def _points(values: list[float], scale: _Scale) -> str:
    """A few values are steps, so that a single one shows. Many are thinned, except at a cliff."""
    heights = [scale.y(value) for value in values]
    stride = math.ceil(len(values) / _MOST_POINTS)
    points = []
    for index, y in enumerate(heights):
        around = heights[max(0, index - 1) : index + 2]
        if index % stride == 0 or index == len(values) - 1 or around[-1] - around[0] > 2:
            ends = (index, index + 1) if scale.count <= _MOST_POINTS else (index + 0.5,)
            points += [f"{scale.x(end)},{y}" for end in ends]
    return " ".join(points if points[1:] else points * 2)
