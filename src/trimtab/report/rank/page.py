"""A rank report as one page that opens offline, and needs no script."""

from trimtab import __version__
from trimtab.base.model.rank import BUCKET_EDGES, RankReport
from trimtab.report.rank import decision, plot, words
from trimtab.report.templating import render_page


def rank_page(report: RankReport) -> str:
    return render_page(
        "rank.html",
        report=report,
        words=words,
        decision=decision,
        plot=plot,
        version=__version__,
        numbers={site.name: number for number, site in enumerate(report.sites)},
        edges=[f"{edge:g}".replace("e-0", "e-") for edge in BUCKET_EDGES],
    )
