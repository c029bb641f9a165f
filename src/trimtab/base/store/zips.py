"""Checks a zip file from outside before any of it is unpacked."""

from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from trimtab.base.errors import InputError

MOST_MEMBERS = 200_000


def check_zip(archive: ZipFile) -> None:
    """After this, no member gives more bytes than it declares."""
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise InputError(
            f"{archive.filename} has over {MOST_MEMBERS:,} members.", "Check that it is the right file."
        )
    # zipfile unpacks bzip2 and LZMA a whole block at once, however large.
    if any(each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in members):
        raise InputError(
            f"{archive.filename} is packed by a method other than deflate.", "Pack it again, with deflate."
        )
