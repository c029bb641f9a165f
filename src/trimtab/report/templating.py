"""The pages' templates, which escape every value unless told otherwise."""

import base64
import hashlib
from typing import NamedTuple

import jinja2

from trimtab.report.escape import printable

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("trimtab.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(name: str, **values: object) -> str:
    return printable(TEMPLATES.get_template(name).render(values))


def joined_scripts(*names: str) -> str:
    return "\n".join(TEMPLATES.get_template(name).render() for name in names)


class InlineScript(NamedTuple):
    text: str
    source: str  # what lets it, and no other, past the page's Content-Security-Policy


def inline_script(*names: str) -> InlineScript:
    text = joined_scripts(*names)
    return InlineScript(text, f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
