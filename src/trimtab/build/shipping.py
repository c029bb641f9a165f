"""Finds the artifacts, and makes the files that ship, with their debug symbols beside them."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from trimtab.base.config.targets import named_targets
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.builds import Artifact
from trimtab.base.store.files import digest, empty_folder, file_digest
from trimtab.build.firmware import is_firmware, linked_file_of
from trimtab.build.folder import Build
from trimtab.build.project import Project
from trimtab.toolchain.elf import is_elf, is_linked, read_facts
from trimtab.toolchain.loaded_size import loaded_size
from trimtab.toolchain.programs import stamp
from trimtab.toolchain.strip import Stripper

# What build systems leave beside the programs, and a glob such as tools/* would take.
_BY_PRODUCT = re.compile(
    r"(^|/)(CMakeFiles/|Makefile|CTestTestfile|trimtab-|[^/]+\.p/)"
    r"|\.(cmake|ninja|o|obj|lo|la|d|c|cc|cpp|h|log|trs)$"
)


@dataclass(frozen=True)
class ShippedFile:
    name: str  # as in the config, unless a glob there matches several files
    file: str  # its path in the build folder, and so in the folder that ships
    place: Path  # the real file, where that path is a link


def find_artifacts(project: Project, build: Build) -> list[ShippedFile]:
    """A library and its version links count once."""
    if (packaged := build.builder.packaged_files(build.path)) is not None:
        return [ShippedFile(path.name, os.path.relpath(path, build.path), path) for path in packaged]
    outputs = {name: os.path.relpath(path, build.path) for name, path in build.main_outputs().items()}
    named = [outputs[name] for name in named_targets(project.config, build.graph) if name in outputs]
    linked = [outputs[name] for name in build.linked_files(build.scope.inside) if name in outputs]
    patterns = project.config.project.artifacts or named or linked or list(outputs.values())
    wrapped = {
        each.wrapper: each.output for each in build.graph.targets.values() if each.wrapper and each.output
    }
    products: dict[Path, ShippedFile] = {}
    for pattern in patterns:
        found = _matches(build, pattern) or _matches(build, f"{pattern}.exe")
        files = {wrapped.get(place, place): file for place, file in found.items()}
        if not files:
            elsewhere = [path for name, path in outputs.items() if pattern in (name, os.path.basename(path))]
            hint = f"Did you mean '{elsewhere[0]}'?" if elsewhere else did_you_mean(pattern, outputs.values())
            raise InputError(f"The build made no artifact '{pattern}' in {build.path}.", hint)
        if pattern.startswith("../"):
            raise InputError(
                f"The project builds {pattern} outside its build folder.", "Make it build there."
            )
        for place, file in files.items():
            products.setdefault(place, ShippedFile(pattern if len(files) == 1 else file, file, place))
    if not products:
        raise InputError(
            "The build made no program or library.", "Name what ships in 'artifacts' under [project]."
        )
    return list(products.values())


def _matches(build: Build, pattern: str) -> dict[Path, str]:
    """By real file, the first path that matches."""
    if (build.path / pattern).is_file():
        return {(build.path / pattern).resolve(): pattern}
    found: dict[Path, str] = {}
    for path in sorted(glob.glob(pattern, root_dir=build.path, recursive=True)):
        place = (build.path / path).resolve()
        is_left_over = place in build.test_outputs or (
            _BY_PRODUCT.search(path) and not _BY_PRODUCT.search(pattern)
        )
        if place.is_file() and not is_left_over:
            found.setdefault(place, path)
    return found


def ship(
    project: Project, build: Build, files: dict[ShippedFile, Path], stripper: Stripper
) -> tuple[list[Artifact], dict[Path, Path]]:
    """`files` gives each product's finished file, which BOLT may have rewritten.

    Returns the artifacts, and by its path in the build folder, each program and shared library as it ships.
    """
    artifacts = _ship_files(project, build, files, stripper)
    shipped = {
        product.place: Path(artifact.path)
        for product, artifact in zip(files, artifacts, strict=True)
        if product.place.is_relative_to(build.path) and is_linked(product.place)
    }
    if is_firmware(project.toolchain.compiler.platform, build):
        places = [product.place for product in files]
        return [
            _weighed_firmware(*each, build, places) for each in zip(artifacts, places, strict=True)
        ], shipped
    if build.builder.packaged_files(build.path) is None:
        return [_weighed(*each) for each in zip(artifacts, files.values(), strict=True)], shipped
    name, package = build.builder.package(build.path, shipped, build.folder / "ship")
    return [_weighed(Artifact(name, str(package), package.stat().st_size), package)], shipped


def _weighed(artifact: Artifact, linked: Path) -> Artifact:
    """It is no part of the cached stage, whose older records lack these sizes."""
    size = loaded_size(Path(artifact.path), home=linked.parent)
    return replace(artifact, loaded_bytes=size.loaded, memory_bytes=size.memory)


def _weighed_firmware(artifact: Artifact, place: Path, build: Build, places: list[Path]) -> Artifact:
    """An image has the flash and RAM of its linked file, which count once if both ship."""
    if not (linked := linked_file_of(place, build)):
        return replace(_weighed(artifact, place), firmware=True)
    size = loaded_size(linked)
    first = next(each for each in places if linked_file_of(each, build) == linked)
    counts = linked not in places and place == first
    return replace(artifact, loaded_bytes=size.loaded, memory_bytes=size.memory, firmware=counts)


def _ship_files(
    project: Project, build: Build, files: dict[ShippedFile, Path], stripper: Stripper
) -> list[Artifact]:
    strip = project.config.project.strip
    folder = build.folder / "ship"
    key = digest(
        [(product, file_digest(path)) for product, path in files.items()],
        folder,
        strip,
        stamp(stripper.strip),
    )
    kept = build.stages.load("ship", key, list[tuple[Artifact, str]])
    if kept and all(_is_intact(artifact, content) for artifact, content in kept):
        return [artifact for artifact, _ in kept]

    build.stages.forget("ship")
    empty_folder(folder)
    log, artifacts = build.new_log("strip"), []
    for product, linked in files.items():
        shipped = folder / product.file
        debug = stripper.ship(linked, shipped, log, strip=strip)
        build_id = read_facts(shipped).build_id if is_elf(linked) else None
        if debug and build_id:
            _link_by_build_id(folder, build_id, debug)
        artifacts.append(
            Artifact(
                product.name, str(shipped), shipped.stat().st_size, str(debug) if debug else None, build_id
            )
        )
    build.stages.save("ship", key, [(artifact, file_digest(Path(artifact.path))) for artifact in artifacts])
    return artifacts


def _is_intact(artifact: Artifact, content: str) -> bool:
    present = all(os.path.isfile(path) for path in (artifact.path, artifact.debug) if path)
    return present and file_digest(Path(artifact.path)) == content


def _link_by_build_id(folder: Path, build_id: str, debug: Path) -> None:
    """The layout that gdb's debug-file-directory and llvm-symbolizer search."""
    link = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    try:
        link.symlink_to(os.path.relpath(debug, link.parent))
    except OSError:  # Windows keeps symbolic links for administrators
        link.hardlink_to(debug)
