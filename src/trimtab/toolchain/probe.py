"""Learns what a toolchain can do by building and running a tiny program with it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from trimtab.base.device.base import Device
from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.profile import Flags, KnobValue, Profile
from trimtab.base.model.workload import Workload
from trimtab.base.process.run import Environment, run
from trimtab.base.store.files import digest, empty_folder
from trimtab.toolchain.base import PgoStep, Toolchain
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import compiler_stamp
from trimtab.toolchain.elf import function_extents, is_elf
from trimtab.toolchain.gnu import TWINS
from trimtab.toolchain.knob import InFile, holds
from trimtab.toolchain.knobs import KNOBS
from trimtab.toolchain.probe_cache import ProbeCache
from trimtab.toolchain.programs import TOOL_TIMEOUT, stamp, which
from trimtab.toolchain.recipe import BaselineFacts, with_linkers
from trimtab.toolchain.tables.bitcode import is_bitcode

# Removed from an instrumented program's environment, since they would send its counts somewhere else.
COUNT_REDIRECTS: Environment = dict.fromkeys(["LLVM_PROFILE_FILE", "GCOV_PREFIX", "GCOV_PREFIX_STRIP"])
WITHOUT_LTO = 'Use size-nolto, or set lto = "off" in the knobs of the profile.'


def bare(profile: Profile) -> Profile:
    """The part of a profile that rests on the toolchain: a bad flag of the user's is no missing tool."""
    return Profile("probe", profile.knobs, best_effort=profile.best_effort)


class Prober:
    """Its methods raise ToolMissingError. `context` is a key for all else that could change their answers."""

    def __init__(
        self, toolchain: Toolchain, device: Device, scratch: Path, cache: ProbeCache, context: str = ""
    ) -> None:
        self.toolchain, self._device, self._scratch, self._cache = toolchain, device, scratch, cache
        paths = [tool.path for tool in toolchain.tools().values()]
        paths += [which("ld"), *(which(f"ld.{name}") for name in KNOBS["linker"].values)]
        self._key = digest(
            context, toolchain.compiler, compiler_stamp(toolchain.compiler.path), [*map(stamp, paths)]
        )

    def working_knobs(self, profile: Profile, facts: BaselineFacts) -> dict[str, KnobValue]:
        """The profile's knobs, with the best linker under which they give a program that runs."""
        facts = replace(facts, macros=frozenset())
        find = partial(_working_knobs, self.toolchain, profile, facts, self._scratch, self._device)
        key = digest(self._key, profile.knobs, profile.best_effort, facts)
        return self._cache.remembered(key, dict[str, KnobValue], find) or {}

    def working_bolt(self, profile: Profile) -> Bolt:
        # Later releases also write their unwind tables over the old ones.
        bolt = Bolt.find(self.toolchain.compiler, newest=bool(profile.knobs.get("bolt_old_text")))
        check = partial(_check_bolt, self.toolchain, bolt, self._scratch / "bolt", self._device)
        self._cache.remembered(digest(self._key, stamp(bolt.tool), stamp(bolt.strip)), bool, check)
        return bolt


def _working_knobs(
    toolchain: Toolchain, profile: Profile, facts: BaselineFacts, scratch: Path, device: Device
) -> dict[str, KnobValue]:
    def problem_with(variant: Profile) -> str | None:
        try:
            _try_profile(toolchain, variant, facts, empty_folder(scratch / "try"), device)
        except BuildError as error:
            return error.message
        return None

    cannot = f"{toolchain.compiler.title} can't build it here"
    try:
        variants = with_linkers(bare(profile), toolchain.compiler.dialect, facts)
    except ToolMissingError as error:
        raise ToolMissingError(f"{cannot}: {error.message}", error.hint) from None
    if profile.pgo:
        toolchain.require("counts")
    while len(facts.probe_flags) > 1 and problem_with(Profile("probe")):
        facts = replace(facts, probe_flags=facts.probe_flags[1:])
    if "icf" in profile.best_effort and "linker" in profile.knobs:
        variants.append(variants[0].without("icf"))
    for variant in variants:
        if not (problem := problem_with(variant)):
            return variant.knobs
    hints = (
        hint
        for name, value in profile.knobs.items()
        if (hint := KNOBS[name].installs.get(value)) and problem_with(Profile("probe", {name: value}))
    )
    raise ToolMissingError(
        f"{cannot}: {str(problem).rstrip('.')}.",
        next(hints, None) or toolchain.install_hint(profile),
    )


