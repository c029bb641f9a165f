"""Fills in the templates. Each of the user's words is quoted for the language that it lands in."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping


def render(template: str, packages: Iterable[str], values: Mapping[str, object]) -> str:
    import jinja2  # only adopt needs it

    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (*packages, __package__)]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # the shell has ${#name}
    )
    environment.filters |= {"sh": shlex.quote, "sh_words": shlex.join}
    environment.filters |= {name: each for name, each in values.items() if callable(each)}
    return environment.get_template(template).render(values)


def filled(text: str, values: Mapping[str, str], quote: Callable[[str], str]) -> str:
    """`text` with each key of `values` replaced, and all else quoted."""
    keys = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    parts = re.split(f"({keys})", text) if values else [text]
    return "".join(values[part] if place % 2 else quote(part) for place, part in enumerate(parts) if part)


def shell_word(text: str, values: Mapping[str, str]) -> str:
    return filled(text, values, shlex.quote) or "''"
