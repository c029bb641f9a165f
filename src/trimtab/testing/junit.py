"""Reads JUnit XML, as loosely as test frameworks write it."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from trimtab.config.parse import decode_text
from trimtab.model.suite import Outcome
from trimtab.process.capture import ends_of
from trimtab.testing import deaths

# Frameworks copy a test's output into the file, whether or not XML allows its characters.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*(?:[0-8bcef]|1[0-9a-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.IGNORECASE,
)


def read_junit(path: Path) -> Iterator[tuple[str, Outcome]]:
    """Raises ElementTree.ParseError if the file is not XML, as when a crash cut it short."""
    text = _FORBIDDEN.sub("\ufffd", decode_text(path.read_bytes(), errors="replace"))
    for case in ElementTree.fromstring(text.lstrip()).iter("testcase"):
        group, name = case.get("classname", ""), case.get("name", "")
        yield (f"{group}.{name}" if group and group != name else name), _outcome(case)


def _outcome(case: ElementTree.Element) -> Outcome:
    problems = [each for each in case if each.tag in ("failure", "error")]
    if problems:
        texts = [text for each in problems for text in (each.get("message"), each.text)]
        texts += [case.findtext("system-out"), case.findtext("system-err")]
        output = ends_of("\n".join(dict.fromkeys(text.strip() for text in texts if text)))
        return Outcome("failed", deaths.decode(None, output), output)
    if case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
        return Outcome("skipped")
    return Outcome("passed")
