"""All that one file shows, with those findings that seem to save nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from trimtab.base.model.advice import Saving
from trimtab.binary.advice.iree import module_findings
from trimtab.binary.advice.link import leftovers, link_findings
from trimtab.binary.advice.source import source_findings
from trimtab.binary.formats.iree.image import IreeImage
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.reading import NoGraph, graph_of, open_image


class FileFindings(NamedTuple):
    findings: list[Saving]
    notes: list[str]
    warnings: list[str]


def file_findings(
    path: str, debug_files: Sequence[str] = (), debug_folders: Sequence[str] = ()
) -> FileFindings:
    with open_image(path, debug_files, debug_folders) as (image, context):
        found, notes = [*leftovers(image)] if image else [], []
        try:
            if isinstance(image, IreeImage):
                found += module_findings(image)
            else:
                names = NodeNames(graph := graph_of(image, context))
                found += [*link_findings(graph, names), *source_findings(graph, names)]
                notes = [
                    f"{context.name}: unreachable code was not sought. {each}" for each in graph.blind_spots
                ]
        except NoGraph as error:
            notes = [f"Little can be said. {error.message} {error.hint}"]
        return FileFindings(found, [*notes, *context.reading.notes.lines()], context.reading.warnings.lines())
