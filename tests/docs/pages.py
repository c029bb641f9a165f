"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

from trimtab.cli.app import app

CHECKOUT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(CHECKOUT).as_posix().removeprefix("docs/").removesuffix(".md"): path
    for path in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def is_accepted(line):
    """Whether trimtab can parse the command that starts a line of shell."""
    command = re.split(r" (?:[|>]|&&)", line)[0]
    return app.parse_args(shlex.split(command, comments=True)[1:], exit_on_error=False)
