"""The two ways in which a fatbin's entries are compressed."""

from enum import Enum, auto

_BEST_LZ4_RATIO = 255  # a byte of the format adds at most this much to a match
_ZSTD_STEP = 1 << 24


class Compression(Enum):
    NONE = auto()
    LZ4 = auto()
    ZSTD = auto()


def decompress(payload: memoryview, compression: Compression, size: int) -> bytes:
    """Expand `payload` to `size` bytes. A ValueError's text continues a sentence about the payload."""
    if compression is Compression.NONE:
        return bytes(payload)
    expanded = _expand_lz4(payload, size) if compression is Compression.LZ4 else _expand_zstd(payload, size)
    if len(expanded) != size:
        raise ValueError(f"does not expand to the {size} bytes that it claims")
    return expanded


def _expand_lz4(payload: memoryview, size: int) -> bytes:
    import lz4.block  # each library is imported on demand, to start the worker sooner

    if size > _BEST_LZ4_RATIO * len(payload):
        raise ValueError(f"does not expand to the {size} bytes that it claims")
    try:
        return bytes(lz4.block.decompress(payload, uncompressed_size=size))
    except lz4.block.LZ4BlockError:
        raise ValueError("is not valid LZ4 data") from None


def _expand_zstd(payload: memoryview, size: int) -> bytes:
    import zstandard

    # In steps, so that memory follows the data and not the size that a header claims.
    steps = []
    remaining = size + 1
    try:
        stream = zstandard.ZstdDecompressor().stream_reader(payload)
        while remaining and (step := stream.read(min(remaining, _ZSTD_STEP))):
            steps.append(step)
            remaining -= len(step)
    except zstandard.ZstdError:
        raise ValueError("is not valid zstd data") from None
    return b"".join(steps)
