"""Shows that a profile took effect, so that flags which were lost never pass for "no gain"."""

from collections.abc import Callable
from dataclasses import dataclass, field

from trimtab.base.errors import BuildError, some_of
from trimtab.base.model.profile import Flags, Profile
from trimtab.build.tree import Tree
from trimtab.toolchain.arguments import overridden, settings
from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.elf import is_elf, recorded_switches

_GIVE_WAY = "Give the project an option that leaves its flag out, and set it in the profile's 'configure'."


@dataclass
class Proof:
    evidence: list[str] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def prove(toolchain: Toolchain, profile: Profile, flags: Flags, tree: Tree) -> Proof:
    """Raises BuildError if most of the scope was built without one of the profile's flags."""
    proof = Proof()
    _check_commands(flags, tree, proof)
    _check_binaries(toolchain, profile, flags, tree, proof)
    _note_cuda(profile, tree, proof)
    if profile.exclude:
        proof.evidence.append(f"It leaves out {some_of(profile.exclude, 10)}.")
    return proof


def _note_cuda(profile: Profile, tree: Tree, proof: Proof) -> None:
    files = sorted({file for name in tree.scope.inside for file in tree.graph.targets[name].cuda_sources})
    if not files:
        return
    proof.evidence.append(f"CUDA files keep the baseline's flags, for host code too: {some_of(files)}.")
    if profile.defines or profile.asserts:
        proof.warnings.append(
            f"Its macros don't reach the CUDA files in scope ({some_of(files)}). If they change a type that "
            "those share, use the project's own option, in the profile's 'configure'."
        )


def _check_commands(flags: Flags, tree: Tree, proof: Proof) -> None:
    targets = [tree.graph.targets[name] for name in tree.scope.inside]
    compiles = [(group.sources, group.arguments) for group in tree.scoped_compiles]
    links = [((target.name,), target.link_arguments) for target in targets if target.is_linked]
    if not (compiles or tree.scope.excluded):
        raise BuildError("Its scope holds no C or C++ file.", "Check 'scope' and 'targets' under [project].")
    for what, wanted, commands in (("compile", flags.compile, compiles), ("link", flags.link, links)):
        total = sum(len(names) for names, _ in commands)
        lost: dict[str, dict[str, list[str]]] = {}
        for names, arguments in commands:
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


def _check_binaries(toolchain: Toolchain, profile: Profile, flags: Flags, tree: Tree, proof: Proof) -> None:
    """A wrapper or a launcher can change a command after the build system has printed it."""
    if not toolchain.records_switches:
        return
    wanted = settings(flags.compile)
    claims: dict[str, Callable[[str], bool]] = {}
    if profile.uses_lto and wanted["lto"] != "-fno-lto":
        claims["LTO"] = toolchain.shows_lto
    if profile.small and wanted["optimisation"] in ("-Os", "-Oz"):
        claims["size optimisation"] = lambda line: (
            settings(line.split()).get("optimisation") in ("-Os", "-Oz")
        )
    if "profile-use" in wanted:
        claims["the trained profile"] = lambda line: (
            settings(line.split()).get("profile-use", "").startswith("-fprofile")
        )
    if not (claims and tree.scoped_compiles):
        return
    files = tree.linked_files(tree.scope.inside).values()
    recorded = {path.name: lines for path in filter(is_elf, files) if (lines := recorded_switches(path))}
    if not recorded:
        proof.warnings.append(
            "No linked file in scope records its flags, so the proof rests on the commands."
        )
        return
    for claim, holds in claims.items():
        showing = [name for name, lines in recorded.items() if any(map(holds, lines))]
        if not showing:
            raise BuildError(
                f"It did not take effect: the compiler's record in {some_of(recorded)} lacks {claim}.",
                "Look for a compiler wrapper or launcher that overrides flags.",
            )
        proof.evidence.append(f"The compiler's record in {some_of(showing)} shows {claim}.")
