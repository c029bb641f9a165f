"""Judges what a profile's files have lost of the baseline's interface, by who asked for the loss."""

from dataclasses import replace

from trimtab.base.model.evaluation import VerdictCheck
from trimtab.base.model.profile import Profile
from trimtab.build.build import Built, build_profile
from trimtab.build.project import Project
from trimtab.toolchain.knobs import KNOBS
from trimtab.workflows.evaluate.binaries import lost_hardening
from trimtab.workflows.evaluate.interface import interface_losses

_MOST_SENTENCES = 3


def check_interface(project: Project, built: Built, baseline: Built) -> VerdictCheck:
    found, hardening = interface_losses(built, baseline), lost_hardening(built, baseline)
    built.result.warnings += [*found.losses, *found.doubts, *hardening]
    losses = " ".join(found.losses[:_MOST_SENTENCES])
    if losses and not _asked_for(project, built, baseline, found.lost):
        return VerdictCheck("interface", "failed", losses)
    if losses:
        return VerdictCheck("interface", "unmet", f"{losses} Its own settings ask for that.")
    if doubts := [*hardening, *found.doubts]:
        return VerdictCheck("interface", "unmet", " ".join(doubts[:_MOST_SENTENCES]))
    return VerdictCheck("interface", "passed", found.summary)


def _asked_for(project: Project, built: Built, baseline: Built, lost: frozenset[str]) -> bool:
    """Whether the profile loses none of this without the user's own settings and costly knobs."""
    profile = built.profile
    costly = [name for name, value in profile.knobs.items() if value in KNOBS[name].costs]
    plain = replace(profile.without(*costly), defines=(), cflags=(), ldflags=(), configure=(), compiler=None)
    if plain == profile:
        return False
    plain = plain.with_knobs({"pgo": False, "bolt": False})  # neither is worth a training here
    if plain.builds_like(Profile(plain.name)):
        return True
    control = build_profile(project, replace(plain, name=f"{profile.name}.plain"))
    return not control.ok or not lost & interface_losses(control, baseline).lost
