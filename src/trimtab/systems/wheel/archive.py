"""Reads and rewrites wheel files, as the binary distribution format specifies them."""

import base64
import csv
import hashlib
import io
import re
import zipfile
from pathlib import Path

from trimtab.base.store.files import replacing

_DATA = re.compile(r"[^/]+\.data/(\w+)/(.+)")
_METADATA = re.compile(r"[^/]+\.dist-info/")
_SIGNATURES = ("/RECORD.jws", "/RECORD.p7s")  # they would be false once a file has changed


def installed_files(wheel: Path, packages: Path, scripts: Path) -> dict[str, Path]:
    """By member, where an installer puts its code."""
    homes = {"purelib": packages, "platlib": packages, "scripts": scripts, "data": scripts.parent}
    places: dict[str, Path] = {}
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if data := _DATA.fullmatch(name):
                places |= {name: homes[data[1]] / data[2]} if data[1] in homes else {}
            elif not (_METADATA.match(name) or name.endswith("/")):
                places[name] = packages / name
    return places


def repack(wheel: Path, replacements: dict[str, Path], output: Path) -> None:
    """The same wheel with some members replaced, and a RECORD that fits."""
    rows = []
    with zipfile.ZipFile(wheel) as old, replacing(output) as partial, zipfile.ZipFile(partial, "w") as new:
        record = next(
            each for each in old.infolist() if re.fullmatch(rf"{_METADATA.pattern}RECORD", each.filename)
        )
        for member in old.infolist():
            name = member.filename
            if member is record or name.endswith(_SIGNATURES):
                continue
            data = replacements[name].read_bytes() if name in replacements else old.read(member)
            new.writestr(member, data)
            if not member.is_dir():
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                rows.append([name, f"sha256={digest}", str(len(data))])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*rows, [record.filename, "", ""]])
        new.writestr(record, text.getvalue())
