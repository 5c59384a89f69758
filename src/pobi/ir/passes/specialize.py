"""Fixes the block's shape, if it is known, and derives thread coordinates from the linear index."""

from pobi.ir.builder import Builder
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Special, Type

_COORDINATES = (Special.THREAD_X, Special.THREAD_Y, Special.THREAD_Z)
_EXTENTS = (Special.BLOCK_DIM_X, Special.BLOCK_DIM_Y, Special.BLOCK_DIM_Z)


def run(function: Function, block: Dim3 | None) -> bool:
    def extent(builder: Builder, axis: int) -> Value:
        return Const(Type.I32, block[axis]) if block else builder.special(_EXTENTS[axis])

    def coordinate(builder: Builder, axis: int) -> Value:
        if block and block[axis] == 1:
            return Const(Type.I32, 0)
        index = builder.special(Special.THREAD)
        for lower in range(axis):
            index = builder.op(Op.UDIV, index, extent(builder, lower))
        is_outermost = all(size == 1 for size in block[axis + 1 :]) if block else axis == 2
        return index if is_outermost else builder.op(Op.UREM, index, extent(builder, axis))

    def rule(builder: Builder, instr: Instr) -> Value | None:
        special = instr.attrs.special if instr.op is Op.SPECIAL else None
        if special in _COORDINATES:
            return coordinate(builder, _COORDINATES.index(special))
        if special in _EXTENTS:
            return extent(builder, _EXTENTS.index(special))
        return None

    return rewrite(function, rule)
