"""Static libraries, in the format of `ar`."""

import struct
from collections.abc import Iterator

from pobi.containers.code import damaged

MAGIC = b"!<arch>\n"

_MEMBER_HEADER = struct.Struct("48x10s2x")  # the size, in decimal


def read_members(data: memoryview, origin: str) -> Iterator[memoryview]:
    position = len(MAGIC)
    while position < len(data):
        start = position + _MEMBER_HEADER.size
        if start > len(data):
            raise damaged(origin, "it ends inside a member's header")
        digits = _MEMBER_HEADER.unpack_from(data, position)[0].strip()
        if not digits.isdigit() or start + int(digits) > len(data):
            raise damaged(origin, "a member does not fit in the archive")
        end = start + int(digits)
        yield data[start:end]
        position = end + end % 2
