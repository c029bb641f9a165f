"""Tells a file's format by its first bytes. A reader is imported only when a file needs it."""

from collections.abc import Callable
from importlib import import_module

from trimtab.binary.core.container import Container
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Image
from trimtab.binary.core.reading import Bytes

Reader = Callable[[Bytes, Context], Image | Container]

KNOWN_FORMATS = "ELF, PE, COFF, Mach-O, WebAssembly, ar, zip, wheels, CUDA fat binaries and IREE modules"
SNAPSHOT_MAGIC = b"trimtab size snapshot "

_BY_MAGIC = {
    b"\x7fELF": "elf.image:ElfImage",
    b"!<arch>\n": "ar:read_archive",
    b"!<thin>\n": "ar:read_archive",
    b"PK\3\4": "zip:read_zip",
    b"PK\5\6": "zip:read_zip",
    b"\0asm\1\0\0\0": "wasm:WasmImage",
    b"\xcf\xfa\xed\xfe": "macho:MachOImage",
    b"\xce\xfa\xed\xfe": "macho:MachOImage",
    b"\xfe\xed\xfa\xcf": "macho:MachOImage",
    b"\xfe\xed\xfa\xce": "macho:MachOImage",
    b"\x50\xed\x55\xba": "elf.cuda:FatBinaryImage",
}
_COFF_MACHINES = (b"\x64\x86", b"\x4c\x01", b"\x64\xaa", b"\xc4\x01")
_BIG_OBJECT_ID = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_MOST_SLICES = 30  # a Java class has the same magic number, and a version of 45 or more here


def find_reader(head: bytes) -> Reader | None:
    if not (name := _reader_name(head)):
        return None
    module, _, attribute = name.partition(":")
    reader: Reader = getattr(import_module(f"trimtab.binary.formats.{module}"), attribute)
    return reader


def is_bitcode(head: bytes) -> bool:
    return head.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def module_offset(head: bytes) -> int:
    """IREE's module may be the first member of a zip, which the runtime steps over."""
    if not head.startswith(b"PK\3\4"):
        return 0
    return 30 + int.from_bytes(head[26:28], "little") + int.from_bytes(head[28:30], "little")


def is_iree_module(head: bytes) -> bool:
    module = module_offset(head)
    return head[module + 5 : module + 12] == b"\0\0\0IREE" and (not module or head[30:39] == b"module.fb")


def _reader_name(head: bytes) -> str | None:
    if is_iree_module(head):
        return "iree.image:IreeImage"
    if head[:4] in (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf") and int.from_bytes(head[4:8]) <= _MOST_SLICES:
        return "macho:read_fat"
    if head.startswith(b"MZ"):
        at = int.from_bytes(head[60:64], "little")
        return "pe:PeImage" if head[at : at + 4] == b"PE\0\0" else None
    is_object = head[:2] in _COFF_MACHINES and head[16:18] == b"\0\0" and head[20:21] in (b".", b"/")
    if is_object or head[12:28] == _BIG_OBJECT_ID:
        return "pe:PeImage"
    return next((name for magic, name in _BY_MAGIC.items() if head.startswith(magic)), None)
