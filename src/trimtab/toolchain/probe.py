"""Learns what a toolchain can do by building and running a tiny program with it."""

from dataclasses import replace
from pathlib import Path

from trimtab.errors import BuildError, ToolMissingError
from trimtab.model.profile import Flags, Profile
from trimtab.process.run import run
from trimtab.toolchain.base import COUNT_REDIRECTS, Habits, Instrument, Linker, Toolchain
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.compiler import TOOL_TIMEOUT

_SOURCES = {
    "main.c": "int twice(int);\nint main(int count, char **words) { return twice(count) != 2; }\n",
    "part.c": "int twice(int number) { return 2 * number; }\n",
}


def bare(profile: Profile) -> Profile:
    """The part of a profile that rests on the toolchain: a bad flag of the user's is no missing tool."""
    return Profile("probe", lto=profile.lto, small=profile.small, pgo=profile.pgo)


def working_linker(toolchain: Toolchain, profile: Profile, habits: Habits, scratch: Path) -> Linker:
    """The best linker with which the profile's flags give a program that runs."""
    if profile.pgo:
        toolchain.require("counts")
    problems = []
    for linker in toolchain.linkers(profile, habits):
        try:
            _try_profile(toolchain, bare(profile), habits, linker, scratch / str(linker))
        except BuildError as error:
            problems.append(error.message)
        else:
            return linker
    raise ToolMissingError(
        f"{toolchain.compiler.title} can't build it here: {problems[-1].rstrip('.')}.",
        toolchain.install_hint(profile),
    )


def check_bolt(toolchain: Toolchain, bolt: Bolt, scratch: Path) -> None:
    """Takes a program through BOLT from instrumenting to stripping, and runs what comes out."""
    log, instrumented, optimised = scratch / "log", scratch / "instrumented", scratch / "optimised"
    try:
        program = _build(toolchain, Flags(link=("-Wl,--emit-relocs",)), scratch)
        bolt.instrument(program, instrumented, scratch / "samples", log)
        _step([instrumented], scratch)
        if not bolt.merge_samples(scratch / "samples", scratch / "merged", log):
            raise BuildError("its instrumented program wrote no profile")
        bolt.optimise(program, optimised, scratch / "merged", log)
        _step([bolt.strip, optimised], scratch)
        _step([optimised], scratch)
    except BuildError as error:
        raise ToolMissingError(
            f"BOLT does not work here: {error.message.rstrip('.')}.", bolt.install_hint
        ) from None


def _try_profile(
    toolchain: Toolchain, profile: Profile, habits: Habits, linker: Linker, folder: Path
) -> None:
    stage = Instrument(folder, folder / "raw", folder / "flush.o") if profile.pgo else None
    flags = toolchain.flags(profile, habits, linker, stage)
    (folder / "counts").mkdir(parents=True)
    if stage:
        toolchain.compile_flush_object(stage.flush_object)
    if habits.linker and not linker:
        flags = replace(flags, link=(f"-fuse-ld={habits.linker}", *flags.link))
    _step([_build(toolchain, flags, folder)], folder)
    if stage and not (
        stage.raw.exists() and toolchain.merge_counts(stage.raw, folder / "counts", folder / "log").reached
    ):
        raise BuildError("its instrumented program wrote no profile")


def _build(toolchain: Toolchain, flags: Flags, folder: Path) -> Path:
    compiler = toolchain.compiler.path
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _SOURCES.items():
        (folder / name).write_text(text)
        _step([compiler, "-O2", *flags.compile, "-c", name], folder)
    _step([flags.archiver or "ar", "rcs", "part.a", "part.o"], folder)
    _step([compiler, "-O2", *flags.link, "main.o", "part.a", "-o", "program"], folder)
    return folder / "program"


def _step(command: list[str | Path], folder: Path) -> None:
    result = run(command, cwd=folder, env=COUNT_REDIRECTS, timeout=TOOL_TIMEOUT)
    if not result.ok:
        raise BuildError(result.first_error or f"{Path(command[0]).name} {result.ending}")
