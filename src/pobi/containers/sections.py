"""The sections of a 64-bit ELF file.

Only the table is read. A full ELF library also follows each section's links, however damaged.
"""

import re
import struct
from typing import NamedTuple

from pobi.containers.code import damaged

# the table of sections: its offset, the size and number of its entries, and which of them holds the names
_TABLE_PLACE = struct.Struct("<40xQ10xHHH")
_INDEX_IS_ELSEWHERE = 0xFFFF
_SECTION = struct.Struct("<II16xQQI20x")
_PROGRAM_DATA = 1
_LONGEST_NAME = 64


class _Section(NamedTuple):
    name: int
    type: int
    offset: int
    size: int
    link: int


def find_sections(data: memoryview, wanted: re.Pattern[bytes], origin: str) -> list[tuple[bytes, memoryview]]:
    """The name and contents of each section of data whose whole name matches."""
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
        if section.type == _PROGRAM_DATA and wanted.fullmatch(name):
            found.append((name, _contents(data, section, f"{name.decode()} section", origin)))
    if sum(len(contents) for _, contents in found) > len(data):
        raise damaged(origin, "its sections overlap")
    return found


def _read_table(data: memoryview, origin: str) -> list[_Section]:
    if len(data) < _TABLE_PLACE.size:
        raise damaged(origin, "it ends inside its ELF header")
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
