"""Links a target again with its code in another order, to tell a real gain from a lucky layout."""

import random
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.process.run import run
from trimtab.systems.builder import BUILD_ENVIRONMENT, LinkCommand
from trimtab.toolchain.arguments import chosen_linker
from trimtab.toolchain.elf import is_archive

# "R" keeps the section from garbage collection.
_PADDING = (
    '.section .text.unlikely.trimtab,"axR",%progbits\n.skip {size}\n.section .note.GNU-stack,"",%progbits\n'
)


def relink_shuffled(
    command: LinkCommand,
    output: Path,
    *,
    assembler: Sequence[str],
    archiver: str,
    archives: Collection[Path],
    seed: int,
    log: Path,
) -> None:
    """Shuffles the objects and the members of the project's `archives`, and shifts all code by a gap.

    The gap is for links that have no order to shuffle, such as one object after LTO.
    """
    if "-o" not in command.arguments:
        raise BuildError(f"The link command of {output.name} names no output.")
    chance = random.Random(seed)
    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)

    def call(arguments: list[str | Path]) -> str:
        result = run(arguments, cwd=command.cwd, env=BUILD_ENVIRONMENT, log=log)
        if not result.ok:
            raise BuildError(f"Relinking {output.name} failed: {result.complaint}", log=log)
        return result.output

    words: list[str | Path] = []
    for index, word in enumerate(command.arguments):
        if command.arguments[index - 1] == "-o":
            words.append(output)
        elif word.startswith("-Wl,--dependency-file="):
            continue  # it belongs to the build system's own link
        elif (command.cwd / word).resolve() in archives and is_archive(command.cwd / word):
            copy = Path(shutil.copyfile(command.cwd / word, folder / f"{index}.a"))
            members = sorted(set(call([archiver, "t", copy]).splitlines()))
            # Moving some members to the end reorders the archive with either GNU's ar or LLVM's.
            for _ in range(2):
                call([archiver, "m", copy, *chance.sample(members, (len(members) + 1) // 2)])
            words.append(copy)
        else:
            words.append(word)

    places = [
        index
        for index, word in enumerate(words)
        if str(word).endswith((".o", ".obj")) and str(word)[0] != "-"
    ]
    for place, moved in zip(
        places, chance.sample([words[place] for place in places], len(places)), strict=True
    ):
        words[place] = moved
    (folder / "gap.s").write_text(_PADDING.format(size=16 * chance.randint(1, 256)))
    call([*assembler, "-c", folder / "gap.s", "-o", folder / "gap.o"])
    words.insert(places[0] if places else len(words), folder / "gap.o")
    if chosen_linker(command.arguments) == "lld":
        words.append(f"-Wl,--shuffle-sections=.text*={chance.randint(1, 2**31 - 1)}")
    call(words)
