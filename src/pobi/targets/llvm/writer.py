"""Writes LLVM IR as text.

llvmlite's own builder makes several objects for each instruction and checks them in Python, which
costs as much time as LLVM then takes to compile them. LLVM's parser checks this text instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
_INTRINSIC_SUFFIXES = {"half": "f16", "float": "f32", "double": "f64", "ptr": "p0"}


class Kind(NamedTuple):
    """An LLVM type: a scalar, or a vector if `lanes` is not 0."""

    element: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def bits(self) -> int:
        """The width of one element."""
        return 64 if self.element == "ptr" else _FLOAT_BITS.get(self.element) or int(self.element[1:])

    @property
    def size(self) -> int:
        return (self.bits * (self.lanes or 1) + 7) // 8

    @property
    def suffix(self) -> str:
        """How an overloaded intrinsic's name spells this type."""
        element = _INTRINSIC_SUFFIXES.get(self.element, self.element)
        return f"v{self.lanes}{element}" if self.lanes else element

    def of(self, element: str) -> Kind:
        return Kind(element, self.lanes)

    def times(self, lanes: int) -> Kind:
        return Kind(self.element, lanes)


VOID, PTR, I1, I8, I32, I64 = map(Kind, ("void", "ptr", "i1", "i8", "i32", "i64"))


class Val(NamedTuple):
    kind: Kind
    text: str

    def __str__(self) -> str:
        return f"{self.kind} {self.text}"


def const(kind: Kind, bits: int) -> Val:
    """The constant with this bit pattern in every element."""
    bits &= (1 << kind.bits) - 1
    text = f"bitcast (i{kind.bits} {bits} to {kind.element})" if kind.element in _FLOAT_BITS else str(bits)
    return Val(kind, f"splat ({kind.element} {text})" if kind.lanes else text)


@functools.lru_cache(maxsize=1024)
def const_vector(element: Kind, numbers: tuple[int, ...]) -> Val:
    return Val(element.times(len(numbers)), f"<{', '.join(str(const(element, n)) for n in numbers)}>")


def undefined(kind: Kind) -> Val:
    return Val(kind, "undef")


@dataclass(eq=False)
class BasicBlock:
    """Lines can still be added after the terminator is set, and go before it."""

    name: str
    lines: list[str] = field(default_factory=list)
    terminator: str = "unreachable"

    def __str__(self) -> str:
        return f"label %{self.name}"


class Module:
    def __init__(self, attributes: str) -> None:
        self.attributes = attributes
        self.functions: dict[str, Writer] = {}
        self.declarations: dict[str, str] = {}
        self.tables: dict[Val, str] = {}

    def define(self, name: str, result: Kind, params: Sequence[Kind], exported: bool = False) -> Writer:
        self.functions[name] = Writer(self, name, result, params, exported)
        return self.functions[name]

    def __str__(self) -> str:
        return "\n".join(
            [
                *(f"{name} = private unnamed_addr constant {table}" for table, name in self.tables.items()),
                *map(str, self.functions.values()),
                *(text for name, text in self.declarations.items() if name not in self.functions),
                # Addresses are sums of integers, and the part that is taken for the pointer may well be 0.
                f"attributes #0 = {{ nounwind noinline null_pointer_is_valid {self.attributes} }}",
                '!0 = !{!"branch_weights", i32 2000, i32 1}',
                "!1 = !{}\n",
            ]
        )


