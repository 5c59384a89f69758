"""The IR's data: a program of functions, in SSA form with block parameters.

A function describes one thread. Values keep no list of their uses: a pass collects replacements in
a dictionary and applies them in one sweep with `Function.replace`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pobi.ir.fragments import Fragment
from pobi.ir.interface import KernelInterface
from pobi.ir.ops import Op
from pobi.ir.products import Product
from pobi.ir.types import Combine, Fault, Ordering, Rounding, Scope, Service, Space, Special, Type


class Value:
    """An instruction's result (`instr` is set), a block's parameter, or a `Const`."""

    __slots__ = ("instr", "type")

    def __init__(self, type: Type, instr: Instr | None = None) -> None:
        self.type = type
        self.instr = instr


class Const(Value):
    """A constant, held as its unsigned bit pattern. It belongs to no block and compares by value."""

    __slots__ = ("bits",)

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(type)
        self.bits = bits & type.all_ones

    @property
    def signed(self) -> int:
        return self.type.signed(self.bits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self.bits == other.bits and self.type is other.type

    def __hash__(self) -> int:
        return hash(self.bits)


@dataclass(eq=False)
class Variable:
    """Named memory. A local variable belongs to one call of the function that lists it.

    `place` is a global's slot in the module's table of addresses, or a constant's offset in the
    module's constant bank. Shared and local variables are placed by the target.
    """

    name: str
    space: Space
    size: int
    align: int
    place: int = 0
    dynamic: bool = False  # shared memory whose size is given at the launch
    is_bounded: bool = True  # or else an access through it may mean what follows it, as in machine code


@dataclass(eq=False)
class Cell:
    """A thread's mutable scalar, which has no address. Passes use cells; front ends do not."""

    type: Type


class Attrs(NamedTuple):
    """An instruction's compile-time operands. Those that its operation does not name keep defaults."""

    rounding: Rounding = Rounding.NEAREST
    ftz: bool = False
    space: Space = Space.GENERIC
    ordering: Ordering = Ordering.WEAK
    scope: Scope = Scope.DEVICE
    invariant: bool = False
    aligned: bool = False
    small: bool = False
    combine: Combine = Combine.ADD
    special: Special = Special.THREAD_X
    service: Service = Service.PRINTF
    fault: Fault = Fault.TRAP
    variable: Variable | None = None
    cell: Cell | None = None
    callee: str = ""
    cases: tuple[int, ...] = ()  # unsigned and distinct
    product: Product | None = None
    fragment: Fragment | None = None


NO_ATTRS = Attrs()


@dataclass(eq=False, slots=True)
class Edge:
    target: Block
    args: list[Value] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Instr:
    op: Op
    args: list[Value]
    attrs: Attrs = NO_ATTRS
    results: list[Value] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    line: int = 0  # in the PTX; 0 when unknown

    @property
    def result(self) -> Value:
        return self.results[0]

    def uses(self) -> list[Value]:
        """The operands and the edges' arguments."""
        if not self.edges:
            return self.args
        return self.args + [arg for edge in self.edges for arg in edge.args]

    def replace(self, replacements: Mapping[Value, Value]) -> None:
        """Swap used values, following chains such as a -> b -> c."""
        for values in (self.args, *(edge.args for edge in self.edges)):
            for position, value in enumerate(values):
                if value in replacements:
                    values[position] = resolve(value, replacements)


def resolve(value: Value, replacements: Mapping[Value, Value]) -> Value:
    while value in replacements:
        value = replacements[value]
    return value


@dataclass(eq=False, slots=True)
class Block:
    """Straight-line code. Its last instruction, and no other, is a terminator."""

    params: list[Value] = field(default_factory=list)
    instrs: list[Instr] = field(default_factory=list)

    @property
    def terminator(self) -> Instr:
        return self.instrs[-1]

    @property
    def edges(self) -> list[Edge]:
        return self.instrs[-1].edges

    @property
    def successors(self) -> list[Block]:
        return [edge.target for edge in self.instrs[-1].edges]

    def add_param(self, type: Type) -> Value:
        self.params.append(Value(type))
        return self.params[-1]


@dataclass(eq=False)
class Function:
    """The first block is the entry: its parameters are the function's, and no edge leads to it.

    A kernel has no parameters of this kind. It loads its own from the param space.
    """

    name: str
    result_types: list[Type] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    locals: list[Variable] = field(default_factory=list)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def add_block(self, *param_types: Type) -> Block:
        self.blocks.append(Block([Value(type) for type in param_types]))
        return self.blocks[-1]

    def instructions(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.instrs

    def replace(self, replacements: Mapping[Value, Value]) -> None:
        if replacements:
            for instr in self.instructions():
                instr.replace(replacements)


@dataclass(eq=False)
class Program:
    """One kernel with everything that it reaches: the unit of compilation."""

    interface: KernelInterface
    functions: dict[str, Function]
    variables: list[Variable] = field(default_factory=list)  # global, constant and shared

    @property
    def kernel(self) -> Function:
        return self.functions[self.interface.name]
