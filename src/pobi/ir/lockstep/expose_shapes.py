"""Undoes two habits of compilers that hide how a value varies across a warp."""

from pobi.ir.builder import Builder
from pobi.ir.lockstep.shapes import trailing_zeros
from pobi.ir.nodes import Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import WARP_SIZE, Special


def run(function: Function) -> bool:
    return rewrite(function, _rule)


def _rule(builder: Builder, instr: Instr) -> Value | None:
    if instr.op is not Op.AND or not isinstance(instr.args[1], Const) or instr.args[0].instr is None:
        return None
    source, mask = instr.args[0].instr, instr.args[1].bits
    if source.op is Op.SPECIAL and source.attrs.special is Special.THREAD and mask == WARP_SIZE - 1:
        return builder.special(Special.LANE)
    if source.op is Op.LSHR and isinstance(source.args[1], Const) and mask and mask % 2 == 0:
        # The offset of `array[thread / 32]` comes as `thread >> 3 & ~3`, whose first step is not uniform.
        scale = trailing_zeros(mask)
        count = min(source.args[1].bits + scale, instr.result.type.bits)
        index = builder.op(Op.AND, builder.op(Op.LSHR, source.args[0], count), mask >> scale)
        return builder.op(Op.SHL, index, scale)
    return None
