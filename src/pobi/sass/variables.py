"""A cubin's variables, as the runtime is told of them. Constants keep their places in their bank."""

import re
from bisect import bisect_right

from pobi.errors import UnsupportedError
from pobi.ir.interface import ModuleVariable, Relocation
from pobi.ir.types import Space
from pobi.sass import cubin
from pobi.sass.cubin import Cubin, Symbol
from pobi.sass.text import Text

USER_BANK, ADDRESS_BANK = 3, 4

_BANK_SIZE = 64 << 10
_LARGEST_ALIGNMENT = 1024
_WHOLE_ADDRESS, _GENERIC_ADDRESS = 2, 4  # kinds of relocation
_PLAIN_NAME = re.compile(r"[A-Za-z][\w$]{0,2000}|[_$][\w$]{1,2000}", re.ASCII)
_TAKEN = re.compile(
    r"(parameter|padding)[0-9]+|shared_memory|dynamic_memory|stack_memory|v[0-9]+|argument[0-9]|result|WARP_SZ"
)


class Variables:
    def __init__(self, file: Cubin, text: Text) -> None:
        self._file = file
        self.function_addresses = {each.name: address for address, each in text.functions.items()}
        self._relocations: dict[int, list[cubin.Relocation]] = {}
        self.by_name: dict[str, ModuleVariable] = {}
        found = [(symbol, bank) for symbol, bank in file.variables() if bank in (None, USER_BANK)]
        slots = iter(range(len(found)))
        for symbol, bank in found:
            if symbol.name not in self.by_name:
                self.by_name[symbol.name] = self._describe(symbol, next(slots) if bank is None else None)
        self._numbers = {name: number for number, name in enumerate(self.by_name)}
        constants = (each for each in self.by_name.values() if each.space is Space.CONSTANT)
        self._constants = sorted(constants, key=lambda each: each.place)
        self.bank_size = max((each.place + each.size for each in self._constants), default=0)
        self._check()
        bank = file.find_section(f".nv.constant{ADDRESS_BANK}")
        # For each offset in the bank of addresses, a symbol and what is added to it.
        self.addresses = {
            each.offset: (each.symbol.name, self._addend(bank, each)) for each in file.relocations(bank)
        }

    def label(self, name: str) -> str:
        """Its name in lifted text."""
        is_plain = _PLAIN_NAME.fullmatch(name) and not _TAKEN.fullmatch(name)
        return name if is_plain else f"v{self._numbers[name]}"

    def declaration(self, name: str) -> str:
        variable = self.by_name[name]
        space = "global" if variable.space is Space.GLOBAL else "const"
        return f".{space} .align {variable.align} .b8 {self.label(name)}[{max(variable.size, 1)}];"

    def constant_near(self, offset: int) -> ModuleVariable | None:
        place = bisect_right(self._constants, offset, key=lambda each: each.place)
        return self._constants[max(place - 1, 0)] if self._constants else None

    def _describe(self, symbol: Symbol, slot: int | None) -> ModuleVariable:
        section, end = symbol.section, symbol.offset + symbol.size
        alignment = symbol.offset | self._file.section(section).align | _LARGEST_ALIGNMENT
        contents = bytearray(self._file.contents(section)[symbol.offset : end])
        pointers = [self._pointer(symbol, each) for each in self._relocations_in(section, symbol.offset, end)]
        for pointer in (each for each in pointers if each.variable in self.function_addresses):
            address = (self.function_addresses[pointer.variable] + pointer.addend) % (1 << 64)
            contents[pointer.offset : pointer.offset + 8] = address.to_bytes(8, "little")
        return ModuleVariable(
            symbol.name,
            Space.CONSTANT if slot is None else Space.GLOBAL,
            symbol.size,
            alignment & -alignment,
            symbol.offset if slot is None else slot,
            bytes(contents).rstrip(b"\0"),
            tuple(each for each in pointers if each.variable not in self.function_addresses),
            symbol.is_managed,
        )

    def _relocations_in(self, section: int, start: int, end: int) -> list[cubin.Relocation]:
        if section not in self._relocations:
            self._relocations[section] = sorted(self._file.relocations(section), key=lambda each: each.offset)
        every = self._relocations[section]
        first, last = (bisect_right(every, place - 1, key=lambda each: each.offset) for place in (start, end))
        return every[first:last]

    def _pointer(self, holder: Symbol, relocation: cubin.Relocation) -> Relocation:
        offset = relocation.offset - holder.offset
        if relocation.kind not in (_WHOLE_ADDRESS, _GENERIC_ADDRESS) or offset + 8 > holder.size:
            raise self._unsupported(f"{holder.name} has a relocation of kind {relocation.kind}")
        return Relocation(offset, relocation.symbol.name, self._addend(holder.section, relocation))

    def _addend(self, section: int, relocation: cubin.Relocation) -> int:
        stored = self._file.contents(section)[relocation.offset : relocation.offset + 8]
        return (
            int.from_bytes(stored, "little", signed=True) if relocation.addend is None else relocation.addend
        )

    def _check(self) -> None:
        if self.bank_size > _BANK_SIZE:
            raise self._unsupported(f"its constants take over {_BANK_SIZE} bytes")
        for variable in self.by_name.values():
            for name in (each.variable for each in variable.relocations if each.variable not in self.by_name):
                raise self._unsupported(f"{variable.name} points to {name}, which is none of its variables")

    def _unsupported(self, reason: str) -> UnsupportedError:
        return UnsupportedError(f"{self._file.origin} cannot be lifted: {reason}. Rebuild it with PTX.")
