"""Lets the processor flush subnormals, for kernels built with `--use_fast_math` or `-ftz=true`.

Flushing in software makes such kernels several times slower. The processor's switch covers all
arithmetic, f64 too, so it can be used only if nothing in the kernel needs its subnormals.
"""

from pobi.ir.nodes import Const, Function, Instr
from pobi.ir.ops import Op
from pobi.ir.passes.lower_ftz import may_be_subnormal
from pobi.ir.types import Combine, Rounding, Space, Type
from pobi.targets.cpu.machine import Machine
from pobi.targets.llvm.writer import I32, VOID, Writer, const

# Tells LLVM how to fold constants.
FUNCTION_ATTRIBUTES = '"denormal-fp-math"="preserve-sign,preserve-sign"'

_DEFAULT_MXCSR = 0x1F80
_FLUSH_RESULTS, _FLUSH_OPERANDS = 0x8000, 0x40

# These only move bits, or give the same for a subnormal as for zero.
_INDIFFERENT = frozenset(
    {Op.LOAD, Op.STORE, Op.SELECT, Op.BITCAST, Op.FNEG, Op.FABS, Op.FLUSH, Op.UNORDERED}
    | {Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT, Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT}
    | {Op.LOAD_MATRIX, Op.STORE_MATRIX}
)
_COMPARISONS = frozenset({Op.FEQ, Op.FLT, Op.FLE})
_ARITHMETIC = frozenset({Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA, Op.SQRT})
_MAGNITUDE, _ONE = 0x7FFFFFFF, 0x3F800000
_NEUTRAL = {Op.FADD: 0, Op.FSUB: 0, Op.FMUL: _ONE, Op.FDIV: _ONE, Op.FMA: _ONE}


def suits(function: Function, machine: Machine) -> bool:
    instrs = list(function.instructions())
    wanted = any(instr.attrs.ftz and instr.args[0].type is Type.F32 for instr in instrs)
    return wanted and machine.has_avx2 and all(map(_allows_flushing, instrs))


def _allows_flushing(instr: Instr) -> bool:
    types = {value.type for value in instr.args + instr.results if value.type.is_float}
    if not types or instr.op in _INDIFFERENT:
        return True
    if instr.op is Op.MMA:
        # PTX leaves open what the narrower types do with subnormals.
        return Type.F64 not in types
    if instr.op in _COMPARISONS and not any(map(may_be_subnormal, instr.args)):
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


def is_flushed_by_hardware(instr: Instr) -> bool:
    """Minimum and maximum may pass an operand through, and LLVM drops `x * 1` and `x + 0` altogether."""
    if instr.op not in _ARITHMETIC:
        return instr.op in {Op.FROUND, *_COMPARISONS} and instr.args[0].type is Type.F32
    return instr.result.type is Type.F32 and not any(
        isinstance(arg, Const) and arg.bits & _MAGNITUDE == _NEUTRAL.get(instr.op) for arg in instr.args
    )


def switch(writer: Writer, on: bool) -> None:
    setting = writer.alloca(I32)
    writer.store(const(I32, _DEFAULT_MXCSR | (_FLUSH_RESULTS | _FLUSH_OPERANDS if on else 0)), setting, 4)
    writer.call("llvm.x86.sse.ldmxcsr", VOID, setting)
