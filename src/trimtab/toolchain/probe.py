"""Learns what a toolchain can do by building and running a tiny program with it."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.base.device.base import Device
from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.profile import Flags, Profile
from trimtab.base.model.workload import Workload
from trimtab.base.process.run import Environment, run
from trimtab.toolchain.base import BaselineFacts, Instrument, Linker, Toolchain
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.programs import TOOL_TIMEOUT

# Removed from an instrumented program's environment, since they would send its counts somewhere else.
COUNT_REDIRECTS: Environment = dict.fromkeys(["LLVM_PROFILE_FILE", "GCOV_PREFIX", "GCOV_PREFIX_STRIP"])


def bare(profile: Profile) -> Profile:
    """The part of a profile that rests on the toolchain: a bad flag of the user's is no missing tool."""
    return Profile("probe", lto=profile.lto, small=profile.small, pgo=profile.pgo)


def working_linker(
    toolchain: Toolchain, profile: Profile, facts: BaselineFacts, scratch: Path, device: Device
) -> Linker:
    """The best linker with which the profile's flags give a program that runs."""
    if profile.pgo:
        toolchain.require("counts")
    problems = []
    for linker in toolchain.linkers(profile, facts):
        try:
            _try_profile(toolchain, bare(profile), facts, linker, scratch / str(linker), device)
        except BuildError as error:
            problems.append(error.message)
        else:
            return linker
    raise ToolMissingError(
        f"{toolchain.compiler.title} can't build it here: {problems[-1].rstrip('.')}.",
        toolchain.install_hint(profile),
    )


def check_bolt(toolchain: Toolchain, bolt: Bolt, scratch: Path, device: Device) -> None:
    """Takes a program through BOLT from instrumenting to stripping, and runs what comes out."""
    log, instrumented, optimised = scratch / "log", scratch / "instrumented", scratch / "optimised"
    samples = scratch / "samples"
    try:
        flags = toolchain.flags(Profile("probe", bolt=True), BaselineFacts(), None)
        program = _build(toolchain, flags, None, scratch)
        bolt.instrument(program, instrumented, device.make_folder(samples), log)
        _start(instrumented, device, samples)
        if not bolt.merge_samples(samples, scratch / "merged", log):
            raise BuildError("its instrumented program wrote no profile")
        bolt.optimise(program, optimised, scratch / "merged", log)
        _step([bolt.strip, optimised], scratch)
        _start(optimised, device)
    except BuildError as error:
        platform = toolchain.compiler.platform
        hint = (
            bolt.install_hint if platform.runs_here else f"It needs BOLT's runtime for {platform.processor}."
        )
        raise ToolMissingError(f"BOLT does not work here: {error.message.rstrip('.')}.", hint) from None


def _try_profile(
    toolchain: Toolchain, profile: Profile, facts: BaselineFacts, linker: Linker, folder: Path, device: Device
) -> None:
    stage = Instrument(folder, folder / "raw", folder / "flush.o") if profile.pgo else None
    flags = toolchain.flags(profile, facts, linker, stage)
    (folder / "counts").mkdir(parents=True)
    if stage:
        toolchain.compile_flush_object(stage.flush_object)
        device.make_folder(stage.raw)
    program = _build(toolchain, flags, None if linker else facts.linker, folder)
    if not device.can_run(toolchain.compiler.platform):  # a cross build can still be weighed
        return
    _start(program, device, stage.raw if stage else None)
    if stage and not (
        any(stage.raw.iterdir())
        and toolchain.merge_counts(stage.raw, folder / "counts", folder / "log").reached
    ):
        raise BuildError("its instrumented program wrote no profile")


def _build(toolchain: Toolchain, flags: Flags, linker: str | None, folder: Path) -> Path:
    recipe = toolchain.probe_recipe(flags, linker)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in recipe.sources.items():
        (folder / name).write_text(text)
    for command in recipe.commands:
        _step(command, folder)
    return folder / recipe.program


def _start(program: Path, device: Device, counts: Path | None = None) -> None:
    workload = device.prepare(Workload((str(program),), program.parent), program.parent, [program], counts)
    _step(workload.argv, workload.cwd, workload.env)
    if counts:
        device.fetch(counts)


def _step(command: Sequence[str | Path], folder: Path, env: Environment | None = None) -> None:
    result = run(command, cwd=folder, env={**COUNT_REDIRECTS, **(env or {})}, timeout=TOOL_TIMEOUT)
    if not result.ok:
        raise BuildError(result.first_error or f"{Path(command[0]).name} {result.ending}")
