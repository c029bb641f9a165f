"""Works out which of a wheel's files rustc linked, and from which crates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.graph import BuildGraph, CompileGroup, Target
from trimtab.base.process.compiler_wrapper import absolute, crate_types, is_host_crate
from trimtab.base.store.files import file_digest
from trimtab.systems.cargo.flags import joined, option_value, output_stem
from trimtab.systems.wrapped.wrappers import RecordedCommand
from trimtab.toolchain.elf import code_digest, is_linked
from trimtab.toolchain.programs import which

_LIBRARIES = ("lib{}.so", "lib{}.dylib", "{}.dll")
_FILES = {"bin": ("{}", "{}.exe"), "cdylib": _LIBRARIES, "dylib": _LIBRARIES}


@dataclass(frozen=True)
class _CompiledCrate:
    record: RecordedCommand
    words: tuple[str, ...]

    @property
    def key(self) -> str:
        """Its library's path, less the suffix."""
        return str(self._folder / f"lib{output_stem(self.words)}")

    @property
    def name(self) -> str:
        return f"{option_value(self.words, '--crate-name')}@{self.record.variables.get('CARGO_PKG_VERSION')}"

    @property
    def root(self) -> str:
        return absolute(next((word for word in self.words if word.endswith(".rs")), ""), self.record.cwd)

    @property
    def externs(self) -> list[str]:
        paths = (value.partition("=")[2] for word, value in pairwise(self.words) if word == "--extern")
        return [str(Path(absolute(path, self.record.cwd)).with_suffix("")) for path in paths if path]

    @property
    def kinds(self) -> set[str]:
        return crate_types(self.record.arguments)

    @property
    def linked(self) -> list[Path]:
        names = (name.format(output_stem(self.words)) for kind in self.kinds for name in _FILES.get(kind, ()))
        return [path for name in names if (path := self._folder / name).is_file()]

    @property
    def _folder(self) -> Path:
        return Path(absolute(option_value(self.words, "--out-dir") or "", self.record.cwd))


class WheelCrates:
    """The optimised crates that a wheel's build compiled."""

    def __init__(self, records: Iterable[RecordedCommand]) -> None:
        compiles = [each for each in records if each.role == "rustc" and "--out-dir" in each.arguments]
        self._in_order = [
            _CompiledCrate(each, tuple(joined(each.arguments)))
            for each in compiles
            if not is_host_crate(each.arguments)
        ]
        self._crates = {each.key: each for each in self._in_order}
        self.is_unoptimised = bool(compiles) and not self._crates

    def __bool__(self) -> bool:
        return bool(self._crates)

    def find_in(self, installed: Iterable[Path]) -> dict[str, str]:
        """By installed file, its crate. A backend renames what Cargo made, and may strip it or patch it."""
        for each in self._in_order:
            if each.linked and each.words != self._crates[each.key].words:
                raise BuildError(
                    f"Its build links the crate {each.name} twice, and one overwrites the other.",
                    "Give each extension a crate or a Cargo profile of its own.",
                )
        files, found = [*filter(is_linked, installed)], dict[str, str]()
        for digest in (code_digest, file_digest):  # an exact copy has the last word
            made = {digest(path): key for key, crate in self._crates.items() for path in crate.linked}
            found |= {str(path): made[mark] for path in files if made and (mark := digest(path)) in made}
        return found

    def graph(self, shipped: Mapping[str, str], source: Path, build: Path) -> BuildGraph:
        """`shipped` is from `find_in`. Its files go by their paths, and the crates that they take by name."""
        empty, names = BuildGraph.unbuilt(source, build), dict[str, str]()
        for key, crate in self._crates.items():
            names[key] = crate.name + "+" * sum(self._crates[each].name == crate.name for each in names)
        crates = {}
        for key, crate in self._crates.items():
            links = frozenset(names[each] for each in crate.externs if each in names)
            group = CompileGroup((empty.file_name(crate.root),), crate.words)
            crates[names[key]] = Target(names[key], "objects", None, links, (group,), crate.words)
        files = {
            (name := Path(path).relative_to(build).as_posix()): replace(
                crates[names[key]],
                name=name,
                kind="executable" if "bin" in self._crates[key].kinds else "shared",
                output=Path(path),
            )
            for path, key in shipped.items()
        }
        whole = replace(empty, targets=crates | files)
        compiler = which(self._crates[next(iter(shipped.values()))].record.tool)
        return replace(
            empty,
            targets={name: whole.targets[name] for name in sorted(whole.closure(files))},
            compilers=(compiler,) if compiler else (),
        )
