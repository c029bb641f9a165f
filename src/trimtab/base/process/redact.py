"""Takes the values of the environment's secrets out of text that may be shared."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from operator import eq

MORE_NAMES = "TRIMTAB_SECRETS"

_SECRET_NAME = (
    r"(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)KEY)(?![A-Z])"
    r"|(?<![A-Z])(?:KEY|PASS|PWD|PAT|AUTH|AUTHORIZATION|COOKIE|JWT|DSN|WEBHOOK|CONNECTION_STRING)(?![A-Z])"
)
_URL_PASSWORD = r"://(?:[^\s/:@]*:([^\s/@]+)|([^\s/:@]{20,}):?)@"  # a long name alone is a token
_SHORTEST = 8
_TELLING = 12  # so many characters are no ordinary word or number, and no chance match
_PIECE = "***"
_AS_JINJA_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;"})


def redact(text: str) -> str:
    """A secret becomes ${ITS_NAME}, which a shell reads as it did the value. A piece of one becomes ***."""
    if not may_hold_secrets(text):
        return text
    secrets = _secrets()
    for secret, stand_in in secrets.items():
        text = text.replace(secret, stand_in)
    for secret in (each for each in secrets if len(each) > _TELLING):  # output may have been cut short in one
        text = _without_starts(text, secret)
        if secret[-_TELLING:] in text:
            text = _without_starts(text[::-1], secret[::-1])[::-1]
    return text


def may_hold_secrets(text: str) -> bool:
    return len(text) >= _SHORTEST and any(
        each[:_TELLING] in text or each[-_TELLING:] in text for each in _secrets()
    )


def reread_secrets() -> None:
    """For a process that may have changed its environment."""
    _secrets.cache_clear()


def _without_starts(text: str, secret: str) -> str:
    first, *others = text.split(secret[:_TELLING])
    rest = secret[_TELLING:]
    return _PIECE.join([first, *(each[sum(takewhile(bool, map(eq, each, rest))) :] for each in others)])


@cache
def _secrets() -> dict[str, str]:
    """Each spelling of each, the longest first, with what stands in for it."""
    found = {
        spelling: stand_in
        for secret, stand_in in _in_environment()
        if _can_be_told(secret) and not _is_in_paths(secret)
        for spelling in _spellings(secret)
    }
    return dict(sorted(found.items(), key=lambda each: -len(each[0])))


def _in_environment() -> Iterator[tuple[str, str]]:
    more = os.environ.get(MORE_NAMES, "").replace(",", " ").split()
    for name, value in sorted(os.environ.items()):
        if "://" in value:
            yield from ((password or user, _PIECE) for password, user in re.findall(_URL_PASSWORD, value))
        if name in more or (name != MORE_NAMES and re.search(_SECRET_NAME, name.upper())):
            # Reports break lines up, and a header such as "Bearer X" is echoed without its first word.
            yield from ((line.strip(), _PIECE) for line in value.splitlines())
            yield from ((word, _PIECE) for word in value.split() if len(word) >= _TELLING)
            yield value.strip(), f"${{{name}}}" if name.isidentifier() else _PIECE


def _can_be_told(secret: str) -> bool:
    """Replacing `true` or `postgres` wherever it stands would spoil a report, and give the value away."""
    return len(secret) >= (_TELLING if secret.isalpha() or secret.isdigit() else _SHORTEST)


def _is_in_paths(value: str) -> bool:
    """Such as SSH_AUTH_SOCK, or a PROJECT_KEY that names the project's folder. Scripts read paths."""
    if top := re.match(r"(?:[A-Za-z]:)?[/\\][^/\\]+", value):
        return os.path.isdir(top[0])
    with suppress(OSError):
        return value in os.getcwd()
    return False


def _spellings(secret: str) -> set[str]:
    """As it is; quoted for a shell, a URL, or JSON and C; and each of those in a page."""
    if re.fullmatch(r"[\w-]+", secret, re.ASCII):
        return {secret}
    import json  # these are slow to import, and seldom needed
    from urllib.parse import quote

    quoted = {
        secret,
        secret.replace("'", "'\"'\"'"),
        quote(secret, safe="", errors="surrogateescape"),
        *(json.dumps(secret, ensure_ascii=each)[1:-1] for each in (True, False)),
    }
    return quoted | {each.translate(_AS_JINJA_ESCAPES) for each in quoted}
