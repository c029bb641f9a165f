"""The pages' templates, which escape every value unless told otherwise."""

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
