"""Static libraries: GNU, BSD and Windows archives, and thin ones."""

import os
from functools import partial

from trimtab.base.errors import InputError
from trimtab.binary.core import limits
from trimtab.binary.core.container import HEAD_BYTES, Container, Member, Unpacked
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Region
from trimtab.binary.core.reading import Bytes, Malformed, decode

_HEADER_BYTES = 60
_INDEXES = (b"/", b"/SYM64/", b"/<ECSYMBOLS>/")


def read_archive(data: Bytes, context: Context) -> Container:
    thin, members, tables = data.read(0, 8) == b"!<thin>\n", [], []
    at, long_names = 8, data.part(0, 0)
    while at < data.size:
        name, digits, end = data.unpack("16s32x10s2s", at)
        if end != b"`\n" or not digits.strip().isdigit():
            raise Malformed("a member's header is invalid")
        name, size, start = name.rstrip(), int(digits), at + _HEADER_BYTES
        if name.startswith(b"#1/"):  # BSD puts a long name before the contents
            length = min(int(name[3:]), size)
            name = data.read(start, min(length, limits.NAME_BYTES)).rstrip(b"\0")
            start, size = start + length, size - length
        if name == b"//":
            long_names = data.part(start, size, "the table of names")
            tables.append(Region("[AR Headers]", start, start + size))
        elif name in _INDEXES or name.startswith(b"__.SYMDEF"):
            data.part(start, size, "the symbol table")
            tables.append(Region("[AR Symbol Table]", start, start + size))
        elif thin:
            members.append(_outside(_member_name(name, long_names), at, context))
            size = 0
        else:
            members.append(Member.stored(_member_name(name, long_names), data, start, size))
        limits.check_members(len(members) + len(tables))
        at = start + size + (start + size) % 2
    if thin:
        context.note("a thin archive only names its members. Their own sizes are the unpacked ones.")
    return Container(members, tables, "[AR Headers]", packed=thin)


def _member_name(name: bytes, long_names: Bytes) -> str:
    if name.startswith(b"/") and name[1:].isdigit():
        name = long_names.read(int(name[1:]), 4096).partition(b"\n")[0].partition(b"\0")[0]
    return decode(name.removesuffix(b"/"))


def _outside(name: str, header: int, context: Context) -> Member:
    path = os.path.join(os.path.dirname(context.path), name)
    try:
        size = Bytes.of_file(path).size
    except OSError as error:
        raise InputError(
            f"{context.name} is a thin archive, and its member {path} can't be read: {error.strerror}.",
            "Measure it where it was built, or make a whole archive.",
        ) from None
    contents = partial(Bytes.of_file, path)
    return Member(
        name,
        header,
        header + _HEADER_BYTES,
        size,
        lambda: contents().read(0, HEAD_BYTES),
        lambda: Unpacked(contents()),
        path,
    )
