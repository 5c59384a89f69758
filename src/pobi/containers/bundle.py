"""Bundles: pobi's own list of images that form one module.

The libraries send every module to the worker in this form (`native/jit/image.cpp` writes it), and it is
what cuLinkComplete gives to programs, which may store it.
"""

import struct
from collections.abc import Iterable, Iterator

from pobi.containers.code import damaged
from pobi.errors import InvalidImageError

MAGIC = b"\x7fpobimod"
FORMAT_VERSION = 1

_HEADER = struct.Struct("<8sQQ")  # the magic, the format's version, the size of what follows
_IMAGE_SIZE = struct.Struct("<Q")


def read_images(data: memoryview, origin: str) -> Iterator[memoryview]:
    if len(data) < _HEADER.size:
        raise damaged(origin, "it ends inside its header")
    _, version, size = _HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise InvalidImageError(f"{origin} was linked by a later pobi. Upgrade pobi, or link it again.")
    rest = data[_HEADER.size : _HEADER.size + size]
    if len(rest) < size:
        raise damaged(origin, f"it claims {_HEADER.size + size} bytes and only {len(data)} are there")
    while rest:
        end = _IMAGE_SIZE.size + int.from_bytes(rest[: _IMAGE_SIZE.size], "little")
        if end > len(rest):
            raise damaged(origin, "one of its parts does not fit in it")
        yield rest[_IMAGE_SIZE.size : end]
        rest = rest[end:]


def write_images(images: Iterable[bytes]) -> bytes:
    body = b"".join(_IMAGE_SIZE.pack(len(image)) + image for image in images)
    return _HEADER.pack(MAGIC, FORMAT_VERSION, len(body)) + body
