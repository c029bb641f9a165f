"""Puts the winner into trimtab.toml, and leaves the rest of that file as it is."""

import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

from trimtab.base.config import limits
from trimtab.base.config.documents import read_toml, toml_text
from trimtab.base.config.text import decode_file, encode_like, read_bytes, with_plain_line_ends
from trimtab.base.errors import InputError
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.tuning import TUNED
from trimtab.base.store.files import replacing

_OUR_HEADER = re.compile(rf"""\s*\[\s*["']?profile["']?\s*\.\s*["']?{TUNED}["']?\s*[.\]]""")


def profile_text(profile: Profile) -> str:
    """It extends no built-in profile, so that all its knobs can be read in one place."""
    keys = ("defines", "cflags", "ldflags", "configure", "exclude")
    lists = {key: [*getattr(profile, key)] for key in keys if getattr(profile, key)}
    knobs = {"knobs": profile.knobs} if profile.knobs else {}
    compiler = {"compiler": profile.compiler} if profile.compiler else {}
    return toml_text({"profile": {TUNED: {"extends": BASELINE, **compiler, **lists, **knobs}}}) + "\n"


def write_profile(path: Path, text: str) -> None:
    """The file is read again, since it may have been edited during the search."""
    wanted, original = read_toml(path), read_bytes(path, limits.CONFIG_BYTES)
    profiles = wanted.setdefault("profile", {})
    profiles |= tomllib.loads(text)["profile"]
    old = decode_file(original, path)
    new = _with_table(with_plain_line_ends(old), text)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(new) == wanted:
            with replacing(path.resolve()) as partial:
                partial.write_bytes(
                    encode_like(original, new.replace("\n", "\r\n") if "\r\n" in old else new)
                )
                shutil.copymode(path, partial)
            return
    raise InputError(
        f"[profile.{TUNED}] can't be added to {path}, whose profiles are inline tables or dotted keys.",
        "Copy it from the report, or give each profile a [profile.NAME] table.",
    )


def _with_table(document: str, table: str) -> str:
    """By lines, since a TOML library drops the comments that follow a table along with it."""
    lines, is_ours, is_placed = list[str](), False, False
    for line in document.rstrip("\n").split("\n"):
        if line.lstrip().startswith("["):
            is_ours = bool(_OUR_HEADER.match(line))
        if is_ours and not is_placed:
            lines.append(table)
            is_placed = True
        elif not is_ours or line.lstrip().startswith("#"):
            lines.append(line)
    return "\n".join(lines if is_placed else [*lines, "", table]).strip("\n") + "\n"
