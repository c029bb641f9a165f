"""What the writers share whose script wraps the compilers."""

from trimtab.systems.adoption.project import AdoptedProject
from trimtab.toolchain.strip import LTO_SECTIONS

LATER_COMMANDS = (
    "Tests that are compiled afterwards need the same flags and macros, "
    "so put `.optimize/run` before their command."
)


def archive_values(project: AdoptedProject) -> dict[str, object]:
    """For plain_archives.sh."""
    targets = project.graph.targets.values()
    archives = [each.name for each in targets if each.kind == "static" and each.installed]
    return {"archives": archives, "lto_sections": LTO_SECTIONS}
