"""What a 64-bit ELF file of the host links with, and its symbols.

A folder has tens of thousands of objects, and a symbol table a million rows. pyelftools takes minutes
for those, so the few tables that matter are read directly, as elf(5) lays them out.
"""

import contextlib
import mmap
import os
import struct
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pobi.containers import elf
from pobi.containers.code import damaged

Contents = bytes | mmap.mmap

_IDENTITY = elf.MAGIC + b"\x02\x01"  # 64 bits, little-endian
_MACHINE = slice(18, 20)
_CUDA_MACHINE = (190).to_bytes(2, "little")
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_RELOCATION = np.dtype([("address", "<u8"), ("info", "<u8"), ("addend", "<u8")])
# the type, the machine, and where the section headers are, how many, and which holds their names
_HEADER = struct.Struct("<16xHH20xQ12xHH")
_SECTION = struct.Struct("<IIQQQQI20x")
_TAG = struct.Struct("<qQ")
_NEEDED_LIBRARY = struct.Struct("<2xHIII")  # Elf64_Verneed
_NEEDED_VERSION = struct.Struct("<6xH4xI")  # Elf64_Vernaux
_TAG_NAMES = {1: "needed", 14: "soname", 15: "rpath", 29: "runpath"}
_OBJECT, _FIXED_EXECUTABLE = 1, 2
_X86_64 = 62
_LOADED, _CODE = 2, 4
_ELSEWHERE = 0xFFFF  # a number that the header has no room for is in the first section's header
_WEAK = 2
_FUNCTION = 2
_LONGEST_NAME = 1 << 16


class SectionType(IntEnum):
    PROGBITS = 1
    SYMTAB = 2
    RELA = 4
    DYNAMIC = 6
    NOBITS = 8
    DYNSYM = 11
    VERNEED = 0x6FFFFFFE
    VERSYM = 0x6FFFFFFF


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & _LOADED) and self.type != SectionType.NOBITS

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _CODE)


class Import(NamedTuple):
    name: str
    library: str  # the one that its symbol version names, if it has a version
    weak: bool


class Definition(NamedTuple):
    name: str
    address: int
    size: int


def is_host_elf(contents: Contents) -> bool:
    return contents[: len(_IDENTITY)] == _IDENTITY and contents[_MACHINE] != _CUDA_MACHINE


