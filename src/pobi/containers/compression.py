"""The two ways in which a fatbin's entries are compressed."""

from enum import Enum, auto

# Over thirty times the largest module known to us.
MAX_EXPANDED_SIZE = 1 << 30


class Compression(Enum):
    NONE = auto()
    LZ4 = auto()
    ZSTD = auto()


def decompress(payload: memoryview, compression: Compression, size: int) -> bytes:
    """Expand `payload` to `size` bytes. A ValueError's text continues a sentence about the payload."""
    if compression is Compression.NONE:
        return bytes(payload)
    if size > MAX_EXPANDED_SIZE:
        raise ValueError(f"claims to expand to {size} bytes, past the limit of {MAX_EXPANDED_SIZE >> 30} GiB")
    expanded = _expand_lz4(payload, size) if compression is Compression.LZ4 else _expand_zstd(payload, size)
    if len(expanded) != size:
        raise ValueError(f"does not expand to the {size} bytes that it claims")
    return expanded


def _expand_lz4(payload: memoryview, size: int) -> bytes:
    import lz4.block  # each library is imported on demand, to start the worker sooner

    try:
        return bytes(lz4.block.decompress(payload, uncompressed_size=size))
    except lz4.block.LZ4BlockError:
        raise ValueError("is not valid LZ4 data") from None


def _expand_zstd(payload: memoryview, size: int) -> bytes:
    import zstandard

    try:
        # A stream, because the one-shot call would trust the size in the frame's own header.
        return zstandard.ZstdDecompressor().stream_reader(payload).read(size + 1)
    except zstandard.ZstdError:
        raise ValueError("is not valid zstd data") from None
