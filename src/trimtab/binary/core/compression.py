"""Unpacks data whose size is declared, and never to more than that."""

from trimtab.binary.core import limits
from trimtab.binary.core.reading import Bytes, Malformed

_DEFLATE_RATIO = 1032  # the most that the format can reach
_STEP = 1 << 24


def unpack_zlib(packed: Bytes, size: int, what: str) -> Bytes:
    import deflate

    limits.check_unpacked(size, what)
    if size > _DEFLATE_RATIO * packed.size:
        raise Malformed(f"{what} declares more bytes than it can hold")
    try:
        return _whole(deflate.zlib_decompress(packed.view(), size) if size else b"", size, what)
    except deflate.DeflateError:
        raise Malformed(f"{what} can't be unpacked") from None
    finally:
        packed.release()


def unpack_zstd(packed: Bytes, size: int, what: str) -> Bytes:
    import zstandard

    limits.check_unpacked(size, what)
    data = bytearray()
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed.view(), read_across_frames=True) as stream:
            while len(data) <= size and (more := stream.read(min(_STEP, size + 1))):
                data += more
    except zstandard.ZstdError:
        raise Malformed(f"{what} can't be unpacked") from None
    packed.release()
    return _whole(data, size, what)


def _whole(data: bytes | bytearray, size: int, what: str) -> Bytes:
    if len(data) != size:
        raise Malformed(f"{what} doesn't unpack to its declared size")
    return Bytes(data)
