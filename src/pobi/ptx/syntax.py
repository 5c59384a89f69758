"""What the scanner and the parser produce."""

from __future__ import annotations

from dataclasses import dataclass, field

from pobi.ir.interface import Dim3
from pobi.ir.types import Type
from pobi.ptx.datatypes import DataType
from pobi.ptx.expressions import Number
from pobi.ptx.source import Source

# Declarations


@dataclass(frozen=True)
class AddressField:
    """Part of an initialiser: `size` bytes, from byte `first_byte`, of a symbol's address plus `addend`."""

    offset: int
    symbol: str
    addend: int
    generic: bool
    size: int
    first_byte: int


@dataclass(eq=False)
class VariableDeclaration:
    """A variable or a formal parameter. `type` is None for a sampler, or a parameter that is a reference."""

    name: str
    line: int
    space: str  # as PTX spells it, without the dot
    linkage: str  # "extern", "visible", "weak", "common" or ""
    type: DataType | None
    vector_length: int
    dimensions: list[int]  # the first is 0 where the size is left open
    align: int
    managed: bool = False
    data: bytes = b""
    address_fields: list[AddressField] = field(default_factory=list)

    @property
    def element_size(self) -> int:
        return self.type.size * self.vector_length if self.type else 8

    @property
    def is_open_array(self) -> bool:
        return self.dimensions[:1] == [0]

    @property
    def size(self) -> int:
        size = self.element_size
        for length in self.dimensions:
            size *= length
        return size


@dataclass(eq=False)
class Signature:
    results: list[VariableDeclaration]
    parameters: list[VariableDeclaration]


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    first_line: int


@dataclass(eq=False)
class FunctionDeclaration:
    name: str
    line: int
    source: Source
    linkage: str
    is_kernel: bool
    signature: Signature
    max_threads: int | None = None
    required_block: Dim3 | None = None
    needs_clusters: bool = False
    span: Span | None = None  # of the body, inside its braces
    body: Body | None = None  # kept only if it declares module variables, whose identity must last


Symbol = VariableDeclaration | FunctionDeclaration

# Operands


@dataclass(eq=False, slots=True)
class Register:
    name: str
    type: Type


@dataclass(slots=True)
class SpecialRegister:
    name: str


@dataclass(slots=True)
class Name:
    """A variable, function or label. Only the function's own variables are known while parsing."""

    text: str
    scope: Scope
    variable: VariableDeclaration | None = None
    offset: int = 0
    index: int = 0  # of an array's element, as in `table[3]`
    index_register: Register | None = None  # added to the index, as in `table[%r1 + 3]`


@dataclass(slots=True)
class Address:
    base: Register | Name | None
    offset: int


@dataclass(slots=True)
class Texel:
    """`[texture, {x, y}]` or `[texture, sampler, {x, y}]`. A surface is written in the same way."""

    handle: Operand
    sampler: Operand | None
    coordinates: list[Operand]


@dataclass(slots=True)
class Vector:
    """`{a, b}`, or a register declared with .v2, .v4 or .b128."""

    elements: list[Operand]


@dataclass(slots=True)
class Arguments:
    """`(a, b)` in a call."""

    elements: list[Operand]


@dataclass(slots=True)
class Pair:
    """The two destinations of `p|q`."""

    first: Operand
    second: Operand


@dataclass(slots=True)
class Negated:
    predicate: Operand


@dataclass(slots=True)
class VideoOperand:
    """`a.b0`, `a.h10` or `-a`, in a video instruction."""

    value: Operand
    selector: str  # without its dot; empty if there is none
    negated: bool


class Sink:
    """`_`: a result that is thrown away."""


Operand = (
    Register
    | SpecialRegister
    | Name
    | Address
    | Texel
    | Vector
    | Arguments
    | Pair
    | Negated
    | VideoOperand
    | Sink
    | Number
)

# Statements


@dataclass(slots=True)
class Instruction:
    opcode: str  # with its modifiers
    operands: list[Operand]
    guard: Operand | None
    line: int


@dataclass(eq=False)
class Label:
    name: str


@dataclass
class Targets:
    """The names listed by .branchtargets or .calltargets."""

    names: list[Name]


Labelled = Label | Targets | Signature
Statement = Instruction | Label | VariableDeclaration


@dataclass(eq=False)
class Scope:
    """What one pair of braces declares. The registers of a range such as %r<9> are made on first use."""

    parent: Scope | None = None
    names: dict[str, Register | Vector | VariableDeclaration] = field(default_factory=dict)
    ranges: dict[str, tuple[int, VariableDeclaration]] = field(default_factory=dict)
    labels: dict[str, Labelled] = field(default_factory=dict)

    def find_label(self, name: str) -> Labelled | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.labels:
                return scope.labels[name]
            scope = scope.parent
        return None


@dataclass(eq=False)
class Body:
    statements: list[Statement] = field(default_factory=list)
    register_formals: dict[VariableDeclaration, Register | Vector] = field(default_factory=dict)
    addressed: set[VariableDeclaration] = field(default_factory=set)  # used other than by ld, st and call
