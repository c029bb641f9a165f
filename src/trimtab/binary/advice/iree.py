"""The flags of IREE's compiler that make a module smaller."""

from collections.abc import Iterator

from trimtab.base.model.advice import Saving
from trimtab.binary.advice.link import leftovers
from trimtab.binary.formats.elf.file import MAGIC
from trimtab.binary.formats.elf.image import ElfImage
from trimtab.binary.formats.iree.image import IreeImage
from trimtab.binary.formats.iree.metadata import SOURCE_MAP

_SECTION_HEADER_BYTES = 64


def module_findings(module: IreeImage) -> Iterator[Saving]:
    def finding(title: str, flag: str, size: int, cost: str) -> Saving:
        fix = f"Give iree-compile {flag}."
        return Saving(kind="iree-flag", title=title, names=[flag], bytes=size, cost=cost, fix=fix)

    parts = module.metadata().regions()
    yield finding(
        "The module holds a map back to its source",
        "--iree-vm-bytecode-module-strip-source-map=true",
        sum(end - start for name, start, end in parts if name == SOURCE_MAP),
        "A failure no longer names its line in the MLIR.",
    )
    yield finding(
        "The module is wrapped as a zip",
        "--iree-vm-emit-polyglot-zip=false",
        (module.data.size - sum(map(module.stored, module.sections))) * (module.data.read(0, 2) == b"PK"),
        "A zip tool can no longer open it.",
    )
    contents = (module.data.part(each.start, each.end - each.start) for each in module.executables)
    images = (ElfImage(each, module.context) for each in contents if each.read(0, 4) == MAGIC)
    debug = [next(leftovers(each)) for each in images if each.architecture.startswith(("x86", "a", "riscv"))]
    yield finding(
        "Its CPU executables hold debug information",
        "--iree-llvmcpu-debug-symbols=false",
        sum(each.bytes + sum(_SECTION_HEADER_BYTES + len(name) for name in each.names) for each in debug),
        "A profiler no longer sees their lines.",
    )
