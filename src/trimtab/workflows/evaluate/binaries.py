"""What the shipped files show when they are laid beside the baseline's."""

from pathlib import Path

from trimtab.base.errors import some_of
from trimtab.base.store.files import digest, file_digest
from trimtab.build.build import Built
from trimtab.toolchain.elf import is_elf, loaded_digest, read_facts
from trimtab.toolchain.loaded_size import loaded_size


def lost_hardening(built: Built, baseline: Built) -> list[str]:
    ours, theirs = _elf_files(built), _elf_files(baseline)
    return [
        f"{name} loses the baseline's hardening: {', '.join(sorted(lost))}."
        for name in sorted(ours.keys() & theirs.keys())
        if (lost := read_facts(theirs[name]).hardening - read_facts(ours[name]).hardening)
    ]


def changed_files(built: Built, baseline: Built) -> dict[str, int]:
    """The loaded bytes of each shipped file whose code or data is not the baseline's."""
    ours, theirs = _shipped(built), _shipped(baseline)
    return {
        name: loaded_size(file).loaded
        for name, file in ours.items()
        if name not in theirs or _content(file) != _content(theirs[name])
    }


def content_digest(built: Built) -> str:
    return digest({name: _content(file) for name, file in _shipped(built).items()})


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


def _shipped(built: Built) -> dict[str, Path]:
    """By the path in the build folder. A package stands for the linked files in it."""
    build, files = built.build, {Path(each.path) for each in built.result.artifacts}
    others = files - set(built.shipped.values()) if build.builder.packaged_files(build.path) is None else ()
    linked = {place.relative_to(build.path).as_posix(): file for place, file in built.shipped.items()}
    return linked | {file.relative_to(build.folder / "ship").as_posix(): file for file in others}


def _content(file: Path) -> str:
    return loaded_digest(file) if is_elf(file) else file_digest(file)


def _elf_files(built: Built) -> dict[str, Path]:
    build = built.build.path
    return {str(place.relative_to(build)): path for place, path in built.shipped.items() if is_elf(path)}
