"""Tries each value of each knob with the compiler at hand."""

import os
import shlex
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.device.base import Device
from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.model.builds import AddedFlags
from trimtab.base.model.knobs import KnobChoice, KnobList, KnobStatus
from trimtab.base.model.profile import KnobValue, Profile
from trimtab.base.model.progress import Progress
from trimtab.base.store.files import cache_scratch
from trimtab.systems.registry import system_of
from trimtab.toolchain.compiler import find_compilers
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.knob import COSTS, Knob
from trimtab.toolchain.knobs import KNOBS
from trimtab.toolchain.probe import Prober
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.recipe import BaselineFacts, resolve


def list_knobs(config: Config, progress: Progress) -> KnobList:
    toolchain = toolchain_for(_compiler(config))
    with cache_scratch() as scratch, progress.step(f"probe {toolchain.compiler.title}"):
        prober = Prober(toolchain, Device(), scratch, ProbeCache())
        knobs = [
            KnobStatus(
                knob.name, knob.about, knob.stage, [_choice(prober, knob, each) for each in knob.values]
            )
            for knob in KNOBS.values()
        ]
    used = {each.cost for knob in knobs for each in knob.values}
    costs: dict[str, str] = {name: meaning for name, meaning in COSTS.items() if name in used}
    return KnobList(compiler=toolchain.compiler.title, knobs=knobs, costs=costs)


def _compiler(config: Config) -> Path:
    """The one that is named, or else the one that a build would most likely take."""
    usual = (shlex.split(os.environ.get("CC", "")) or ["cc"])[-1]
    with suppress(InputError):  # there need be no project here
        usual = os.environ.get("RUSTC", "rustc") if system_of(config).builder.is_for_rust(config) else usual
    return find_compilers(config.project.compiler or usual)[0]


def _choice(prober: Prober, knob: Knob, value: KnobValue) -> KnobChoice:
    profile, cost = Profile("probe", knob.listed_with | {knob.name: value}), knob.costs.get(value)
    try:
        if profile.bolt:
            prober.working_bolt(profile)
        profile = profile.with_knobs(prober.working_knobs(profile, BaselineFacts()))
    except ToolMissingError as error:
        return KnobChoice(value, cost, AddedFlags(), str(error))
    recipe = resolve(profile, prober.toolchain.compiler.dialect, BaselineFacts(), ["use"])
    steps = [recipe.flags.compile, recipe.flags.link + recipe.flags.program_link, recipe.bolt]
    if knob.listed_with:
        spellings = [each for each in knob.spellings if value in each.values]
        text = " ".join(f"{each.compile} {each.link} {each.bolt}" for each in spellings)
        own = set(text.replace("{value}", str(value)).split()) - {"-mllvm"}
        steps = [_among(each, own) for each in steps]
    return KnobChoice(value, cost, AddedFlags((), *steps))


def _among(flags: tuple[str, ...], own: set[str]) -> tuple[str, ...]:
    """-mllvm goes with the word after it."""
    pairs = pairwise([*flags, ""])
    return tuple(word for word, after in pairs if word in own or (word == "-mllvm" and after in own))
