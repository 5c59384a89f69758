"""Moves bits between one wide value and several narrow ones."""

from collections.abc import Sequence

from pobi.ir.builder import Builder
from pobi.ir.nodes import Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Type


def as_integer(code: Builder, value: Value) -> Value:
    return code.bitcast(value, INT_OF_WIDTH[value.type.bits])


def extract(code: Builder, value: Value, first_bit: int, type: Type) -> Value:
    bits = as_integer(code, value)
    if first_bit:
        bits = code.op(Op.LSHR, bits, first_bit)
    return code.bitcast(code.resize(bits, INT_OF_WIDTH[type.bits]), type)


def place(code: Builder, value: Value, first_bit: int, type: Type) -> Value:
    """An integer that holds the value's bits from `first_bit` up, and zeros elsewhere."""
    bits = code.resize(as_integer(code, value), type)
    return code.op(Op.SHL, bits, first_bit) if first_bit else bits


def unpack(code: Builder, value: Value, type: Type) -> list[Value]:
    """The value cut into pieces of this type, lowest first."""
    if type.bits == value.type.bits:
        return [code.bitcast(value, type)]
    return [extract(code, value, first_bit, type) for first_bit in range(0, value.type.bits, type.bits)]


def pack(code: Builder, pieces: Sequence[Value]) -> Value:
    """The inverse of `unpack`. Several pieces give an integer."""
    if len(pieces) == 1:
        return pieces[0]
    width = pieces[0].type.bits
    type = INT_OF_WIDTH[width * len(pieces)]
    packed = place(code, pieces[0], 0, type)
    for position, piece in enumerate(pieces[1:], 1):
        packed = code.op(Op.OR, packed, place(code, piece, position * width, type))
    return packed
