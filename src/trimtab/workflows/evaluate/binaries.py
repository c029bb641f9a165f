"""What the shipped files show when they are laid beside the baseline's."""

from pathlib import Path

from trimtab.base.errors import some_of
from trimtab.build.build import Built
from trimtab.toolchain.elf import is_elf, loaded_digest, read_facts


def lost_hardening(built: Built, baseline: Built) -> list[str]:
    ours, theirs = _elf_files(built), _elf_files(baseline)
    return [
        f"{name} loses the baseline's hardening: {', '.join(sorted(lost))}."
        for name in ours.keys() & theirs.keys()
        if (lost := read_facts(theirs[name]).hardening - read_facts(ours[name]).hardening)
    ]


def is_unchanged(built: Built, baseline: Built) -> bool:
    ours, theirs = _elf_files(built), _elf_files(baseline)
    return (
        bool(ours)
        and ours.keys() == theirs.keys()
        and all(loaded_digest(ours[name]) == loaded_digest(theirs[name]) for name in ours)
    )


def unweighed_libraries(built: Built) -> str | None:
    """A warning, if code that the artifacts load is left out of their size."""
    build = built.build
    loaded = build.linked_files(build.graph.closure(built.shipped_targets))
    missing = [
        str(build.graph.targets[name].output).removeprefix(f"{build.path}/")
        for name, path in loaded.items()
        if path not in built.shipped
    ]
    if not missing:
        return None
    return (
        f"The artifacts load {some_of(missing)}, which sizes and BOLT leave out. "
        "If it ships, add it to 'artifacts'."
    )


def _elf_files(built: Built) -> dict[str, Path]:
    build = built.build.path
    return {str(place.relative_to(build)): path for place, path in built.shipped.items() if is_elf(path)}
