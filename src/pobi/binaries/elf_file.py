"""What a 64-bit ELF file of the host links with, and its symbols.

pyelftools reads the headers. Symbol tables reach a million rows, so those are read as NumPy arrays.
"""

import contextlib
import io
import mmap
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection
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
_WEAK = 2
_FUNCTION = 2
_DAMAGE = (ELFError, ConstructError, struct.error, ValueError, OverflowError, LookupError, AssertionError)


class Section(NamedTuple):
    name: str
    type: str
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC) and self.type != "SHT_NOBITS"

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)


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
        self.sections: list[Section] = []
        self.needed: list[str] = []
        self.tags: dict[str, str] = {}  # "soname", "rpath" and "runpath"
        self._libraries_by_version: dict[int, str] = {}
        with self._reading():
            file = ELFFile(io.BytesIO(contents) if isinstance(contents, bytes) else contents)  # type: ignore[arg-type]
            self.is_object = file["e_type"] == "ET_REL"
            self.is_x86_64 = file["e_machine"] == "EM_X86_64"
            self.has_fixed_addresses = file["e_type"] == "ET_EXEC"
            self.interpreter = next(
                (segment.data().rstrip(b"\0") for segment in file.iter_segments("PT_INTERP")), b""
            )
            self._read_sections(file)

    @property
    def is_loadable(self) -> bool:
        """A file of debugging information has a program's sections and symbols, and none of its code."""
        return any(section.is_code and section.is_loaded for section in self.sections)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def view(self, section: Section) -> memoryview:
        if section.type == "SHT_NOBITS":  # as in a file that holds only debugging information
            return memoryview(b"")
        if section.offset + section.size > len(self.contents):
            raise damaged(self.origin, f"it ends inside its {section.name} section")
        return memoryview(self.contents)[section.offset : section.offset + section.size]

    def holds(self, section: Section, text: bytes) -> bool:
        return self.contents.find(text, section.offset, section.offset + len(self.view(section))) >= 0

    @cached_property
    def imports(self) -> list[Import]:
        table = self._first("SHT_SYMTAB" if self.is_object else "SHT_DYNSYM")
        if table is None:
            return []
        with self._reading():
            symbols = self._rows(table, _SYMBOL)
            versions = self._versions(len(symbols))
            undefined = (symbols["section"] == 0) & (symbols["name"] != 0)
            rows = zip(symbols[undefined].tolist(), versions[undefined].tolist(), strict=True)
            return [
                Import(
                    self._name(table, name), self._libraries_by_version.get(version, ""), info >> 4 == _WEAK
                )
                for (name, info, *_), version in rows
            ]

    def imports_name(self, name: str) -> bool:
        return any(each.name == name for each in self.imports)

    def functions(self, if_named: str) -> list[Definition]:
        """All that it defines, if one of them is called `if_named`. Otherwise none."""
        for table in filter(None, [self._first("SHT_SYMTAB"), self._first("SHT_DYNSYM")]):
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

    def _read_sections(self, file: ELFFile) -> None:
        for section in file.iter_sections():
            fields = ("sh_type", "sh_flags", "sh_addr", "sh_offset", "sh_size", "sh_link")
            self.sections.append(Section(section.name, *(section[field] for field in fields)))
            if isinstance(section, DynamicSection) and section["sh_type"] == "SHT_DYNAMIC":
                self._read_tags(section)
            elif isinstance(section, GNUVerNeedSection):
                for library, versions in section.iter_versions():
                    self._libraries_by_version.update(
                        (each["vna_other"], str(library.name)) for each in versions
                    )

    def _read_tags(self, section: DynamicSection) -> None:
        for tag in section.iter_tags():
            kind = str(tag["d_tag"]).removeprefix("DT_").lower()
            if kind == "needed":
                self.needed.append(getattr(tag, kind))
            elif kind in ("soname", "rpath", "runpath"):
                self.tags[kind] = getattr(tag, kind)

    def _first(self, type: str) -> Section | None:
        return next((section for section in self.sections if section.type == type), None)

    def _rows(self, section: Section, row: np.dtype[np.void]) -> NDArray[np.void]:
        view = self.view(section)
        return np.frombuffer(view, row, len(view) // row.itemsize)

    def _versions(self, count: int) -> NDArray[np.uint16]:
        section = self._first("SHT_GNU_versym")
        if section is None:
            return np.zeros(count, np.uint16)
        return np.frombuffer(self.view(section), np.uint16, count)

    def _name(self, table: Section, offset: int) -> str:
        start = self.sections[table.link].offset + offset
        return self.contents[start : self.contents.find(b"\0", start)].decode(errors="replace")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE:
            raise damaged(self.origin, "its ELF tables cannot be read") from None
