"""Judges what a profile's files have lost of the baseline's interface, by who asked for the loss."""

import re
from dataclasses import replace

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import VerdictCheck
from trimtab.base.model.profile import Profile
from trimtab.build.build import Built, build_profile
from trimtab.build.project import Project
from trimtab.toolchain.knobs import KNOBS
from trimtab.workflows.evaluate.binaries import lost_hardening
from trimtab.workflows.evaluate.initialisers import initialiser_doubts
from trimtab.workflows.evaluate.interface import interface_losses

_MOST_SENTENCES = 3
_OPTIMISING_FLAG = re.compile(
    r"-[Omg]|--param|-f(?!visibility).*(inlin|unroll|vectori|lto|sections|plt|frame)"
)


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
    if found.may_have_constructors and _may_change_source(built.profile):
        doubts = initialiser_doubts(built, baseline)
    if doubts := doubts or _weak_export_doubts(project, built.profile, baseline, found.dropped_weak):
        built.result.warnings += doubts
        return VerdictCheck("interface", "unmet", " ".join(doubts[:_MOST_SENTENCES]))
    return VerdictCheck("interface", "passed", found.summary)


def _may_change_source(profile: Profile) -> bool:
    return bool(profile.settings) or not all(map(_OPTIMISING_FLAG.match, profile.cflags))


def _weak_export_doubts(
    project: Project, profile: Profile, baseline: Built, dropped: frozenset[tuple[str, str]]
) -> list[str]:
    """No optimiser drops an explicit instantiation or a vtable that others need, but a setting can."""
    hiding = [name for name, value in profile.knobs.items() if KNOBS[name].costs.get(value) == "exports"]
    optimising = replace(
        profile.without(*hiding),
        defines=(),
        cflags=tuple(filter(_OPTIMISING_FLAG.match, profile.cflags)),
        ldflags=tuple(filter(_OPTIMISING_FLAG.match, profile.ldflags)),
        configure=(),
    )
    if not dropped or optimising == profile:
        return []
    optimising = optimising.with_knobs({"bolt": False})
    if not optimising.builds_like(baseline.profile):
        control = build_profile(project, replace(optimising, name=f"{profile.name}.optimised"))
        dropped -= interface_losses(control, baseline).dropped_weak if control.ok else frozenset()
    return [
        f"{file} no longer has {some_of(sorted(name for each, name in dropped if each == file), 5)}, which "
        "its own settings remove. That is harmless for what is inline, but not for an explicit "
        "instantiation or a vtable."
        for file in sorted({file for file, _ in dropped})
    ]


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
