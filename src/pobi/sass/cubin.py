"""Reads a cubin's kernels and variables. Only the tables are read, until a kernel is asked for."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pobi.containers.code import damaged
from pobi.containers.elf import MAGIC, cubin_architecture
from pobi.containers.sections import Section, Sections
from pobi.errors import InvalidImageError
from pobi.ir.interface import Dim3

_SYMBOL = struct.Struct("<IBBHQQ")
_PLACE = struct.Struct("<QII")  # of a relocation: its offset, kind and symbol
_RECORD = struct.Struct("<BBH")  # of information: its form, what it is about, and its value or its size
_SYMBOL_TABLE, _WITH_ADDENDS, _EMPTY, _WITHOUT_ADDENDS = 2, 4, 8, 9
_OBJECT, _FUNCTION = 1, 2
_IS_KERNEL, _IS_MANAGED = 0x10, 0x04
_RELOCATABLE = 1  # the type of the file
_HAS_SIZE = 4
_MAX_THREADS, _PARAMETER_BANK, _REQUIRED_THREADS, _FRAME_SIZE, _STACK_SIZE = 0x05, 0x0A, 0x10, 0x11, 0x12
_PARAMETER, _BRANCH_TARGETS, _LARGE_PARAMETER = 0x17, 0x34, 0x45
_USUAL_PARAMETER_START = 0x160
_BANK = re.compile(r"\.nv\.constant([0-9]{1,2})")


class Symbol(NamedTuple):
    name: str
    kind: int
    marks: int
    section: int  # 0 if another file or the driver defines it
    offset: int
    size: int

    @property
    def is_function(self) -> bool:
        return self.kind == _FUNCTION

    @property
    def is_managed(self) -> bool:
        return bool(self.marks & _IS_MANAGED)


class Relocation(NamedTuple):
    offset: int
    kind: int
    symbol: Symbol
    addend: int | None  # None if it is in the bytes that are relocated


@dataclass
class Signature:
    """What the information on a kernel says."""

    parameters: list[tuple[int, int]] = field(default_factory=list)  # offsets and sizes
    parameter_start: int = _USUAL_PARAMETER_START  # in bank 0
    max_threads: int | None = None
    required_block: Dim3 | None = None
    branch_targets: dict[int, list[int]] = field(default_factory=dict)  # by the offset of an indirect branch


class Cubin:
    def __init__(self, data: memoryview, origin: str) -> None:
        architecture = cubin_architecture(data, origin)
        if architecture is None or data[: len(MAGIC)] != MAGIC:
            raise damaged(origin, "its machine code is not a cubin")
        self.origin, self.architecture, self.is_unlinked = origin, architecture, data[16] == _RELOCATABLE
        self._sections = Sections(data, origin)
        self._named = {
            self._sections.name_of(each): number for number, each in enumerate(self._sections.table)
        }
        self.symbols = self._read_symbols()
        self.kernels = {
            each.name: each for each in self.symbols if each.is_function and each.marks & _IS_KERNEL
        }

    def section(self, number: int) -> Section:
        if not 0 < number < len(self._sections.table):
            raise self._damaged("a symbol lies in no section")
        return self._sections.table[number]

    def section_name(self, number: int) -> str:
        return self._sections.name_of(self.section(number))

    def find_section(self, name: str) -> int:
        """Its number, or 0."""
        return self._named.get(name, 0)

    def contents(self, number: int) -> memoryview:
        """Nothing for section 0, and for one that holds only zeros."""
        if not number or self.section(number).type == _EMPTY:
            return memoryview(b"")
        return self._sections.contents(self.section(number))

    def relocations(self, number: int) -> list[Relocation]:
        found = []
        name = self.section_name(number) if number else ""
        for prefix, size in ((".rel", _PLACE.size), (".rela", _PLACE.size + 8)):
            table = self.contents(self.find_section(prefix + name)) if number else b""
            for start in range(0, len(table) - size + 1, size):
                offset, kind, symbol = _PLACE.unpack_from(table, start)
                if symbol >= len(self.symbols):
                    raise self._damaged("a relocation names no symbol")
                addend = table[start + _PLACE.size : start + size]
                signed = int.from_bytes(addend, "little", signed=True) if addend else None
                found.append(Relocation(offset, kind, self.symbols[symbol], signed))
        return found

    def variables(self) -> Iterator[tuple[Symbol, int | None]]:
        """Each with the number of its bank of constants, or None if it is global."""
        for symbol in (each for each in self.symbols if each.kind == _OBJECT and each.section):
            name = self.section_name(symbol.section)
            if symbol.offset + symbol.size > self.section(symbol.section).size:
                raise self._damaged(f"a variable does not fit in {name}")
            if bank := _BANK.fullmatch(name):
                yield symbol, int(bank[1])
            elif name in (".nv.global", ".nv.global.init"):
                yield symbol, None

    def signature(self, kernel: str) -> Signature:
        signature, parameters = Signature(), {}
        try:
            for subject, data in self._records(f".nv.info.{kernel}"):
                if subject in (_PARAMETER, _LARGE_PARAMETER):
                    place, offset, word = struct.unpack("<4xHHI", data)
                    parameters[place] = offset, word >> 18 if subject == _PARAMETER else word & 0xFFFF
                elif subject == _PARAMETER_BANK:
                    [signature.parameter_start] = struct.unpack("<4xH2x", data)
                elif subject == _MAX_THREADS:
                    x, y, z = struct.unpack("<3I", data)
                    signature.max_threads = min(x * y * z, 1024) or None
                elif subject == _REQUIRED_THREADS:
                    signature.required_block = struct.unpack("<3I", data)
                elif subject == _BRANCH_TARGETS:
                    signature.branch_targets |= _branch_targets(data)
        except struct.error:
            raise self._damaged(f"its information on {kernel} is cut short") from None
        signature.parameters = [parameters[place] for place in sorted(parameters)]
        return signature

    def stack_size(self, function: Symbol) -> int:
        """With its callees'. That is not known for one that recurses."""
        return self._sizes.get((_STACK_SIZE, function), 0)

    def frame_size(self, function: Symbol) -> int:
        return self._sizes.get((_FRAME_SIZE, function), 0)

    @cached_property
    def _sizes(self) -> dict[tuple[int, Symbol], int]:
        sizes = {}
        for subject, data in self._records(".nv.info"):
            if subject in (_FRAME_SIZE, _STACK_SIZE) and len(data) == 8:
                symbol, size = struct.unpack("<II", data)
                if symbol < len(self.symbols):
                    sizes[subject, self.symbols[symbol]] = size
        return sizes

    def _records(self, section: str) -> Iterator[tuple[int, memoryview]]:
        data, position = self.contents(self.find_section(section)), 0
        while position + _RECORD.size <= len(data):
            form, subject, size = _RECORD.unpack_from(data, position)
            position += _RECORD.size
            if form == _HAS_SIZE:
                yield subject, data[position : position + size]
                position += size

    def _read_symbols(self) -> list[Symbol]:
        table = next((each for each in self._sections.table if each.type == _SYMBOL_TABLE), None)
        if table is None or table.size % _SYMBOL.size:
            raise self._damaged("it has no table of symbols")
        name_at = self._sections.strings(self.section(table.link))
        rows = _SYMBOL.iter_unpack(self._sections.contents(table))
        return [Symbol(name_at(name), info & 15, marks, *place) for name, info, marks, *place in rows]

    def _damaged(self, reason: str) -> InvalidImageError:
        return damaged(self.origin, reason)


def _branch_targets(data: memoryview) -> dict[int, list[int]]:
    targets, position = {}, 0
    while position < len(data):
        offset, count = struct.unpack_from("<I4xI", data, position)
        targets[offset] = list(struct.unpack_from(f"<{min(count, len(data))}I", data, position + 12))
        position += 12 + 4 * count
    return targets
