"""A search's result as one page that opens offline."""

from dataclasses import dataclass

from trimtab import __version__
from trimtab.base.model.tuning import Tuning, TuningTrial
from trimtab.report import plots
from trimtab.report import tuning_words as words
from trimtab.report import words as figures
from trimtab.report.templating import render_page

_TONES = {"kept": "ship", "measured": "offer", "dropped": "defer", "broken": "reject", "skipped": "defer"}


@dataclass(frozen=True)
class WorthBar:
    """Percentages of its cell's width."""

    left: float
    width: float
    is_gain: bool


def tuning_page(tuning: Tuning) -> str:
    return render_page(
        "tuning.html",
        tuning=tuning,
        words=words,
        figures=figures,
        version=__version__,
        plot=_frontier(tuning),
        bars=_bars(tuning),
        tones=_TONES,
    )


def _frontier(tuning: Tuning) -> plots.TradeOff | None:
    """Of the trials that were timed. Only the baseline, the best and the built-in profiles are labelled."""
    baseline = tuning.trials[0]

    def spot(trial: TuningTrial) -> plots.Spot:
        ratio, is_named = trial.ratio or 1.0, not trial.name.startswith("tune-")
        label = trial.name if is_named else "best" if trial.name == tuning.best_trial else ""
        tip = (
            f"{trial.name}: {trial.change or 'as it is'}. {trial.bytes:,} bytes, time {figures.change(ratio)}"
        )
        tone = "baseline" if trial is baseline else _TONES[trial.outcome]
        return plots.Spot(label, tone, tip, (trial.bytes or 1) / (baseline.bytes or 1), ratio, ratio, ratio)

    timed = [each for each in tuning.trials if each.ratio and each.bytes]
    return plots.trade_off("the trials", [*map(spot, timed)]) if len(timed) > 1 else None


def _bars(tuning: Tuning) -> list[WorthBar]:
    changes = [
        each.loaded_bytes or 0 if tuning.goal == "size" else (each.ratio or 1) - 1 for each in tuning.recipe
    ]
    least, most = min([0.0, *changes]), max([0.0, *changes])
    scale = 100 / (most - least or 1)
    return [
        WorthBar(round((min(each, 0) - least) * scale, 1), round(abs(each) * scale, 1), each < 0)
        for each in changes
    ]
