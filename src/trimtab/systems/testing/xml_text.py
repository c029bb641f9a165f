"""Reads XML from outside a piece at a time, within limits."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from trimtab.base.config import limits

_PIECE = 1 << 20


class XmlError(Exception):
    """The message completes 'a file, which ...'."""


class _Collector:
    def __init__(self, tag: str) -> None:
        self.found: list[Element] = []
        self.has_ended = False
        self._tag, self._tree = tag, TreeBuilder()
        self._depth = self._count = 0
        self.text = self._tree.data

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > limits.DEPTH:
            raise XmlError(f"is nested over {limits.DEPTH} levels deep")
        if self._count > limits.XML_ELEMENTS:
            raise XmlError(f"has over {limits.XML_ELEMENTS:,} elements")
        self._tree.start(tag, attributes)

    def end(self, tag: str) -> None:
        element = self._tree.end(tag)
        self._depth -= 1
        self.has_ended = not self._depth
        if tag == self._tag:
            self.found.append(element)


def elements(data: bytes, tag: str) -> Iterator[Element]:
    """Each is emptied once it has been given. `data` is UTF-8, and a log may follow the last tag."""
    collector, parser = _Collector(tag), expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = collector.text, _check_doctype
    for at in range(0, len(data) + 1, _PIECE):
        if at - parser.CurrentByteIndex > limits.XML_TAG_BYTES:  # expat reads it again with each piece
            raise XmlError(f"has a tag of over {limits.XML_TAG_BYTES >> 20} MiB")
        try:
            parser.Parse(data[at : at + _PIECE], at + _PIECE > len(data))
        except expat.ExpatError as error:
            if not collector.has_ended or data.find(f"<{tag}".encode(), parser.ErrorByteIndex) >= 0:
                raise XmlError(f"is not XML: {error}") from None
            yield from collector.found
            return
        for element in collector.found:
            yield element
            element.clear()
        collector.found.clear()


def _check_doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
    if has_declarations:  # entities can make gigabytes of a few lines
        raise XmlError("declares entities or the like in its DOCTYPE")
