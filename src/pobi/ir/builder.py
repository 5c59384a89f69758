"""Appends instructions to a block, working out result types from the table of operations."""

import struct
from collections.abc import Sequence

from pobi.ir.nodes import NO_ATTRS, Attrs, Block, Const, Edge, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Special, Type

# A Python number stands for a constant of the type that its place in the signature implies.
Operand = Value | int | float

_TYPE_NAMED = {type.label: type for type in Type}
_FLOAT_FORMATS = {Type.F16: "<e", Type.F32: "<f", Type.F64: "<d"}


def constant(type: Type, number: int | float) -> Const:
    """The constant with this numeric value. Use `Const` itself to give a bit pattern."""
    if not type.is_float:
        assert isinstance(number, int), f"{number} is not an integer"
        return Const(type, number)
    if type is Type.BF16:
        single = constant(Type.F32, number).bits
        return Const(type, (single + 0x7FFF + (single >> 16 & 1)) >> 16)
    return Const(type, int.from_bytes(struct.pack(_FLOAT_FORMATS[type], number), "little"))


class Builder:
    def __init__(self, function: Function, block: Block | None = None) -> None:
        self.function = function
        self.block = block if block is not None else function.add_block()
        self.line = 0

    def emit(
        self, op: Op, args: Sequence[Value], result_types: Sequence[Type] = (), attrs: Attrs = NO_ATTRS
    ) -> Instr:
        """Append an instruction exactly as given."""
        instr = Instr(op, list(args), attrs, line=self.line)
        instr.results = [Value(type, instr) for type in result_types]
        self.block.instrs.append(instr)
        return instr

    def op(self, op: Op, *operands: Operand, to: Type | None = None, attrs: Attrs = NO_ATTRS) -> Value:
        """Append an operation with one result. Give `to` where the operands do not settle its type."""
        known = {"A": attrs.space.address_type, **_TYPE_NAMED}
        for word, operand in zip(op.operands, operands, strict=True):
            if isinstance(operand, Value):
                known.setdefault(word, operand.type)
        if to is not None:
            known.setdefault(op.results[0].rstrip("+"), to)
        args = [
            operand if isinstance(operand, Value) else constant(known[word], operand)
            for word, operand in zip(op.operands, operands, strict=True)
        ]
        return self.emit(op, args, [known[op.results[0].rstrip("+")]], attrs).result

    def invert(self, value: Value) -> Value:
        return self.op(Op.XOR, value, -1)

    def bitcast(self, value: Value, to: Type) -> Value:
        return value if value.type is to else self.op(Op.BITCAST, value, to=to)

    def resize(self, value: Value, to: Type, signed: bool = False) -> Value:
        """Widen or narrow an integer."""
        if value.type is to:
            return value
        if to.bits < value.type.bits:
            return self.op(Op.TRUNC, value, to=to)
        return self.op(Op.SEXT if signed else Op.ZEXT, value, to=to)

    def special(self, special: Special) -> Value:
        return self.op(Op.SPECIAL, attrs=Attrs(special=special))

    def block_threads(self) -> Value:
        x, y, z = map(self.special, (Special.BLOCK_DIM_X, Special.BLOCK_DIM_Y, Special.BLOCK_DIM_Z))
        return self.op(Op.MUL, self.op(Op.MUL, x, y), z)

    def jump(self, target: Block, *args: Value) -> None:
        self.emit(Op.JUMP, []).edges = [Edge(target, list(args))]

    def branch(self, condition: Value, if_true: Block | Edge, if_false: Block | Edge) -> None:
        self.emit(Op.BRANCH, [condition]).edges = [_edge(if_true), _edge(if_false)]

    def switch(self, value: Value, cases: dict[int, Block], default: Block) -> None:
        instr = self.emit(Op.SWITCH, [value], attrs=Attrs(cases=tuple(cases)))
        instr.edges = [Edge(target) for target in (*cases.values(), default)]


def _edge(target: Block | Edge) -> Edge:
    return target if isinstance(target, Edge) else Edge(target)
