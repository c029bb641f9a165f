"""Judges what a profile's files have lost of the baseline's interface, by who asked for the loss."""

from dataclasses import replace

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import VerdictCheck
from trimtab.base.model.profile import Profile
from trimtab.build.build import Built, build_profile
from trimtab.build.project import Project
from trimtab.toolchain.interface.macros import as_flags
from trimtab.toolchain.knobs import KNOBS
from trimtab.workflows.evaluate.binaries import lost_hardening
from trimtab.workflows.evaluate.initialisers import initialiser_doubts
from trimtab.workflows.evaluate.interface import InterfaceComparison, interface_losses
from trimtab.workflows.evaluate.source_change import OPTIMISING_FLAG

_MOST_SENTENCES = 3
_KEEP_IT = "What only the processor reads needs __attribute__((used)) for LTO, and KEEP in the linker script."


def check_interface(project: Project, built: Built, baseline: Built) -> VerdictCheck:
    found, hardening = interface_losses(project, built, baseline), lost_hardening(built, baseline)
    built.result.warnings += [*found.losses, *found.doubts, *hardening]
    losses = " ".join(found.losses[:_MOST_SENTENCES])
    if losses and not _asked_for(project, built, baseline, found.lost):
        hint = f" {_KEEP_IT}" if baseline.result.is_firmware else ""
        return VerdictCheck("interface", "failed", losses + hint)
    if losses:
        return VerdictCheck("interface", "unmet", f"{losses} Its own settings ask for that.")
    if doubts := [*hardening, *found.doubts]:
        return VerdictCheck("interface", "unmet", " ".join(doubts[:_MOST_SENTENCES]))
    if found.may_have_constructors:
        doubts = initialiser_doubts(built, baseline, found.source_change)
    if doubts := doubts or _weak_export_doubts(project, built.profile, baseline, found):
        built.result.warnings += doubts
        return VerdictCheck("interface", "unmet", " ".join(doubts[:_MOST_SENTENCES]))
    return VerdictCheck("interface", "passed", found.summary)


def _weak_export_doubts(
    project: Project, profile: Profile, baseline: Built, found: InterfaceComparison
) -> list[str]:
    """No optimiser drops an explicit instantiation or a vtable that others need, but a setting can.

    So can a macro that comes with an optimising flag, and the control has the baseline's values of those.
    """
    if not (dropped := found.dropped_weak):
        return []
    macros = {name: value for name, value in found.source_change().macros.items() if name.startswith("__")}
    hiding = [name for name, value in profile.knobs.items() if KNOBS[name].costs.get(value) == "exports"]
    optimising = replace(
        profile.without(*hiding),
        defines=(),
        cflags=(*filter(OPTIMISING_FLAG.match, profile.cflags), *as_flags(macros)),
        ldflags=tuple(filter(OPTIMISING_FLAG.match, profile.ldflags)),
        configure=(),
        compiler=None,
    )
    if optimising == profile:
        return []
    optimising = optimising.with_knobs({"bolt": False})
    if not optimising.builds_like(baseline.profile):
        control = build_profile(project, replace(optimising, name=f"{profile.name}.optimised"))
        dropped -= interface_losses(project, control, baseline).dropped_weak if control.ok else frozenset()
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
    return not control.ok or not lost & interface_losses(project, control, baseline).lost
