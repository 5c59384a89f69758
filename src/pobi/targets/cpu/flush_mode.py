"""Lets the processor flush subnormals, for kernels built with `--use_fast_math` or `-ftz=true`.

Flushing in software makes such kernels several times slower. The processor's switch covers all
arithmetic, f64 too, so it can be used only if nothing in the kernel needs its subnormals.
"""

from pobi.ir.nodes import Const, Function, Instr
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.targets.cpu.machine import Machine
from pobi.targets.llvm.subnormals import COMPARISONS, allows_flushing, asks_for_flushing
from pobi.targets.llvm.writer import I32, VOID, Writer, const

# Tells LLVM how to fold constants.
FUNCTION_ATTRIBUTES = '"denormal-fp-math"="preserve-sign,preserve-sign"'

_DEFAULT_MXCSR = 0x1F80
_FLUSH_RESULTS, _FLUSH_OPERANDS = 0x8000, 0x40

_ARITHMETIC = frozenset({Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA, Op.SQRT})
_MAGNITUDE, _ONE = 0x7FFFFFFF, 0x3F800000
_NEUTRAL = {Op.FADD: 0, Op.FSUB: 0, Op.FMUL: _ONE, Op.FDIV: _ONE, Op.FMA: _ONE}


def suits(function: Function, machine: Machine) -> bool:
    instrs = list(function.instructions())
    return any(map(asks_for_flushing, instrs)) and machine.has_avx2 and all(map(allows_flushing, instrs))


def is_flushed_by_hardware(instr: Instr) -> bool:
    """Minimum and maximum may pass an operand through, and LLVM drops `x * 1` and `x + 0` altogether."""
    if instr.op not in _ARITHMETIC:
        return instr.op in {Op.FROUND, *COMPARISONS} and instr.args[0].type is Type.F32
    return instr.result.type is Type.F32 and not any(
        isinstance(arg, Const) and arg.bits & _MAGNITUDE == _NEUTRAL.get(instr.op) for arg in instr.args
    )


def switch(writer: Writer, on: bool) -> None:
    setting = writer.alloca(I32)
    writer.store(const(I32, _DEFAULT_MXCSR | (_FLUSH_RESULTS | _FLUSH_OPERANDS if on else 0)), setting, 4)
    writer.call("llvm.x86.sse.ldmxcsr", VOID, setting)
