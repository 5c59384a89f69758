"""The code of a cubin's functions, as one range of addresses for each kernel.

A kernel's section starts at 0. Whole programs keep their routines there too. After `nvcc -rdc` or `-G`, each
function has a section of its own, at an address that is the same for every kernel, as pointers need.
"""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from pobi.containers.code import damaged
from pobi.sass.cubin import Cubin, Relocation, Symbol

_FIRST_FUNCTION, _END = 1 << 28, 1 << 30
LOW_WORD, HIGH_WORD, CALL_TARGET = 56, 57, 58  # kinds of relocation in code


class Place(NamedTuple):
    section: int
    base: int


class Text:
    def __init__(self, file: Cubin) -> None:
        self._file = file
        self.functions_in: dict[int, list[Symbol]] = defaultdict(list)  # by section
        for symbol in (each for each in file.symbols if each.is_function and each.section):
            self.functions_in[symbol.section].append(symbol)
        self._bases: dict[int, int] = {}
        end = _FIRST_FUNCTION
        for section in sorted(self.functions_in.keys() - {each.section for each in file.kernels.values()}):
            self._bases[section] = end
            end += (file.section(section).size | 0xFF) + 1
        if end > _END:
            raise damaged(file.origin, "its functions are too large")
        self._places = [Place(*each) for each in self._bases.items()]
        self.functions = {
            base + each.offset: each for section, base in self._places for each in self.functions_in[section]
        }

    def address_of(self, function: Symbol) -> int | None:
        """None for a kernel and its own routines."""
        base = self._bases.get(function.section)
        return None if base is None else base + function.offset

    def place_of(self, address: int, kernel: Symbol) -> Place:
        after = bisect_right(self._places, address, key=lambda each: each.base)
        return self._places[after - 1] if after else Place(kernel.section, 0)

    @cached_property
    def pointed_to(self) -> list[int]:
        """The functions whose addresses the module takes, other than to call them or to return into them."""
        sections = {each.section for each, _ in self._file.variables()} | self.functions_in.keys()
        sections |= {self._file.find_section(".nv.constant4")}
        relocations = [each for section in sections for each in self._file.relocations(section)]
        addresses = {self.address_of(each.symbol) for each in relocations if _takes_address(each)}
        return sorted(each for each in addresses if each is not None)


def _takes_address(relocation: Relocation) -> bool:
    return relocation.symbol.is_function and relocation.kind != CALL_TARGET and not relocation.addend
