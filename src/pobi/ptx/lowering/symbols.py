"""Tracks the functions and variables that one kernel reaches."""

import re
from collections import deque

from pobi.errors import UnsupportedError
from pobi.ir.nodes import Function, Variable
from pobi.ir.types import Space
from pobi.ptx.datatypes import DATA_TYPES
from pobi.ptx.linker import Linker, UniqueNames
from pobi.ptx.scanner import is_defined
from pobi.ptx.source import quote
from pobi.ptx.syntax import FunctionDeclaration, Symbol, VariableDeclaration

SPACES = {
    "global": Space.GLOBAL,
    "const": Space.CONSTANT,
    "shared": Space.SHARED,
    "local": Space.LOCAL,
    "param": Space.PARAM,
}

# Cooperative groups' tiles of several warps meet in this much of the shared memory that CUDA reserves.
_GROUP_SCRATCH = VariableDeclaration("group_scratch", 0, "shared", "", DATA_TYPES["b8"], 1, [288], align=16)
# What programs call, and what libcudadevrt asks of the driver in turn.
_DEVICE_RUNTIME = re.compile(r"__cudaCDP|cudaLaunchDevice|cudaGetParameterBuffer|__cuda_syscall_cnp")


class UndefinedSymbolError(UnsupportedError):
    """Not InvalidPtxError, since NVIDIA's driver defines some functions that pobi does not."""

    def __init__(self, symbol: Symbol) -> None:
        super().__init__(f"neither pobi nor any linked module defines {quote(symbol.name)}")
        self.symbol = symbol


class DeviceRuntimeError(UnsupportedError):
    def __init__(self, function: FunctionDeclaration) -> None:
        super().__init__(
            "pobi does not support dynamic parallelism, so device code cannot launch kernels or call the "
            f"CUDA runtime ({quote(function.name)})"
        )


class ProgramSymbols:
    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self.pending: deque[FunctionDeclaration] = deque()  # required, and not yet lowered
        self._required: set[FunctionDeclaration] = set()
        self._variables: dict[VariableDeclaration, Variable] = {}
        self._unique = UniqueNames()

    def require(self, function: FunctionDeclaration) -> str:
        """Make a function part of the program, and return its name there."""
        if not is_defined(function):
            if _DEVICE_RUNTIME.match(function.name):
                raise DeviceRuntimeError(function)
            raise UndefinedSymbolError(function)
        if function not in self._required:
            self._required.add(function)
            self.pending.append(function)
        return self.linker.names[function]

    def variable(self, declaration: VariableDeclaration, user: Function) -> Variable:
        """The memory behind a declaration. A device function's parameter is given local memory."""
        if declaration not in self._variables:
            variable = self._variables[declaration] = self._make_variable(declaration)
            if variable.space is Space.LOCAL:
                user.locals.append(variable)
        return self._variables[declaration]

    def group_scratch(self, user: Function) -> Variable:
        return self.variable(_GROUP_SCRATCH, user)

    def module_variables(self) -> list[Variable]:
        return [variable for variable in self._variables.values() if variable.space is not Space.LOCAL]

    def _make_variable(self, declaration: VariableDeclaration) -> Variable:
        if declaration.type is None:
            raise UnsupportedError("pobi has no samplers, and its texture references must be .global")
        if declaration in self.linker.places:
            name, place = self.linker.names[declaration], self.linker.places[declaration]
            return Variable(name, SPACES[declaration.space], declaration.size, declaration.align, place)
        if declaration.space != "shared" and not is_defined(declaration):
            raise UndefinedSymbolError(declaration)
        if declaration.space != "shared" and declaration in self.linker.symbols:
            raise UnsupportedError(f"pobi has no .{declaration.space} variables outside functions")
        name = self.linker.names.get(declaration) or self._inner_name(declaration.name)
        if declaration.space == "shared":
            dynamic = not is_defined(declaration)
            return Variable(
                name, Space.SHARED, 0 if dynamic else declaration.size, declaration.align, 0, dynamic
            )
        # Parameters are copied in words of up to 8 bytes.
        align = max(declaration.align, 8) if declaration.space == "param" else declaration.align
        return Variable(name, Space.LOCAL, declaration.size, align)

    def _inner_name(self, wanted: str) -> str:
        name = self._unique.claim(wanted)
        while name in self.linker.unique_names:
            name = self._unique.claim(wanted)
        return name
