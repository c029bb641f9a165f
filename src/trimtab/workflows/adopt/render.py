"""Fills in the templates. Each of the user's words is quoted for the language that it lands in."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping

import jinja2

from trimtab.systems.meson.builder import meson_string
from trimtab.toolchain.bolt import OPTIONS
from trimtab.toolchain.gnu import own_flags
from trimtab.workflows.adopt.recipe import Recipe


def render(template: str, recipe: Recipe, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trimtab.workflows.adopt"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # the shell has ${#name}
    )
    environment.filters |= {
        "sh": shlex.quote,
        "sh_words": shlex.join,
        "cmake": cmake_word,
        "cmake_options": cmake_options,
        "meson_list": lambda words: f"[{', '.join(map(meson_string, words))}]",
    }
    shared = {"recipe": recipe, "bolt_options": OPTIONS, "own": lambda each: own_flags(each, recipe.facts)}
    return environment.get_template(template).render(shared | values)


def filled(text: str, values: Mapping[str, str], quote: Callable[[str], str]) -> str:
    """`text` with each key of `values` replaced, and all else quoted."""
    keys = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    parts = re.split(f"({keys})", text) if values else [text]
    return "".join(values[part] if place % 2 else quote(part) for place, part in enumerate(parts) if part)


def shell_word(text: str, values: Mapping[str, str]) -> str:
    return filled(text, values, shlex.quote) or "''"


def cmake_word(text: str, values: Mapping[str, str] | None = None) -> str:
    return '"' + filled(text, values or {}, lambda part: re.sub(r'[\\"$]', r"\\\g<0>", part)) + '"'


def cmake_options(flags: Iterable[str]) -> str:
    """To append to a SHELL: group within a generator expression."""
    # CMake's splitter, unlike a shell, takes a backslash as an escape within single quotes too.
    text = "".join(" " + shlex.quote(flag).replace("\\", "\\\\") for flag in flags)
    return cmake_word(text, {">": "$<ANGLE-R>", ";": r"\\$<SEMICOLON>", "$<": "$<1:$><"})
