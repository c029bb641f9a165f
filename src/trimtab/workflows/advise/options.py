"""Switches each of the project's own options, and each of the profiles' defines."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from trimtab.base.model.advice import Saving, Unhelpful
from trimtab.base.model.profile import Profile
from trimtab.binary import analyse
from trimtab.binary.view import View
from trimtab.build.build import Built
from trimtab.systems.registry import system_of
from trimtab.systems.switches import Switch
from trimtab.workflows.advise.proof import Prover

_BY_FILE_AND_SYMBOL = View(["compileunits", "rawsymbols"], rows=0)
_SHIPS_NOTHING = re.compile(
    r"tests?|testing|docs?|examples?|samples?|benchmarks?|install|warnings?|werror|fuzz\w*"
)
_TAKES_AWAY = {"no", "disable", "without", "omit", "small", "tiny", "minimal", "lite", "size"}
_PLAIN_WORDS = {"enable", "use", "with", "build", "have", "support"}


def switched(prover: Prover, untried: list[str]) -> Iterator[Saving | Unhelpful]:
    project, variants, base = prover.variants.project, prover.variants, prover.base
    config, own = project.config, base.profile
    options = (*config.project.configure, *own.configure)
    switches = [*system_of(config).switches(base.build.graph, options)]
    defines = [
        *dict.fromkeys(
            word
            for each in (own, *config.profiles.values(), *config.choices.values())
            for word in each.defines
        )
    ]
    if not (switches or defines):
        project.warn("The project has no on/off option that trimtab can list, and no profile has defines.")
    for finding, profile in [
        *(_define(own, each) for each in defines),
        *(_option(own, each) for each in by_promise(switches, _weights(base))),
    ]:
        if not variants.affords(profile):
            untried.append(finding.names[0])
            continue
        built = variants.build(profile, finding.names[-1])
        is_there = finding.kind == "define" and finding.names[0] in own.defines
        yield prover.proved(finding, *((base, built) if is_there else (built, base)))


def _define(own: Profile, define: str) -> tuple[Saving, Profile]:
    """One that the profile has already is measured by leaving it out."""
    is_there = define in own.defines
    finding = Saving(
        kind="define",
        title=f"The define {define}" + f", which {own.name} has already" * is_there,
        names=[define],
        bytes=0,
        cost="It may turn a feature off.",
        fix="Keep it."
        if is_there
        else f"Compile with {shlex.quote(f'-D{define}')}, or add it to a profile's defines.",
    )
    defines = tuple(each for each in own.defines if each != define) if is_there else (*own.defines, define)
    return finding, replace(own, defines=defines)


def _option(own: Profile, switch: Switch) -> tuple[Saving, Profile]:
    finding = Saving(
        kind="option",
        title=f"Turn {switch.name} {'off' if switch.is_on else 'on'}",
        names=[switch.name, shlex.join(switch.options)],
        bytes=0,
        cost="The build loses what that option gives." if switch.is_on else "It may turn a feature off.",
        fix=f"Configure with {shlex.join(switch.options)}.",
    )
    return finding, replace(own, configure=(*own.configure, *switch.options))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))


def _weights(built: Built) -> Counter[str]:
    """For each word, the bytes of the source files and symbols that have it in their names."""
    paths, found = [each.path for each in built.result.artifacts], Counter[str]()
    sides = analyse.measure_sides([paths], [_BY_FILE_AND_SYMBOL], any_format=True)
    for file in analyse.report(sides, _BY_FILE_AND_SYMBOL).rows:
        in_path = _words(file.name)
        for symbol in file.children:
            found.update(dict.fromkeys(in_path | _words(symbol.name), symbol.vmsize))
    return found


def by_promise(switches: Sequence[Switch], weights: Mapping[str, int]) -> list[Switch]:
    """A budget may cover few. An option promises the bytes that bear every word of its name."""
    counts = Counter(word for each in switches for word in _words(each.name))
    prefixes = {word for word, count in counts.items() if 2 < count > len(switches) / 2}

    def rank(switch: Switch) -> tuple[int, int]:
        words = _words(switch.name) - prefixes - _PLAIN_WORDS
        takes_away = switch.is_on != bool(words & _TAKES_AWAY)
        is_about_other_files = any(map(_SHIPS_NOTHING.fullmatch, words))
        promise = min((weights.get(each, 0) for each in words - _TAKES_AWAY), default=0)
        return 2 * is_about_other_files + (not takes_away), -promise

    return sorted(switches, key=rank)
