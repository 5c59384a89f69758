"""Fatbins: a header, then entries that each hold the code for one architecture.

`native/jit/image.cpp` walks the same headers in a running program's memory.
"""

import re
import struct
from collections.abc import Iterator

from pobi.containers.code import Kind, Piece, Version, damaged
from pobi.containers.compression import Compression
from pobi.containers.cubin import kept_ptx

MAGIC = struct.pack("<I", 0xBA55ED50)

# magic, header size, size of the entries
_HEADER = struct.Struct("<4s2xHQ")
# kind, header size, padded payload size, compressed size, architecture, flags, expanded size
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
# nvcc names an entry's source file only with -lineinfo or -G, which also keep the PTX in a cubin.
_SOURCE_NAME_SIZE = struct.Struct("<36xI")

_PTX_KIND = 1
_CUBIN_KIND = 2
_KINDS = {_PTX_KIND: Kind.PTX, 8: Kind.LTO}  # every other kind is some form of machine code
_64_BIT = 0x1
_LINUX = 0x10
_LZ4 = 0x2000
_ZSTD = 0x8000
_ONE_ARCHITECTURE = 0x100000
_ONE_FAMILY = 0x200000

_NOT_PADDING = re.compile(rb"[^\0]")


def read_fatbins(data: memoryview, origin: str) -> Iterator[Piece]:
    """Read fatbins that lie end to end, perhaps with zeros between, as a linker leaves them."""
    position = 0
    while found := _NOT_PADDING.search(data, position):
        start, position = _locate_entries(data, found.start(), origin)
        versions = _read_versions(data[start:position], origin)
        if versions:
            yield Piece(versions, fatbin=data[found.start() : position])


def _locate_entries(data: memoryview, position: int, origin: str) -> tuple[int, int]:
    present = len(data) - position
    if present < _HEADER.size:
        raise damaged(origin, "it ends inside a fatbin's header")
    magic, header_size, entries_size = _HEADER.unpack_from(data, position)
    if magic != MAGIC or header_size < _HEADER.size:
        raise damaged(origin, "a fatbin's header is not valid")
    size = header_size + entries_size
    if size > present:
        raise damaged(origin, f"a fatbin claims {size} bytes and only {present} are there")
    return position + header_size, position + size


def _read_versions(data: memoryview, origin: str) -> tuple[Version, ...]:
    entries = list(_read_entries(data, origin))
    versions = [version for version, _ in entries]
    if all(version.kind is not Kind.PTX for version in versions):
        versions += [
            ptx for cubin, may_keep_ptx in entries if may_keep_ptx for ptx in kept_ptx(cubin, origin)
        ]
    return tuple(versions)


def _read_entries(data: memoryview, origin: str) -> Iterator[tuple[Version, bool]]:
    """Each entry, and whether it is a cubin with line information."""
    while data:
        if len(data) < _ENTRY.size:
            raise damaged(origin, "a fatbin ends inside an entry's header")
        kind, header_size, size, compressed_size, architecture, flags, expanded = _ENTRY.unpack_from(data)
        if header_size < _ENTRY.size or header_size + size > len(data):
            raise damaged(origin, "an entry does not fit in its fatbin")
        payload = data[header_size : header_size + size]
        compression = _compression(flags)
        if compression is not Compression.NONE:
            payload = payload[:compressed_size]
        version = Version(
            _KINDS.get(kind, Kind.MACHINE_CODE), architecture, payload, _suffix(flags), compression, expanded
        )
        yield version, kind == _CUBIN_KIND and _SOURCE_NAME_SIZE.unpack_from(data)[0] > 0
        data = data[header_size + size :]


def _compression(flags: int) -> Compression:
    if flags & _ZSTD:
        return Compression.ZSTD
    return Compression.LZ4 if flags & _LZ4 else Compression.NONE


def _suffix(flags: int) -> str:
    if flags & _ONE_ARCHITECTURE:
        return "a"
    return "f" if flags & _ONE_FAMILY else ""


def write_fatbin(ptx: bytes, architecture: int, suffix: str = "") -> bytes:
    """A fatbin with one uncompressed PTX entry."""
    payload = ptx + bytes(8 - len(ptx) % 8)  # at least one zero, which ends the text
    flags = _64_BIT | _LINUX | {"": 0, "a": _ONE_ARCHITECTURE, "f": _ONE_FAMILY}[suffix]
    entry = bytearray(_ENTRY.pack(_PTX_KIND, _ENTRY.size, len(payload), 0, architecture, flags, 0))
    header = bytearray(_HEADER.pack(MAGIC, _HEADER.size, len(entry) + len(payload)))
    # The versions of the two formats, which pobi does not read but other tools do.
    struct.pack_into("<H", header, 4, 1)
    struct.pack_into("<H", entry, 2, 0x101)
    return bytes(header + entry + payload)
