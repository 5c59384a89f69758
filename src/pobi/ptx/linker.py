"""Resolves names across sources, and gives each symbol a name and a place in the whole module."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from pobi.ir.layout import align_up
from pobi.ptx import limits
from pobi.ptx.scanner import Unit, is_defined
from pobi.ptx.source import Source, quote
from pobi.ptx.syntax import FunctionDeclaration, Symbol, VariableDeclaration

# Code can take a function's address only with mov.
_MOVED_NAME = re.compile(r"mov\s*\.[bus]64[\s{]++[\w$%.]++[\s}]*+,\s*+([A-Za-z_$%][\w$]*+)\s*+;")


class UniqueNames:
    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._uses

    def claim(self, wanted: str) -> str:
        """The name itself if it is free, or else with a number added."""
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}${self._uses[wanted]}"
        self._uses[name] = 0
        return name


class Linker:
    """`symbols` holds the definitions that won, each with its unit; `names` and `places` describe them."""

    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self._unit_of = {unit.source: unit for unit in units}
        # The IR numbers lines straight through all the sources, so that one number also names the source.
        line_counts = (unit.source.text.count("\n") + 1 for unit in units[:-1])
        self.lines_before = dict(zip(self._unit_of, accumulate(line_counts, initial=0), strict=True))
        self._exported: dict[str, Symbol] = {}
        for unit in units:
            self._export(unit)
        self.symbols = {symbol: unit for unit in units for symbol in self._kept_symbols(unit)}
        # Exported symbols choose first, so that the host finds them under their own names.
        self.unique_names = UniqueNames()
        exported_first = sorted(self.symbols, key=lambda symbol: not symbol.linkage)
        self.names = {symbol: self.unique_names.claim(symbol.name) for symbol in exported_first}
        self.places: dict[VariableDeclaration, int] = {}
        self.constant_bank_size = 0
        self._place_variables()

    def resolve(self, source: Source, name: str) -> Symbol | None:
        """What a name means in a source: its definition, or its declaration if nothing defines it."""
        unit = self._unit_of[source]
        symbol = unit.symbols.get(name)
        if symbol is not None and (symbol.linkage or not is_defined(symbol)) and name in self._exported:
            return self._exported[name]
        return unit.symbols.get(unit.aliases.get(name, name))

    def architecture(self, source: Source) -> int:
        return self._unit_of[source].architecture

    def function_id(self, function: FunctionDeclaration) -> int:
        """What stands for a function's address. Kernels compile separately and must agree on it."""
        name = self.names.get(function, function.name)
        digest = hashlib.blake2b(name.encode(), digest_size=8).digest()
        return (int.from_bytes(digest, "little") >> 2 | 1 << 62) & ~0xF

    @cached_property
    def address_taken(self) -> list[FunctionDeclaration]:
        """The functions that an indirect call may reach, whichever kernel took their addresses."""
        mentions = [
            (unit.source, name)
            for unit in self.units
            for name in dict.fromkeys(_MOVED_NAME.findall(unit.source.text))
        ]
        for symbol, unit in self.symbols.items():
            if isinstance(symbol, VariableDeclaration):
                mentions += [(unit.source, field.symbol) for field in symbol.address_fields]
        symbols = dict.fromkeys(self.resolve(source, name) for source, name in mentions)
        return [symbol for symbol in symbols if isinstance(symbol, FunctionDeclaration)]

    def _export(self, unit: Unit) -> None:
        for name, declared in unit.symbols.items():
            symbol = unit.symbols[unit.aliases.get(name, name)]
            if not declared.linkage or not is_defined(symbol):
                continue
            earlier = self._exported.setdefault(name, symbol)
            if earlier is symbol:
                continue
            if type(earlier) is not type(symbol) or earlier.linkage == symbol.linkage == "visible":
                raise unit.source.invalid(
                    symbol.line,
                    f"{quote(name)} is also defined by an earlier module; remove one, or mark one `.weak`",
                )
            if _strength(symbol) > _strength(earlier):
                self._exported[name] = symbol

    def _kept_symbols(self, unit: Unit) -> Iterator[Symbol]:
        aliased = set(unit.aliases.values())
        for name, symbol in unit.symbols.items():
            if is_defined(symbol) and (name in aliased or self.resolve(unit.source, name) is symbol):
                yield symbol
        yield from filter(is_defined, unit.inner_variables)

    def _place_variables(self) -> None:
        slots = 0
        for symbol, unit in self.symbols.items():
            if not isinstance(symbol, VariableDeclaration) or symbol.type is None:
                continue
            if symbol.space == "global":
                self.places[symbol] = slots
                slots += 1
            elif symbol.space == "const":
                self.places[symbol] = align_up(self.constant_bank_size, symbol.align)
                self.constant_bank_size = self.places[symbol] + symbol.size
                if self.constant_bank_size > limits.VARIABLE_BYTES["const"]:
                    raise unit.source.invalid(
                        symbol.line,
                        f"the .const variables exceed {limits.VARIABLE_BYTES['const']} bytes in all; "
                        "move some to .global",
                    )


def _strength(symbol: Symbol) -> tuple[bool, int]:
    """A .visible definition beats the rest, and of several .common ones the largest wins."""
    if isinstance(symbol, VariableDeclaration) and symbol.linkage == "common":
        return False, symbol.size
    return symbol.linkage == "visible", 0