class ElfFile:
    """Raises InvalidImageError wherever it meets damage."""

    def __init__(self, contents: Contents, origin: str) -> None:
        self.origin = origin
        self.contents = contents
        self.needed: list[str] = []
        self.tags: dict[str, str] = {}  # "soname", "rpath" and "runpath"
        with self._reading():
            type, machine, *table = _HEADER.unpack_from(contents)
            self.sections = self._read_sections(*table)
            self._read_tags()
        self.is_object = type == _OBJECT
        self.has_fixed_addresses = type == _FIXED_EXECUTABLE
        self.is_x86_64 = machine == _X86_64

    @property
    def is_loadable(self) -> bool:
        """A file of debugging information has a program's sections and symbols, and none of its code."""
        return any(section.is_code and section.is_loaded for section in self.sections)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def view(self, section: Section) -> memoryview:
        if section.type == SectionType.NOBITS:  # as in a file that holds only debugging information
            return memoryview(b"")
        if section.offset + section.size > len(self.contents):
            raise damaged(self.origin, f"it ends inside its {section.name} section")
        return memoryview(self.contents)[section.offset : section.offset + section.size]

    def holds(self, section: Section, text: bytes) -> bool:
        return self.contents.find(text, section.offset, section.offset + len(self.view(section))) >= 0

    @cached_property
    def imports(self) -> list[Import]:
        table = self._first(SectionType.SYMTAB if self.is_object else SectionType.DYNSYM)
        if table is None:
            return []
        with self._reading():
            symbols = self._rows(table, _SYMBOL)
            versions = self._versions(len(symbols))
            libraries = self._libraries_by_version()
            undefined = (symbols["section"] == 0) & (symbols["name"] != 0)
            rows = zip(symbols[undefined].tolist(), versions[undefined].tolist(), strict=True)
            return [
                Import(self._name(table, name), libraries.get(version, ""), info >> 4 == _WEAK)
                for (name, info, *_), version in rows
            ]

    def imports_name(self, name: str) -> bool:
        return any(each.name == name for each in self.imports)

    def functions(self, if_named: str) -> list[Definition]:
        """All that it defines, if one of them is called `if_named`. Otherwise none."""
        for table in filter(None, [self._first(SectionType.SYMTAB), self._first(SectionType.DYNSYM)]):
            with self._reading():
                if not self.holds(self.sections[table.link], if_named.encode() + b"\0"):
                    continue
                symbols = self._rows(table, _SYMBOL)
                rows = symbols[(symbols["section"] != 0) & (symbols["info"] & 0xF == _FUNCTION)].tolist()
                found = [Definition(self._name(table, name), value, size) for name, *_, value, size in rows]
            if any(definition.name == if_named for definition in found):
                return found
        return []

    def pointer_at(self, section: Section, offset: int) -> int:
        """A linker leaves a pointer's value in its place, or in a relocation."""
        address = section.address + offset
        position = int(np.searchsorted(self._relocations["address"], address))
        if position < len(self._relocations) and self._relocations["address"][position] == address:
            return int(self._relocations["addend"][position])
        return int.from_bytes(self.view(section)[offset : offset + 8], "little")

    @cached_property
    def _relocations(self) -> NDArray[np.void]:
        section = self.section(".rela.dyn")
        rows = self._rows(section, _RELOCATION) if section else np.empty(0, _RELOCATION)
        return rows[np.argsort(rows["address"])]

    def _read_sections(self, offset: int, count: int, names_position: int) -> list[Section]:
        if offset == 0:
            return []
        first = Section(*_SECTION.unpack_from(self.contents, offset))
        end = offset + (count or first.size) * _SECTION.size
        if end > len(self.contents):
            raise damaged(self.origin, "it ends inside its table of sections")
        rows = list(_SECTION.iter_unpack(self.contents[offset:end]))
        names = Section(*rows[first.link if names_position == _ELSEWHERE else names_position])
        return [Section(self._string(names.offset + name), *fields) for name, *fields in rows]

    def _read_tags(self) -> None:
        if section := self._first(SectionType.DYNAMIC):
            for tag, value in _TAG.iter_unpack(self.view(section)):
                if tag == 0:
                    break
                if _TAG_NAMES.get(tag) == "needed":
                    self.needed.append(self._name(section, value))
                elif tag in _TAG_NAMES:
                    self.tags[_TAG_NAMES[tag]] = self._name(section, value)

    def _libraries_by_version(self) -> dict[int, str]:
        """A chain of libraries, each with a chain of the versions that are needed from it."""
        libraries: dict[int, str] = {}
        section = self._first(SectionType.VERNEED)
        start, step = 0, 1
        while section and step:
            count, name, to_versions, step = _NEEDED_LIBRARY.unpack_from(self.view(section), start)
            position = start + to_versions
            for _ in range(count):
                version, to_next = _NEEDED_VERSION.unpack_from(self.view(section), position)
                libraries[version] = self._name(section, name)
                position += to_next
            start += step
        return libraries

    def _first(self, type: int) -> Section | None:
        return next((section for section in self.sections if section.type == type), None)

    def _rows(self, section: Section, row: np.dtype[np.void]) -> NDArray[np.void]:
        view = self.view(section)
        return np.frombuffer(view, row, len(view) // row.itemsize)

    def _versions(self, count: int) -> NDArray[np.uint16]:
        section = self._first(SectionType.VERSYM)
        if section is None:
            return np.zeros(count, np.uint16)
        return np.frombuffer(self.view(section), np.uint16, count)

    def _name(self, table: Section, offset: int) -> str:
        return self._string(self.sections[table.link].offset + offset)

    def _string(self, start: int) -> str:
        end = self.contents.find(b"\0", start, start + _LONGEST_NAME)
        return os.fsdecode(self.contents[start : end if end >= 0 else start + _LONGEST_NAME])

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (struct.error, ValueError, OverflowError, LookupError):
            raise damaged(self.origin, "its ELF tables cannot be read") from None
