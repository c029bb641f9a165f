"""Other layouts of a built profile: the same code, linked in another order."""

from collections.abc import Collection
from pathlib import Path

from trimtab.builders.relink import relink_shuffled
from trimtab.model.workload import Workload
from trimtab.pipeline.bolt import BoltJob, apply_bolt
from trimtab.pipeline.build import Built
from trimtab.pipeline.project import Project


def programs_of(built: Built, workload: Workload) -> dict[str, Path]:
    """By target, the files that a bound workload may run: artifacts, those it names, their libraries."""
    tree = built.tree
    used = [*built.shipped_targets, *tree.graph.named_in(workload.text)]
    return {
        name: path
        for name, path in tree.linked_files(tree.graph.closure(used)).items()
        if path.is_relative_to(tree.build)
    }


def make_layout(project: Project, built: Built, targets: Collection[str], seed: int) -> dict[Path, Path]:
    """Stripped files to put in place of the tree's. BOLT trains afresh on each layout."""
    tree = built.tree
    folder = project.workdir.scratch(f"layout-{built.profile.name}")
    log = tree.log("layouts") if seed else tree.new_log("layouts")
    archives = {
        each.output.resolve() for each in tree.graph.targets.values() if each.kind == "static" and each.output
    }
    layout = {}
    for name, place in tree.linked_files(targets).items():
        layout[place] = folder / "linked" / name / place.name
        relink_shuffled(
            tree.builder.link_command(tree.build, tree.graph.targets[name]),
            layout[place],
            compiler=project.toolchain.compiler.path,
            archiver=built.flags.archiver or "ar",
            archives=archives,
            seed=seed,
            log=log,
        )
    if built.bolt:
        inputs = {tree.build / file.name: layout[tree.build / file.name] for file in built.result.bolt}
        job = BoltJob(project, tree, built.bolt, inputs, folder, log, built.profile.bolt_exclude)
        layout |= apply_bolt(job).outputs(tree)
    stripped = {place: folder / "stripped" / place.relative_to(tree.build) for place in layout}
    for place, linked in layout.items():
        built.stripper(project).ship(linked, stripped[place], log, strip=project.config.project.strip)
    return stripped
