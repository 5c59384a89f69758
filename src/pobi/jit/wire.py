"""The encoding of messages and cache payloads: little-endian numbers, and strings after their lengths.

`native/jit/wire.h` is the other side.
"""

import struct
from collections.abc import Sequence

_U32 = struct.Struct("<I")
_U64 = struct.Struct("<Q")


def u32(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def u64(number: int) -> bytes:
    """A negative number is written in two's complement."""
    return _U64.pack(number % (1 << 64))


def blob(data: bytes) -> bytes:
    return u64(len(data)) + data


def text(string: str) -> bytes:
    return blob(string.encode(errors="surrogateescape"))


def blobs(items: Sequence[bytes]) -> bytes:
    return u32(len(items)) + b"".join(map(blob, items))


class Reader:
    def __init__(self, data: bytes | memoryview) -> None:
        self._rest = memoryview(data)

    def u32(self) -> int:
        return int.from_bytes(self._take(_U32.size), "little")

    def u64(self) -> int:
        return int.from_bytes(self._take(_U64.size), "little")

    def blob(self) -> memoryview:
        return self._take(self.u64())

    def text(self) -> str:
        return str(self.blob(), errors="surrogateescape")

    def blobs(self) -> list[bytes]:
        return [bytes(self.blob()) for _ in range(self.u32())]

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.u32())]

    def _take(self, size: int) -> memoryview:
        if size > len(self._rest):
            raise ValueError("a message is cut short")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken
