"""Finds the artifacts, and makes the files that ship, with their debug symbols beside them."""

import glob
import os
from pathlib import Path

from trimtab.errors import InputError, did_you_mean
from trimtab.model.builds import Artifact
from trimtab.pipeline.project import Project
from trimtab.pipeline.targets import named_targets
from trimtab.pipeline.tree import Tree
from trimtab.store.files import digest, empty_folder, file_digest
from trimtab.toolchain.compiler import stamp
from trimtab.toolchain.elf import is_elf, read_facts
from trimtab.toolchain.strip import Stripper


def find_artifacts(project: Project, tree: Tree) -> dict[str, Path]:
    """By name, the real file in the build folder. A library and its version links count once."""
    outputs = {
        target.name: os.path.relpath(target.output, tree.build)
        for target in tree.graph.targets.values()
        if target.output and target.output.exists()
    }
    named = [outputs[name] for name in named_targets(project.config) if name in outputs]
    linked = [outputs[name] for name in tree.linked_files(tree.scope.inside)]
    patterns = project.config.project.artifacts or named or linked or list(outputs.values())
    found: dict[Path, str] = {}
    for pattern in patterns:
        names = (
            [pattern]
            if (tree.build / pattern).is_file()
            else sorted(glob.glob(pattern, root_dir=tree.build, recursive=True))
        )
        files = [name for name in names if (tree.build / name).is_file()]
        if not files:
            elsewhere = [path for name, path in outputs.items() if pattern in (name, os.path.basename(path))]
            hint = f"Did you mean '{elsewhere[0]}'?" if elsewhere else did_you_mean(pattern, outputs.values())
            raise InputError(f"The build made no artifact '{pattern}' in {tree.build}.", hint)
        for name in files:
            found.setdefault((tree.build / name).resolve(), name)
    if not found:
        raise InputError(
            "The build made no program or library.", "Name what ships in 'artifacts' under [project]."
        )
    if outside := [name for name in found.values() if name.startswith("..")]:
        raise InputError(f"The project builds {outside[0]} outside its build folder.", "Make it build there.")
    return {name: path for path, name in found.items()}


def ship(project: Project, tree: Tree, files: dict[str, Path], stripper: Stripper) -> list[Artifact]:
    strip = project.config.project.strip
    folder = tree.folder / "ship"
    key = digest(
        {name: file_digest(path) for name, path in files.items()}, folder, strip, stamp(stripper.strip)
    )
    kept = tree.stages.load("ship", key, list[tuple[Artifact, str]])
    if kept and all(_is_intact(artifact, content) for artifact, content in kept):
        return [artifact for artifact, _ in kept]

    tree.stages.forget("ship")
    empty_folder(folder)
    log, artifacts = tree.new_log("strip"), []
    for name, linked in files.items():
        shipped, debug, build_id = folder / name, None, None
        stripper.ship(linked, shipped, log, strip=strip)
        if is_elf(linked):
            build_id = read_facts(shipped).build_id
            if strip:
                debug = folder / f"{name}.debug"
                stripper.keep_symbols(linked, debug, log)
                if build_id:
                    _link_by_build_id(folder, build_id, debug)
        artifacts.append(
            Artifact(name, str(shipped), shipped.stat().st_size, str(debug) if debug else None, build_id)
        )
    tree.stages.save("ship", key, [(artifact, file_digest(Path(artifact.path))) for artifact in artifacts])
    return artifacts


def _is_intact(artifact: Artifact, content: str) -> bool:
    present = all(os.path.isfile(path) for path in (artifact.path, artifact.debug) if path)
    return present and file_digest(Path(artifact.path)) == content


def _link_by_build_id(folder: Path, build_id: str, debug: Path) -> None:
    """The layout that gdb's debug-file-directory and llvm-symbolizer search."""
    link = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(debug, link.parent))
