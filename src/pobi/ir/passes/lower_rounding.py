"""Replaces directed rounding by operations that round to nearest. Only `fround` keeps its mode.

It runs after `lower_half` and `lower_ftz`, so it sees only f32 and f64, and no `ftz`.
"""

from collections.abc import Callable

from pobi.ir.builder import Builder
from pobi.ir.formats import FORMATS
from pobi.ir.nodes import Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes import inexact
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Rounding


def run(function: Function, keep: Callable[[Instr], bool] = lambda instr: False) -> bool:
    """`keep` picks the instructions that the target rounds by itself."""

    def rule(b: Builder, instr: Instr) -> Value | None:
        if instr.attrs.rounding is Rounding.NEAREST or instr.op is Op.FROUND or keep(instr):
            return None
        if _is_exact_conversion(instr):
            return b.op(instr.op, *instr.args, to=instr.result.type)
        return _expand(b, instr).rounded(instr.attrs.rounding)

    return rewrite(function, rule)


def _is_exact_conversion(instr: Instr) -> bool:
    source, result = instr.args[0].type, instr.result.type
    if source.is_float:
        return source.bits < result.bits
    return source.bits <= FORMATS[result].fraction_bits + 1


def _expand(b: Builder, instr: Instr) -> inexact.Inexact:
    args, rounding = instr.args, instr.attrs.rounding
    match instr.op:
        case Op.FADD:
            return inexact.add(b, args[0], args[1], rounding)
        case Op.FSUB:
            return inexact.add(b, args[0], b.op(Op.FNEG, args[1]), rounding)
        case Op.FMUL:
            return inexact.multiply(b, *args)
        case Op.FDIV:
            return inexact.divide(b, *args)
        case Op.FMA:
            return inexact.fma(b, args[0], args[1], args[2], rounding)
        case Op.SQRT:
            return inexact.sqrt(b, *args)
        case Op.FCONVERT:
            return inexact.to_single(b, *args)
    return inexact.from_integer(b, instr.op, args[0], instr.result.type)
