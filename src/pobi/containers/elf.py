"""ELF files: cubins, and the host's executables, libraries and objects, whose sections hold fatbins."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from pobi.containers.code import DeviceCode, Kind, Piece, Version, damaged
from pobi.containers.fatbin import read_fatbins
from pobi.errors import InvalidImageError

MAGIC = b"\x7fELF"

# the ABI version, the machine and the flags of a 64-bit file
_HEADER = struct.Struct("<8xB9xH28xI12x")
_CUDA_MACHINE = 190
_64_BIT_LITTLE_ENDIAN = b"\x02\x01"
# the table of sections: its offset, the size and number of its entries, and which of them holds the names
_TABLE_PLACE = struct.Struct("<40xQ10xHHH")
_INDEX_IS_ELSEWHERE = 0xFFFF
_SECTION = struct.Struct("<II16xQQI20x")
_PROGRAM_DATA = 1
_FATBIN_SECTION = b".nv_fatbin"
_RELOCATABLE_SECTION = b"__nv_relfatbin"
_LONGEST_NAME = len(_RELOCATABLE_SECTION) + 1


class _Section(NamedTuple):
    name: int
    type: int
    offset: int
    size: int
    link: int


def read_elf(data: memoryview, origin: str) -> Iterator[DeviceCode]:
    if len(data) < _HEADER.size:
        raise damaged(origin, "it ends inside its ELF header")
    if data[4:6] != _64_BIT_LITTLE_ENDIAN:
        raise InvalidImageError(
            f"{origin} is not a 64-bit little-endian ELF file. Rebuild it for this machine."
        )
    abi_version, machine, flags = _HEADER.unpack_from(data)
    if machine == _CUDA_MACHINE:
        architecture = (flags >> 8 if abi_version >= 8 else flags) & 0xFF
        yield DeviceCode(origin, (Piece((Version(Kind.MACHINE_CODE, architecture, data),)),))
        return
    relocatable: list[Piece] = []
    for name, contents in _fatbin_sections(data, origin):
        if name == _RELOCATABLE_SECTION:
            relocatable += read_fatbins(contents, origin)
        else:
            yield from (DeviceCode(origin, (piece,)) for piece in read_fatbins(contents, origin))
    # The device linker's output is machine code alone. The PTX stays with its inputs.
    if relocatable:
        yield DeviceCode(origin, tuple(relocatable))


def _fatbin_sections(data: memoryview, origin: str) -> list[tuple[bytes, memoryview]]:
    """Only the table is read. A full ELF library also follows each section's links, however damaged."""
    table = _read_table(data, origin)
    if not table:
        return []
    names_index = _TABLE_PLACE.unpack_from(data)[3]
    if names_index == _INDEX_IS_ELSEWHERE:
        names_index = table[0].link
    if names_index >= len(table):
        raise damaged(origin, "its table of sections cannot be read")
    names = _contents(data, table[names_index], "table of names", origin)
    found = []
    for section in table:
        name = bytes(names[section.name : section.name + _LONGEST_NAME]).partition(b"\0")[0]
        if section.type == _PROGRAM_DATA and name in (_FATBIN_SECTION, _RELOCATABLE_SECTION):
            found.append((name, _contents(data, section, f"{name.decode()} section", origin)))
    if sum(len(contents) for _, contents in found) > len(data):
        raise damaged(origin, "its sections overlap")
    return found


def _read_table(data: memoryview, origin: str) -> list[_Section]:
    offset, entry_size, count, _ = _TABLE_PLACE.unpack_from(data)
    if not offset:
        return []
    if entry_size != _SECTION.size or offset + entry_size > len(data):
        raise damaged(origin, "its table of sections cannot be read")
    # A count that does not fit in the header is in the first entry.
    count = count or _Section(*_SECTION.unpack_from(data, offset)).size
    if offset + count * entry_size > len(data):
        raise damaged(origin, "its table of sections cannot be read")
    return [_Section(*fields) for fields in _SECTION.iter_unpack(data[offset : offset + count * entry_size])]


def _contents(data: memoryview, section: _Section, what: str, origin: str) -> memoryview:
    if section.offset + section.size > len(data):
        raise damaged(origin, f"it ends inside its {what}")
    return data[section.offset : section.offset + section.size]
