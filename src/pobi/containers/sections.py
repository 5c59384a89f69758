"""The sections of a 64-bit ELF file.

Only the table is read. A full ELF library also follows each section's links, however damaged.
"""

import re
import struct
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from pobi.containers.code import damaged

# the table of sections: its offset, the size and number of its entries, and which of them holds the names
_TABLE_PLACE = struct.Struct("<40xQ10xHHH")
_INDEX_IS_ELSEWHERE = 0xFFFF
_SECTION = struct.Struct("<II16xQQI4xQ8x")
_PROGRAM_DATA = 1
_LONGEST_NAME = 64
_MOST_OVERLAP = 16


class Section(NamedTuple):
    name: int
    type: int
    offset: int
    size: int
    link: int
    align: int


class Sections:
    def __init__(self, data: memoryview, origin: str) -> None:
        self._data, self._origin = data, origin
        self.table = _read_table(data, origin)
        names_index = _TABLE_PLACE.unpack_from(data)[3]
        if self.table and names_index == _INDEX_IS_ELSEWHERE:
            names_index = self.table[0].link
        if self.table and names_index >= len(self.table):
            raise damaged(origin, "its table of sections cannot be read")
        self.names = self.contents(self.table[names_index], "table of names") if self.table else data[:0]

    def contents(self, section: Section, what: str = "last section") -> memoryview:
        if section.offset + section.size > len(self._data):
            raise damaged(self._origin, f"it ends inside its {what}")
        return self._data[section.offset : section.offset + section.size]

    def name_of(self, section: Section) -> str:
        return self._name_at(section.name)

    @cached_property
    def _name_at(self) -> Callable[[int], str]:
        return _Strings(bytes(self.names), self._origin).at

    def strings(self, table: Section) -> Callable[[int], str]:
        """Gives the string at an offset in it."""
        return _Strings(bytes(self.contents(table)), self._origin).at


class _Strings:
    """Real strings overlap a little. Those that overlap without end would take quadratic time and memory."""

    def __init__(self, data: bytes, origin: str) -> None:
        self._data, self._origin = data, origin
        self._room = _MOST_OVERLAP * len(data)
        self._known: dict[int, str] = {}

    def at(self, offset: int) -> str:
        if offset not in self._known:
            end = self._data.find(0, offset)
            self._room -= end - offset
            if end < 0 or self._room < 0:
                raise damaged(self._origin, "its names cannot be read")
            self._known[offset] = self._data[offset:end].decode("latin-1")
        return self._known[offset]


def find_sections(data: memoryview, wanted: re.Pattern[bytes], origin: str) -> list[tuple[bytes, memoryview]]:
    """The name and contents of each section of data whose whole name matches."""
    sections, found = Sections(data, origin), []
    for section in sections.table:
        name = bytes(sections.names[section.name : section.name + _LONGEST_NAME]).partition(b"\0")[0]
        if section.type == _PROGRAM_DATA and wanted.fullmatch(name):
            found.append((name, sections.contents(section, f"{name.decode()} section")))
    if sum(len(contents) for _, contents in found) > len(data):
        raise damaged(origin, "its sections overlap")
    return found


def _read_table(data: memoryview, origin: str) -> list[Section]:
    if len(data) < _TABLE_PLACE.size:
        raise damaged(origin, "it ends inside its ELF header")
    offset, entry_size, count, _ = _TABLE_PLACE.unpack_from(data)
    if not offset:
        return []
    if entry_size != _SECTION.size or offset + entry_size > len(data):
        raise damaged(origin, "its table of sections cannot be read")
    # A count that does not fit in the header is in the first entry.
    count = count or Section(*_SECTION.unpack_from(data, offset)).size
    if offset + count * entry_size > len(data):
        raise damaged(origin, "its table of sections cannot be read")
    return [Section(*fields) for fields in _SECTION.iter_unpack(data[offset : offset + count * entry_size])]
