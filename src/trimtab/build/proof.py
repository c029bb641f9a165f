"""Shows that a profile took effect, so that flags which were lost never pass for "no gain"."""

import re
from dataclasses import dataclass, field

from trimtab.base.errors import BuildError, some_of
from trimtab.base.model.profile import Flags, Profile
from trimtab.build.folder import Build
from trimtab.toolchain.arguments import agrees, chosen_linker, overridden, settings
from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.compiler import identify
from trimtab.toolchain.elf import is_elf, recorded_switches
from trimtab.toolchain.knob import InRecord
from trimtab.toolchain.knobs import KNOBS
from trimtab.toolchain.probe import file_evidence
from trimtab.toolchain.recipe import Recipe

_GIVE_WAY = "Give the project an option that leaves its flag out, and set it in the profile's 'configure'."
_LOOK_FOR_WRAPPER = "Look for a compiler wrapper or launcher that overrides flags."
_RESPELLED = re.compile(r"=native|\+|std=|lto|profile|^-[DUWg]")  # GCC records these in words of its own


@dataclass
class Proof:
    evidence: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def prove(toolchain: Toolchain, profile: Profile, recipe: Recipe, build: Build) -> Proof:
    """Raises BuildError if most of the scope was built without one of the profile's flags."""
    proof = Proof()
    if profile.compiler:
        _check_compiler(toolchain, build, proof)
    _check_commands(recipe.proved, build, proof)
    _check_record(toolchain, profile, recipe, build, proof)
    _check_files(profile, recipe, build, proof)
    _note_cuda(profile, build, proof)
    if profile.exclude:
        proof.evidence.append(f"It leaves out {some_of(profile.exclude, 10)}.")
    return proof


def _check_compiler(toolchain: Toolchain, build: Build, proof: Proof) -> None:
    wanted = toolchain.compiler.title
    if others := {identify(each).title for each in build.graph.compilers} - {wanted}:
        raise BuildError(
            f"It did not take effect: the project compiles with {some_of(sorted(others))}, not {wanted}.",
            "Look for an option or a toolchain file that chooses the compiler. For C++, install its driver.",
        )
    proof.evidence.append(f"It is compiled by {wanted}.")


def _note_cuda(profile: Profile, build: Build, proof: Proof) -> None:
    files = sorted({file for name in build.scope.inside for file in build.graph.targets[name].cuda_sources})
    if not files:
        return
    proof.evidence.append(f"CUDA files keep the baseline's flags, for host code too: {some_of(files)}.")
    if profile.defines or profile.asserts:
        proof.warnings.append(
            f"Its macros don't reach the CUDA files in scope ({some_of(files)}). If they change a type that "
            "those share, use the project's own option, in the profile's 'configure'."
        )


def _check_commands(flags: Flags, build: Build, proof: Proof) -> None:
    targets = [build.graph.targets[name] for name in build.scope.inside]
    compiles = [(group.sources, flags.compile, group.arguments) for group in build.scoped_compiles]
    links = [
        ((each.name,), flags.link + flags.program_link * (each.kind == "executable"), each.link_arguments)
        for each in targets
        if each.is_linked
    ]
    if not (compiles or build.scope.excluded):
        raise BuildError("Its scope holds no C or C++ file.", "Check 'scope' and 'targets' under [project].")
    for what, commands in (("compile", compiles), ("link", links)):
        total = sum(len(names) for names, _, _ in commands)
        lost: dict[str, dict[str, list[str]]] = {}
        for names, wanted, arguments in commands:
            for flag, winner in overridden(wanted, arguments).items():
                lost.setdefault(flag, {}).setdefault(winner or "nothing", []).extend(names)
        for flag, by_winner in lost.items():
            places = [name for names in by_winner.values() for name in names]
            problem = (
                f"The project overrides {flag} with {' or '.join(by_winner)} "
                f"in {len(places)} of {total} {what} commands ({some_of(places)})."
            )
            if 2 * len(places) > total:
                raise BuildError(f"It did not take effect. {problem}", _GIVE_WAY)
            proof.shortfalls.append(problem)
        if total and not lost:
            proof.evidence.append(f"Its flags hold in {total} of {total} {what} commands in scope.")


def _check_record(toolchain: Toolchain, profile: Profile, recipe: Recipe, build: Build, proof: Proof) -> None:
    """A wrapper or a launcher can change a command after the build system has printed it."""
    wanted, own = settings(recipe.proved.compile), settings(profile.cflags)
    claims = {  # but for a knob that the profile's own flags overrule
        how.setting: how.claims[value]
        for name, value in recipe.knobs.items()
        if isinstance(how := KNOBS[name].proof, InRecord) and value in how.claims
        if how.setting in wanted and how.setting not in own
    }
    if toolchain.compiler.style != "elf" or not build.scoped_compiles:
        return
    files = build.linked_files(build.scope.inside).values()
    recorded = {path.name: lines for path in filter(is_elf, files) if (lines := recorded_switches(path))}
    if claims and not recorded:
        proof.warnings.append(
            "No linked file in scope records its flags, so the proof rests on the commands."
        )

    def shows(line: str, setting: str) -> bool:
        if setting == "lto":
            return toolchain.shows_lto(line)
        found = settings(line.split()).get(setting, "")
        return found.startswith("-fprofile") if setting == "profile-use" else agrees(wanted[setting], found)

    for setting, claim in claims.items() if recorded else ():
        if not (
            showing := [name for name, lines in recorded.items() if any(shows(e, setting) for e in lines)]
        ):
            raise BuildError(
                f"It did not take effect: the compiler's record in {some_of(recorded)} lacks {claim}.",
                _LOOK_FOR_WRAPPER,
            )
        proof.evidence.append(f"The compiler's record in {some_of(showing)} shows {claim}.")
    records = [settings(line.split()) for each in recorded.values() for line in each] if own else []
    for setting, flag in own.items():
        found = sorted({line[setting] for line in records if setting in line})
        if found and not _RESPELLED.search(flag) and not any(agrees(flag, each) for each in found):
            raise BuildError(
                f"It did not take effect: the compiler's record in {some_of(recorded)} "
                f"has {found[0]} in place of {flag}.",
                _LOOK_FOR_WRAPPER,
            )


def _check_files(profile: Profile, recipe: Recipe, build: Build, proof: Proof) -> None:
    knobs = dict(recipe.knobs)
    if chosen_linker(profile.ldflags):  # the profile's own flag has the last word
        knobs.pop("linker", None)
    for claim, shown in file_evidence(knobs, build.linked_files(build.scope.inside).values()):
        having, lacking = (
            [name for name, each in shown.items() if each is wanted] for wanted in (True, False)
        )
        if lacking and not having:
            raise BuildError(f"It did not take effect: {some_of(lacking)} doesn't show {claim}.", _GIVE_WAY)
        proof.shortfalls += [f"{some_of(lacking)} doesn't show {claim}."] if lacking else []
        proof.evidence += [f"{some_of(having)} shows {claim}."] if having else []
