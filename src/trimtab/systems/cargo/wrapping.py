"""How a profile reaches Cargo: what its profiles can say goes through them, and the rest through rustc."""

import os
from contextlib import suppress
from pathlib import Path

from trimtab.base.config.documents import read_toml
from trimtab.base.config.load import Config
from trimtab.base.errors import InputError
from trimtab.base.model.profile import Flags
from trimtab.base.process.run import Environment
from trimtab.systems.builder import BuildRequest
from trimtab.systems.cargo.flags import split_flags
from trimtab.systems.wrapped.wrappers import CompilerWrappers, Tool

RUSTC_WRAPPER = "rustc-wrapper"
RUSTC_TOOLS = {RUSTC_WRAPPER: Tool("rustc", "")}

_CACHES = ("sccache", "cachepot")  # they change no code, and compile where nothing can watch


def refuse_scope(request: BuildRequest, config: Config) -> None:
    if request.scope.excluded or config.project.scope:
        raise InputError(
            "A profile reaches every crate that Cargo builds, so 'scope' and 'exclude' can't apply.",
            "Remove them.",
        )


def rust_plan(flags: Flags, config: Config) -> tuple[dict[str, str], dict[str, object]]:
    """The settings for Cargo's profile, and the plan for the wrapper around rustc."""
    settings, rest = split_flags([*flags.compile, *flags.link])
    # Cargo isn't told of these two. Build scripts would see DEBUG=true, and symbols would get other names.
    keeps_symbols = settings.get("strip") == "none" and bool(settings.pop("strip"))
    has_lines = settings.get("debug") == "1" and bool(settings.pop("debug"))
    if keeps_symbols and (config.project.strip or any("--emit-relocs" in each for each in rest)):
        rest.insert(0, "-Cstrip=none")
    return settings, {
        "rustc": rest,
        "rustc_program": list(flags.program_link),
        "rustc_lines": has_lines,
        "rustc_launcher": _own_wrapper(config.source),
    }


def cargo_environment(build: Path, objects: Path) -> Environment:
    """The user's build.build-dir would make all profiles share their objects."""
    return {
        "CARGO_BUILD_BUILD_DIR": str(objects),
        "RUSTC_WRAPPER": str(CompilerWrappers(build).program(RUSTC_WRAPPER)),
        "CARGO_TERM_COLOR": "never",
    }


def wrapper_hazards(source: Path) -> list[str]:
    """For adopt."""
    wrapper = _own_wrapper(source)
    return [f"The script's wrapper around rustc would take the place of {wrapper}."] if wrapper else []


def _own_wrapper(source: Path) -> str | None:
    """The project's wrapper around rustc, unless it is only a cache."""
    named = os.environ.get("RUSTC_WRAPPER", os.environ.get("CARGO_BUILD_RUSTC_WRAPPER"))
    found = _configured_wrapper(source) if named is None else named
    return found if found and Path(found).stem not in _CACHES else None


def _configured_wrapper(source: Path) -> str | None:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    folders = [*(each / ".cargo" for each in (source, *source.parents)), home]
    for path in filter(Path.is_file, (each / name for each in folders for name in ("config", "config.toml"))):
        with suppress(InputError):  # Cargo will say what is wrong with it, if the build runs Cargo at all
            table = read_toml(path).get("build")
            if isinstance(table, dict) and isinstance(name := table.get("rustc-wrapper"), str):
                return str(path.parent.parent / name) if "/" in name else name
    return None
