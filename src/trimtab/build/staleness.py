"""Says how well the counts fitted a finished build, from the compiler's warnings, and saves them."""

from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, some_of
from trimtab.base.model.builds import ProfileBuild, Training
from trimtab.build.compile import REUSED_LOG
from trimtab.build.folder import Build
from trimtab.build.pgo import TrainedCounts
from trimtab.build.saved_training import save_training
from trimtab.build.workloads import loss_warning
from trimtab.toolchain.base import Toolchain

_NAMES_KEPT = 50


def assess_training(
    toolchain: Toolchain, build: Build, counts: TrainedCounts, samples: Path | None, result: ProfileBuild
) -> None:
    """Adds its findings to `result`. Raises BuildError if the counts fit nothing."""
    unmatched: dict[str, bool] = {}
    for path in filter(Path.exists, map(build.log, (REUSED_LOG, "build"))):
        with path.open(errors="replace") as log:
            unmatched |= toolchain.unmatched(log)
    manifest = counts.manifest
    if not counts.reused:
        manifest = msgspec.structs.replace(manifest, unmatched=sorted(unmatched))
        # Every program has a main, and they need not all have been trained.
        if changed := [name for name in manifest.unmatched if unmatched[name] and not name.endswith(":main")]:
            result.warnings.append(
                f"The counts don't fit {len(changed)} function(s), which differ from the trained build's "
                f"or are compiled in two ways: {some_of(changed)}."
            )
    stale = sorted(unmatched.keys() - manifest.unmatched)
    files = [file for group in build.scoped_compiles for file in group.sources]
    # A file that is compiled twice, for a static and a shared library, may have been trained in one form.
    is_untrained = all(f"{Path(file).name}:*" in unmatched for file in files)
    is_untrained &= bool(stale) or len(set(files)) == len(files)
    if is_untrained or len(stale) >= manifest.functions:
        raise BuildError(
            "The trained profile is stale: it fits none of this code.", "Train again.", build.log("build")
        )

    silenced = sum(
        len(group.sources) for group in build.scoped_compiles if counts.reused and "-w" in group.arguments
    )
    lost_by_bolt = {name for file in result.bolt for name in file.lost}
    if samples:
        manifest = msgspec.structs.replace(manifest, lost_by_bolt=tuple(sorted(lost_by_bolt)))
    training = result.training = Training(
        path=str(build.folder / "training.zip"),
        reused=counts.reused,
        functions=manifest.in_scope or manifest.functions,
        reached=manifest.reached,
        stale=None if silenced == len(files) else len(stale),
        stale_names=tuple(stale[:_NAMES_KEPT]),
        lost=tuple(sorted({*manifest.lost, *lost_by_bolt})),
    )
    save_training(Path(training.path), manifest, counts.folder, samples)
    result.proof.append(
        f"Training reached {training.reached} of {training.functions} functions "
        f"({training.reached_share:.0%})."
    )
    if manifest.recounted and "pgo_context" in result.knobs:
        result.proof.append(f"A second training counted {manifest.recounted} functions after inlining.")
    if manifest.lost:
        result.warnings.append(loss_warning("PGO", manifest.lost))
    if silenced:
        result.warnings.append(
            f"The project's -w hides how stale the training is in {silenced} of {len(files)} files."
        )
    if stale:
        result.shortfalls.append(
            f"The saved training is {training.stale_share:.1%} stale: {len(stale)} function(s) "
            f"changed or appeared since ({some_of(stale)})."
        )
    elif counts.reused and not silenced:
        result.proof.append("None of the saved training has gone stale.")
