"""Finds the command with which rustc linked a crate."""

import re
import shlex
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.graph import Target
from trimtab.base.process.run import run
from trimtab.base.store.files import empty_folder
from trimtab.systems.builder import BUILD_ENVIRONMENT, LinkCommand
from trimtab.systems.cargo.flags import joined, output_stem
from trimtab.systems.wrapped.wrappers import CompilerWrappers

_ESCAPES = {"n": "\n", "r": "\r"}


def rustc_link_command(build: Path, target: Target) -> LinkCommand:
    """rustc deletes its objects once they are linked, so the crate is compiled once more to keep them."""
    wrappers = CompilerWrappers(build)
    folder = wrappers.home / "links" / target.name
    record = next(
        each for each in wrappers.records() if tuple(joined(each.arguments)) == target.link_arguments
    )
    if not (folder / "command").exists():
        words = list(record.arguments)
        place = words.index("--out-dir") + 1
        read = _variables_read(Path(record.cwd, words[place], f"{output_stem(target.link_arguments)}.d"))
        words[place] = str(empty_folder(folder))
        env = {**BUILD_ENVIRONMENT, **record.variables, **read}
        command = [record.tool, *words, "-Csave-temps", f"--print=link-args={folder / 'partial'}"]
        result = run(command, cwd=Path(record.cwd), env=env, log=folder / "log")
        if not result.ok:
            raise BuildError(f"rustc could not give the link command of '{target.name}'.", log=folder / "log")
        (folder / "partial").rename(folder / "command")
    words = shlex.split((folder / "command").read_text())
    first = next(place for place, word in enumerate(words) if not re.match(r"\w+=|env$|-u$|[A-Z_]+$", word))
    return LinkCommand(tuple(words[first:]), Path(record.cwd))


def _variables_read(dependencies: Path) -> dict[str, str]:
    """Those that the crate's `env!`s took, which a build script may have set."""
    text = dependencies.read_text(encoding="utf-8", errors="surrogateescape")
    return {
        name: re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value)
        for name, value in re.findall(r"^# env-dep:([^=\n]+)=(.*)$", text, re.MULTILINE)
    }
