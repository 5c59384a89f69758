"""A PTX module, which is indexed at once and translated one kernel at a time."""

from bisect import bisect_left
from collections.abc import Sequence

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Program
from pobi.ptx.index import build_index
from pobi.ptx.linker import Linker
from pobi.ptx.locations import Location, Locator
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.function import check_function, lower_function
from pobi.ptx.lowering.symbols import ProgramSymbols
from pobi.ptx.scanner import scan
from pobi.ptx.source import quote, read_source
from pobi.ptx.syntax import FunctionDeclaration


class PtxModule:
    """One source of PTX, or several linked together. Raises InvalidPtxError or UnsupportedError."""

    def __init__(self, sources: Sequence[bytes | str]) -> None:
        if not sources:
            raise InvalidPtxError("there is no PTX to load; give at least one module")
        units = [
            scan(read_source(content, "PTX" if len(sources) == 1 else f"PTX module {number},"))
            for number, content in enumerate(sources, 1)
        ]
        self.size = sum(map(len, sources))
        self._linker = Linker(units)
        self.index = build_index(self._linker)
        self.interfaces = {interface.name: interface for interface in self.index.kernels}
        self._functions = {
            name: symbol
            for symbol, name in self._linker.names.items()
            if isinstance(symbol, FunctionDeclaration)
        }
        self._locators: dict[int, Locator] = {}

    def translate(self, kernel_name: str, emitter: type[Emitter] = Emitter) -> Program:
        """A fresh program of the kernel and all that it reaches. Nothing else is parsed."""
        if kernel_name not in self.interfaces:
            raise InvalidPtxError(
                f"the PTX has no kernel {quote(kernel_name)}; use the name that follows `.entry`"
            )
        symbols = ProgramSymbols(self._linker)
        symbols.require(self._functions[kernel_name])
        functions = {}
        try:
            while symbols.pending:
                function = lower_function(symbols, symbols.pending.popleft(), emitter)
                functions[function.name] = function
        except (InvalidPtxError, UnsupportedError) as error:
            raise type(error)(f"kernel {kernel_name}: {error}") from None
        return Program(self.interfaces[kernel_name], functions, symbols.module_variables())

    def declaration(self, function_name: str) -> FunctionDeclaration:
        return self._functions[function_name]

    def locate(self, line: int) -> Location:
        """Where an IR instruction with this `line` came from, in the PTX and in the CUDA source."""
        starts = list(self._linker.lines_before.values())
        number = max(bisect_left(starts, line) - 1, 0)
        if number not in self._locators:
            self._locators[number] = Locator(self._linker.units[number])
        ptx_line = line - starts[number]
        return Location(number, ptx_line, self._locators[number].positions(ptx_line))

    def check(self) -> None:
        """Raise InvalidPtxError if any function is malformed. Unsupported instructions pass."""
        for function in self._functions.values():
            check_function(ProgramSymbols(self._linker), function)
