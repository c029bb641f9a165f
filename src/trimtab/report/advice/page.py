"""Advice as one page that opens offline."""

from trimtab import __version__
from trimtab.base.model.advice import Advice
from trimtab.report.advice import words
from trimtab.report.templating import render_page


def advice_page(advice: Advice) -> str:
    most = max((each.bytes for each in advice.findings), default=1)
    return render_page("advice.html", advice=advice, words=words, version=__version__, most=most)