def _check_bolt(toolchain: Toolchain, bolt: Bolt, scratch: Path, device: Device) -> bool:
    """Takes a program through BOLT from instrumenting to stripping, and runs what comes out."""
    log, instrumented, optimised = scratch / "log", scratch / "instrumented", scratch / "optimised"
    samples = empty_folder(scratch) / "samples"
    try:
        recipe = toolchain.recipe(Profile("probe", {"bolt": True}), BaselineFacts())
        program = _build(toolchain, recipe.flags, None, scratch)
        bolt.instrument(program, instrumented, device.make_folder(samples), log)
        _start(instrumented, device, samples)
        if not bolt.merge_samples(samples, scratch / "merged", log):
            raise BuildError("its instrumented program wrote no profile")
        bolt.optimise(program, optimised, scratch / "merged", recipe.bolt, log)
        _step([bolt.strip, optimised], scratch)
        _start(optimised, device)
    except BuildError as error:
        platform = toolchain.compiler.platform
        hint = (
            bolt.install_hint if platform.runs_here else f"It needs BOLT's runtime for {platform.processor}."
        )
        raise ToolMissingError(f"BOLT does not work here: {error.message.rstrip('.')}.", hint) from None
    return True


def _try_profile(
    toolchain: Toolchain, profile: Profile, facts: BaselineFacts, folder: Path, device: Device
) -> None:
    raw = folder / "raw" if profile.pgo else None
    step = PgoStep("instrument", folder, raw) if raw else None
    recipe = toolchain.recipe(profile, facts, step)
    if step:
        toolchain.compile_flush_object(step)
        device.make_folder(step.counts)
    linker = None if "linker" in recipe.knobs or facts.probe_flags else facts.linker
    program = _build(toolchain, next(iter(facts.probe_flags), Flags()) + recipe.flags, linker, folder)
    objects = [*folder.glob("part.o"), *folder.glob("part.obj")]
    if holds("fat !own-lto", facts.traits) and any(is_bitcode(each.read_bytes()) for each in objects):
        raise ToolMissingError(
            f"Under LTO, {toolchain.compiler.title} would leave a static library with no machine code, "
            "which only it could link.",
            WITHOUT_LTO + " Clang 19 keeps both forms in ELF files." * (toolchain.compiler.style == "elf"),
        )
    if toolchain.compiler.family == "gcc" and (
        recipe.knobs.get("icf"),
        recipe.knobs.get("linker", linker),
    ) == ("safe", "mold"):
        _check_folding(program)
    for claim, shown in file_evidence(recipe.knobs, [program]):  # a linker only warns of a -z that it lacks
        if False in shown.values():
            raise BuildError(f"its program doesn't show {claim}")
    # A cross build's size can still be measured. On bare metal, the program has no start-up code.
    if facts.probe_flags or not device.can_run(toolchain.compiler.platform):
        return
    _start(program, device, raw)
    counts = empty_folder(folder / "counts")
    if raw and not (any(raw.iterdir()) and toolchain.merge_counts(raw, counts, folder / "log").reached):
        raise BuildError("its instrumented program wrote no profile")
    if raw and profile.recounts:
        step = PgoStep("recount", folder, empty_folder(raw), counts)
        device.make_folder(raw)
        _start(_build(toolchain, toolchain.recipe(profile, facts, step).flags, linker, folder), device, raw)
        if not toolchain.merge_recounts(step, empty_folder(folder / "recounts"), folder / "log").reached:
            raise BuildError("its program wrote no counts after inlining")


def _check_folding(program: Path) -> None:
    """An older mold takes --icf=safe, and then folds only Clang's objects."""
    places = {place for name, place in function_extents(program).items() if name.partition(".")[0] in TWINS}
    if len(places) > 1:
        raise BuildError("this mold can't tell which of GCC's functions are safe to fold")


def file_evidence(
    knobs: Mapping[str, KnobValue], files: Collection[Path]
) -> Iterator[tuple[str, dict[str, bool | None]]]:
    """Each claim that linked files can bear out, and by file name whether they do."""
    for name, value in knobs.items():
        if isinstance(proof := KNOBS[name].proof, InFile) and value in proof.values:
            shown = {path.name: proof.check(path, str(value)) for path in filter(is_elf, files)}
            yield proof.claim.format(value=value), shown


def _build(toolchain: Toolchain, flags: Flags, linker: str | None, folder: Path) -> Path:
    probe = toolchain.probe_program(flags, linker)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in probe.sources.items():
        (folder / name).write_text(text)
    for command in probe.commands:
        _step(command, folder)
    return folder / probe.program


def _start(program: Path, device: Device, counts: Path | None = None) -> None:
    workload = device.prepare(Workload((str(program),), program.parent), program.parent, [program], counts)
    _step(workload.argv, workload.cwd, workload.env)
    if counts:
        device.fetch(counts)


def _step(command: Sequence[str | Path], folder: Path, env: Environment | None = None) -> None:
    result = run(command, cwd=folder, env={**COUNT_REDIRECTS, **(env or {})}, timeout=TOOL_TIMEOUT)
    if not result.ok:
        raise BuildError(result.first_error or f"{Path(command[0]).name} {result.ending}")
