"""Past these, a file is refused. docs/input-files.md lists them."""

ARCHIVE_DEPTH = 4
ARCHIVE_MEMBERS = 200_000
UNPACKED_BYTES = 16 << 30  # of all the members of one input
UNPACKED_PART_BYTES = 4 << 30  # of one member, debug section or snapshot
MEMORY_BYTES = 1 << 46  # that one image asks the loader for
NAME_BYTES = 1 << 16  # of a name in debug information
SOURCES = 8


class PastLimit(Exception):
    """The message completes 'it ...'."""


def check_unpacked(size: int, what: str) -> None:
    if size > UNPACKED_PART_BYTES:
        raise PastLimit(f"says that {what} unpacks to {size:,} bytes, over {UNPACKED_PART_BYTES >> 30} GiB")


def check_members(count: int) -> None:
    if count > ARCHIVE_MEMBERS:
        raise PastLimit(f"has over {ARCHIVE_MEMBERS:,} members")


def check_archive(depth: int, members: int, unpacked: int) -> None:
    check_members(members)
    if depth > ARCHIVE_DEPTH:
        raise PastLimit(f"nests archives more than {ARCHIVE_DEPTH} deep")
    if unpacked > UNPACKED_BYTES:
        raise PastLimit(f"unpacks to over {UNPACKED_BYTES >> 30} GiB")