class Writer:
    """One function. Where a second operand may be an int, it is a constant of the first one's type."""

    def __init__(
        self, module: Module, name: str, result: Kind, params: Sequence[Kind], exported: bool
    ) -> None:
        self.module = module
        self.name = name
        self.result = result
        self.exported = exported
        self.params = [Val(kind, f"%arg{number}") for number, kind in enumerate(params)]
        self.unaliased: set[Val] = set()  # pointer parameters that are the only way to their memory
        self.convention = ""  # with a trailing space
        self.metadata = ""  # with a leading space
        self._blocks: list[BasicBlock] = []
        self._count = 0
        self.entry = self.block = self.new_block("entry")

    def __str__(self) -> str:
        params = (f"ptr noalias {p.text}" if p in self.unaliased else str(p) for p in self.params)
        linkage = "" if self.exported else "internal "
        signature = f'{self.convention}{self.result} @"{self.name}"({", ".join(params)})'
        lines = [f"define {linkage}{signature} #0{self.metadata} {{"]
        for block in self._blocks:
            lines.append("\n  ".join([f"{block.name}:", *block.lines, block.terminator]))
        return "\n".join([*lines, "}\n"])

    def emit(self, kind: Kind, text: str) -> Val:
        value = self.fresh(kind)
        self.block.lines.append(text if kind is VOID else f"{value.text} = {text}")
        return value

    def fresh(self, kind: Kind) -> Val:
        self._count += 1
        return Val(kind, f"%v{self._count}")

    # Values

    def op(self, name: str, left: Val, right: Val | int) -> Val:
        return self.emit(left.kind, f"{name} {left}, {_like(left, right).text}")

    def compare(self, predicate: str, left: Val, right: Val | int) -> Val:
        name = "fcmp" if left.kind.element in _FLOAT_BITS else "icmp"
        return self.emit(left.kind.of("i1"), f"{name} {predicate} {left}, {_like(left, right).text}")

    def select(self, condition: Val, if_true: Val, if_false: Val | int) -> Val:
        return self.emit(if_true.kind, f"select {condition}, {if_true}, {_like(if_true, if_false)}")

    def cast(self, name: str, value: Val, element: str) -> Val:
        """Convert each element, unless it already has that type."""
        kind = value.kind.of(element)
        return value if kind == value.kind else self.emit(kind, f"{name} {value} to {kind}")

    def resize(self, value: Val, element: str, signed: bool = False) -> Val:
        widens = Kind(element).bits > value.kind.bits
        return self.cast(("sext" if signed else "zext") if widens else "trunc", value, element)

    def bitcast(self, value: Val, kind: Kind) -> Val:
        return value if kind == value.kind else self.emit(kind, f"bitcast {value} to {kind}")

    def splat(self, value: Val, lanes: int) -> Val:
        kind = value.kind.times(lanes)
        first = self.emit(kind, f"insertelement {kind} poison, {value}, i32 0")
        return self.emit(kind, f"shufflevector {first}, {kind} poison, <{lanes} x i32> zeroinitializer")

    def vector(self, elements: Sequence[Val]) -> Val:
        whole = Val(elements[0].kind.times(len(elements)), "poison")
        for lane, element in enumerate(elements):
            whole = self.emit(whole.kind, f"insertelement {whole}, {element}, i32 {lane}")
        return whole

    def extract(self, vector: Val, lane: Val | int) -> Val:
        index = const(I32, lane) if isinstance(lane, int) else lane
        return self.emit(vector.kind.times(0), f"extractelement {vector}, {index}")

    def permute(self, vector: Val, lanes: Sequence[int], second: Val | None = None) -> Val:
        """Pick lanes. Those past the end come from `second`, or are zero."""
        if list(lanes) == list(range(vector.kind.lanes)):
            return vector
        second = second or Val(vector.kind, "zeroinitializer")
        picks = ", ".join(f"i32 {lane}" for lane in lanes)
        text = f"shufflevector {vector}, {second}, <{len(lanes)} x i32> <{picks}>"
        return self.emit(vector.kind.times(len(lanes)), text)

    def concatenate(self, vectors: Sequence[Val]) -> Val:
        """Join equal vectors. If their number is not a power of two, the last is repeated until it is."""
        while len(vectors) > 1:
            pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
            vectors = [self.permute(low, range(2 * low.kind.lanes), high) for low, high in pairs]
        return vectors[0]

    def call(self, name: str, result: Kind, *args: Val) -> Val:
        if name not in self.module.declarations:
            kinds = ", ".join(str(arg.kind) for arg in args)
            self.module.declarations[name] = f'declare {result} @"{name}"({kinds})'
        return self.emit(result, f'call {result} @"{name}"({", ".join(map(str, args))})')

    def intrinsic(self, name: str, *args: Val) -> Val:
        """Call an intrinsic that is overloaded on, and returns, its first operand's type."""
        return self.call(f"llvm.{name}.{args[0].kind.suffix}", args[0].kind, *args)

    # Memory

    def alloca(self, kind: Kind, align: int = 0) -> Val:
        pointer = self.fresh(PTR)
        self.entry.lines.insert(0, f"{pointer.text} = alloca {kind}" + (f", align {align}" if align else ""))
        return pointer

    def offset(self, pointer: Val, index: Val | int, scale: int = 1) -> Val:
        """`pointer + index * scale`, with the index read as signed. A vector index gives a vector."""
        index = const(I64, index) if isinstance(index, int) else index
        return self.emit(index.kind.of("ptr"), f"getelementptr [{scale} x i8], {pointer}, {index}")

    def load(self, kind: Kind, pointer: Val, align: int = 1, invariant: bool = False) -> Val:
        return self.emit(kind, f"load {kind}, {pointer}, align {align}" + ", !invariant.load !1" * invariant)

    def look_up(self, table: Val, index: Val) -> Val:
        """An element of a constant vector, read from memory."""
        name = self.module.tables.setdefault(table, f"@table.{len(self.module.tables)}")
        return self.load(table.kind.times(0), self.offset(Val(PTR, name), index, table.kind.bits // 8))

    def store(self, value: Val, pointer: Val, align: int = 1) -> None:
        self.emit(VOID, f"store {value}, {pointer}, align {align}")

    # Control flow

    def new_block(self, name: str) -> BasicBlock:
        self._blocks.append(BasicBlock(f"{name}.{len(self._blocks)}"))
        return self._blocks[-1]

    @contextmanager
    def at(self, block: BasicBlock) -> Iterator[None]:
        """Write elsewhere for a while."""
        here, self.block = self.block, block
        yield
        self.block = here

    def jump(self, target: BasicBlock) -> None:
        self.block.terminator = f"br {target}"

    def branch(self, condition: Val, if_true: BasicBlock, if_false: BasicBlock, likely: bool = False) -> None:
        self.block.terminator = f"br {condition}, {if_true}, {if_false}" + ", !prof !0" * likely

    def switch(self, value: Val, cases: dict[int, BasicBlock], default: BasicBlock) -> None:
        table = " ".join(f"{const(value.kind, case)}, {target}" for case, target in cases.items())
        self.block.terminator = f"switch {value}, {default} [{table}]"

    def finish(self, value: Val | None = None) -> None:
        self.block.terminator = f"ret {value or 'void'}"

    def leave_unless(self, condition: Val, target: BasicBlock, likely: bool = False) -> None:
        rest = self.new_block("rest")
        self.branch(condition, rest, target, likely)
        self.block = rest

    def usually(
        self, condition: Val, usual: Callable[[], list[Val]], rare: Callable[[], list[Val]]
    ) -> list[Val]:
        """Write both paths, and give the results of the one that runs."""
        starts, join = [self.new_block("usual"), self.new_block("rare")], self.new_block("join")
        self.branch(condition, starts[0], starts[1], likely=True)
        paths = []
        for start, write in zip(starts, (usual, rare), strict=True):
            self.block = start
            paths.append((write(), self.block))
            self.jump(join)
        self.block = join
        (firsts, first_end), (seconds, second_end) = paths
        return [
            self.emit(first.kind, _phi(first, first_end, second, second_end))
            for first, second in zip(firsts, seconds, strict=True)
        ]

    def do_while(self, initial: list[Val], body: Callable[..., tuple[Val, list[Val]]]) -> list[Val]:
        """`body` takes the loop's variables, and gives a condition to go round again and their new values."""
        before, header, after = self.block, self.new_block("loop"), self.new_block("done")
        self.jump(header)
        self.block = header
        variables = [self.fresh(value.kind) for value in initial]
        again, updated = body(*variables)
        for variable, first, later in zip(variables, initial, updated, strict=True):
            header.lines.insert(0, f"{variable.text} = {_phi(first, before, later, self.block)}")
        self.branch(again, header, after)
        self.block = after
        return updated


class Variable:
    """A mutable value, which LLVM turns into SSA form."""

    def __init__(self, writer: Writer, initial: Val | Kind) -> None:
        self._writer = writer
        self.kind = initial if isinstance(initial, Kind) else initial.kind
        self._pointer = writer.alloca(self.kind)
        if isinstance(initial, Val):
            self.set(initial)

    def get(self) -> Val:
        return self._writer.load(self.kind, self._pointer)

    def set(self, value: Val | int) -> None:
        self._writer.store(const(self.kind, value) if isinstance(value, int) else value, self._pointer)


def _like(model: Val, value: Val | int) -> Val:
    return const(model.kind, value) if isinstance(value, int) else value


def _phi(first: Val, first_source: BasicBlock, second: Val, second_source: BasicBlock) -> str:
    return f"phi {first.kind} [{first.text}, %{first_source.name}], [{second.text}, %{second_source.name}]"
