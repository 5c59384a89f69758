"""Which instructions give their own results on a processor that is set to flush subnormals."""

from pobi.ir.nodes import Instr
from pobi.ir.ops import Op
from pobi.ir.passes.lower_ftz import may_be_subnormal
from pobi.ir.types import Combine, Rounding, Space, Type

# These only move bits, or give the same for a subnormal as for zero.
_INDIFFERENT = frozenset(
    {Op.LOAD, Op.STORE, Op.SELECT, Op.BITCAST, Op.FNEG, Op.FABS, Op.FLUSH, Op.UNORDERED}
    | {Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT, Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT}
    | {Op.LOAD_MATRIX, Op.STORE_MATRIX}
)
COMPARISONS = frozenset({Op.FEQ, Op.FLT, Op.FLE})


def asks_for_flushing(instr: Instr) -> bool:
    return instr.attrs.ftz and instr.args[0].type is Type.F32


def allows_flushing(instr: Instr) -> bool:
    types = {value.type for value in instr.args + instr.results if value.type.is_float}
    if not types or instr.op in _INDIFFERENT:
        return True
    if instr.op is Op.MMA:
        # PTX leaves open what the narrower types do with subnormals.
        return Type.F64 not in types
    if instr.op in COMPARISONS and not any(map(may_be_subnormal, instr.args)):
        return True
    # The portable forms of directed rounding need subnormals for their error terms.
    if instr.attrs.rounding is not Rounding.NEAREST and instr.op is not Op.FROUND:
        return False
    if instr.op is Op.ATOMIC and types == {Type.F32}:
        # NVIDIA's hardware flushes these on global memory, whatever the options.
        return instr.attrs.combine is not Combine.ADD or instr.attrs.space is Space.GLOBAL
    # f16 is computed in f32, where it is never subnormal, and bf16 is converted with integers.
    is_narrow = types == {Type.F16} or types in ({Type.F16, Type.F32}, {Type.BF16, Type.F32})
    return is_narrow or (instr.attrs.ftz and Type.F32 in types)
