"""Other layouts of a built profile: the same code in the same order, at other addresses.

docs/timing.md has the method.
"""

import random
from collections.abc import Callable, Mapping
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.builds import BoltedFile
from trimtab.base.store.files import fresh_copy, remove_folder
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.build.relink import Relinker
from trimtab.toolchain.bolt import sampled_functions
from trimtab.toolchain.elf import code_bytes
from trimtab.toolchain.padding import InputSection, make_room, read_objects, resize

_LINE, _STEP, _PAGE = 64, 16, 4096  # a cache line, a function's usual alignment, and a page
_BYTES_FOR_ONE_OF_PADDING = 64
_SAME_CODE = 0.005  # sections that LTO made may be linked in another order, with other gaps between them
_MOST_PADDED_BY_BOLT = 16
# "R" keeps a section from garbage collection. Most linkers put .text.unlikely before all other code.
_GAPS = {
    ".text.unlikely.trimtab": '"axR",%progbits',
    ".text.trimtab": '"axR",%progbits',
    ".rodata.trimtab": '"aR",%progbits',
    ".data.trimtab": '"awR",%progbits',
    ".bss.trimtab": '"awR",%nobits',
}

_Maker = Callable[[int, Path], object]  # writes the layout of that number to that path


class Layouts:
    """Makes each when it is first asked for. Layout 0 is the file that ships."""

    def __init__(self, project: Project, built: Built) -> None:
        self._project, self._built = project, built
        self._folder = project.workdir.scratch(f"layouts-{built.profile.name}")
        self._log = built.build.new_log("layouts")
        self._makers: dict[str, _Maker | BuildError] = {}
        self._chance = random.Random()

    def files(self, targets: Mapping[Path, str], number: int) -> dict[Path, Path]:
        """For `Built.running`. `targets` says whose file lies at each place. Raises BuildError."""
        return {place: self._file(target, number) for place, target in targets.items()}

    def close(self) -> None:
        remove_folder(self._folder)

    def _file(self, target: str, number: int) -> Path:
        build = self._built.build
        place = build.linked_files([target])[target]
        path = self._folder / target / str(number) / place.name
        if not path.exists():
            if number:
                self._maker(target, place)(number, path)
            else:
                fresh_copy(self._built.shipped.get(place) or build.as_linked(place), path)
        return path

    def _maker(self, target: str, place: Path) -> _Maker:
        if target not in self._makers:
            build = self._built.build
            bolted = [each for each in self._built.result.bolt if build.path / each.name == place]
            try:
                if self._project.toolchain.compiler.platform.system != "linux":
                    raise BuildError("Only Linux programs are linked in other layouts.")
                self._makers[target] = self._by_bolt(bolted[0]) if bolted else self._by_linker(target, place)
            except BuildError as error:
                self._makers[target] = error
        if isinstance(maker := self._makers[target], BuildError):
            raise maker
        return maker

    def _by_linker(self, target: str, place: Path) -> _Maker:
        built, folder = self._built, self._folder / target / "link"
        toolchain = self._project.toolchain_for(built.profile)
        relinker = Relinker(built.build, target, toolchain, folder, self._log)
        code: dict[Path, list[InputSection]] = {}
        for path in relinker.copy_inputs(built.recipe.flags.archiver or toolchain.archiver()):
            make_room(path)
            code[path] = [each for found in read_objects(path) for each in found.sections if each.is_code]
        lean = ["-Wl,--strip-debug"]
        ours, theirs = (
            code_bytes(relinker.link(folder / "same", lean)),
            code_bytes(built.build.as_linked(place)),
        )
        if abs(ours - theirs) > _SAME_CODE * theirs + _LINE:
            raise BuildError(f"Linking {place.name} again gives {ours:,} bytes of code, not its {theirs:,}.")

        gap = folder / "gap.o"
        source = "".join(
            f".section {name},{kind}\n.balign {_STEP}\n.skip {_PAGE}\n" for name, kind in _GAPS.items()
        )
        gap.with_suffix(".s").write_text(f'{source}.section .note.GNU-stack,"",%progbits\n')
        assembler = relinker.words[:1] if toolchain.compiler.family == "rustc" else toolchain.compiler.command
        relinker.call([*assembler, "-c", gap.with_suffix(".s"), "-o", gap])
        gaps = {each.name.decode(): each for each in read_objects(gap)[0].sections}
        first = next((i for i, word in enumerate(relinker.words) if Path(word) in code), None)
        if first is None:
            raise BuildError(f"The objects of {place.name} are no longer in its build folder.")
        relinker.words.insert(first, str(gap))

        def make(number: int, output: Path) -> None:
            resize(gap, {gaps[name]: size for name, size in zip(_GAPS, self._gaps(number), strict=True)})
            for path, sections in code.items():
                resize(path, {each: each.size + self._padding(each.size) for each in sections})
            relinker.link(output, lean)

        return make

    def _gaps(self, number: int) -> list[int]:
        """Code starts at each quarter of a cache line in two of every eight layouts.

        That holds whether the linker's code moves with the gap before it, with read-only data, or with both.
        """

        def at(quarter: int) -> int:
            return _LINE * self._chance.randrange(_PAGE // _LINE) + _STEP * (quarter % 4)

        within_step = _LINE - self._chance.randrange(_STEP)  # for code that is not aligned at all
        return [at(number // 2), within_step, at(number), *(at(self._chance.randrange(4)) for _ in range(2))]

    def _padding(self, size: int) -> int:
        """In proportion to the code, so that a build with many small sections is spread no thinner."""
        return sum(
            self._chance.randint(1, most)
            for most in (_LINE, _PAGE // 4)
            if self._chance.random() < 2 * size / (_BYTES_FOR_ONE_OF_PADDING * most)
        )

    def _by_bolt(self, file: BoltedFile) -> _Maker:
        """BOLT places hot code wherever the linker had it, so it adds the padding itself."""
        built, bolt = self._built, self._built.bolt
        assert bolt
        linked, samples = (built.build.folder / "bolt" / kind / file.name for kind in ("in", "samples"))
        hot, skipped = sorted(sampled_functions(samples)), (*built.profile.bolt_exclude, *file.skipped)

        def make(_: int, output: Path) -> None:
            chosen = self._chance.sample(hot, min(_MOST_PADDED_BY_BOLT, (len(hot) + 1) // 2))
            padding = {name: self._chance.randint(1, 4 * _LINE) for name in chosen}
            bolt.pad(linked, output, samples, built.recipe.bolt, padding, self._log, skipped)

        return make
