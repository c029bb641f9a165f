"""Reads JUnit XML, as loosely as test frameworks write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from trimtab.base.config import limits
from trimtab.base.config.text import decode_text, read_bytes
from trimtab.base.errors import InputError
from trimtab.base.model.suite import Outcome
from trimtab.base.process.capture import ends_of
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.xml_text import XmlError, elements

# Frameworks copy a test's output into the file, whether or not XML allows its characters.
_FORBIDDEN = [chr(code).encode() for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)]
_FORBIDDEN_REFERENCE = re.compile(rb"&#(?i:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));")
_REPLACEMENT = "\ufffd".encode()
_START = re.compile(r"<\?xml|<testsuite|^[ \t]*<[!\w]", re.MULTILINE)  # a log may come first
_DECLARED = re.compile(rb"""<\?xml[^>]{0,80}encoding=["']([\w-]{1,40})""")


def read_junit(path: Path) -> Iterator[tuple[str, Outcome]]:
    """Raises XmlError if the file is past a limit or is not XML, as when a crash cut it short."""
    try:
        text = _decoded(read_bytes(path, limits.JUNIT_BYTES))
    except InputError:
        raise XmlError(f"is over the limit of {limits.JUNIT_BYTES >> 20} MiB") from None
    for case in elements(_well_formed(text), "testcase"):
        group, name = case.get("classname", ""), case.get("name", "")
        yield (f"{group}.{name}" if group and group != name else name), _outcome(case)


def _decoded(data: bytes) -> str:
    """Frameworks often declare an encoding that they don't use, so the bytes come first."""
    with suppress(UnicodeDecodeError):
        return decode_text(data)
    if (declared := _DECLARED.search(data)) and not declared[1].lower().startswith(b"utf"):
        with suppress(LookupError, UnicodeError):
            return data.decode(declared[1].decode(), "replace")
    return decode_text(data, "replace")


def _well_formed(text: str) -> bytes:
    start = found.start() if (found := _START.search(text)) else 0
    data = text[start:].lstrip().encode(errors="replace")
    for character in _FORBIDDEN:
        data = data.replace(character, _REPLACEMENT)
    return _FORBIDDEN_REFERENCE.sub(_REPLACEMENT, data)


def _outcome(case: Element) -> Outcome:
    problems = [each for each in case if each.tag in ("failure", "error")]
    if problems:
        texts = [text for each in problems for text in (each.get("message"), each.text)]
        texts += [case.findtext("system-out"), case.findtext("system-err")]
        output = ends_of("\n".join(dict.fromkeys(text.strip() for text in texts if text)))
        return Outcome("failed", exit_causes.decode(None, output), output)
    if case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
        return Outcome("skipped")
    return Outcome("passed")
