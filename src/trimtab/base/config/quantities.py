"""Sizes and percentages, as people spell them."""

import re
from decimal import Decimal

from trimtab.base.config import limits
from trimtab.base.errors import InputError

SIZE_UNIT = r"(?i:(?P<prefix>[KMGT]i?)?(?:bytes?|B)?)"

_NUMBER = r"(?P<number>[.,]?\d(?:[\d.,_'\u2019 ]*\d)?)"
# The signs between thousands, and before the fraction. The first that fits is taken, so 1,400 is 1400.
_STYLES = ((",", "."), (".", ","), (r" '\u2019", ".,"))


def parse_size(size: str | int) -> int:
    found = re.fullmatch(f"{_NUMBER} ?{SIZE_UNIT}", _tidied(size))
    number = _decimal(found["number"]) if found else None
    if not found or number is None:
        raise InputError(f"'{size}' is not a size.", 'Write it as "700 KiB", "0.7 MB", or a count of bytes.')
    if not found["prefix"] and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits := found["number"]):
        raise InputError(
            f"'{size}' could be {int(number)} or {digits.replace('.', '')}.", "Write it with no point."
        )
    return int(number * bytes_in(found["prefix"]))


def parse_percent(text: str) -> Decimal | None:
    """As a fraction. None if it is no percentage."""
    found = re.fullmatch(f"{_NUMBER} ?%", _tidied(text))
    # Nobody allows over a thousand per cent, so 1,250% has a decimal comma.
    number = _decimal(found["number"].replace(",", ".")) if found else None
    return None if number is None else number / 100


def bytes_in(prefix: str | None) -> int:
    """K is 1,000 and Ki is 1,024."""
    if not prefix:
        return 1
    return int((1024 if prefix[1:] else 1000) ** " KMGT".index(prefix[0].upper()))


def _tidied(value: str | int) -> str:
    """Any kind of space becomes a plain one."""
    text = " ".join(str(value).split())
    if len(text) > limits.NUMBER_CHARACTERS:
        raise InputError(f"'{text[:20]}...' is over {limits.NUMBER_CHARACTERS} characters.", "Correct it.")
    return text


def _decimal(text: str) -> Decimal | None:
    text = text.replace("_", "")
    for thousands, point in _STYLES:
        whole = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|\d*"
        if found := re.fullmatch(rf"({whole})(?:[{point}](\d+))?", text):
            return Decimal(re.sub(r"\D", "", found[1]) + f".{found[2] or 0}")
    return None
