"""Replaces the `ftz` attribute by `flush` instructions, wherever a subnormal could occur."""

from collections.abc import Callable

from pobi.ir.builder import Builder
from pobi.ir.formats import FLUSHED_BY_FTZ, FORMATS
from pobi.ir.nodes import Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite

_NEVER_SUBNORMAL = frozenset({Op.FLUSH, Op.FROUND, Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT, Op.RSQRT, Op.LOG2})
# These give a subnormal only if they are given one.
_NEVER_UNDERFLOW = frozenset({Op.FMIN, Op.FMAX, Op.SQRT, Op.FNEG, Op.FABS, Op.SELECT})


def run(function: Function, keep: Callable[[Instr], bool] = lambda instr: False) -> bool:
    """`keep` picks the instructions that the target flushes itself."""
    return rewrite(function, lambda b, instr: None if keep(instr) else expand(b, instr))


def expand(b: Builder, instr: Instr) -> Value | None:
    if not instr.attrs.ftz:
        return None
    args = [flushed(b, arg) for arg in instr.args]
    result = b.op(instr.op, *args, to=instr.result.type, attrs=instr.attrs._replace(ftz=False))
    return result if instr.op in _NEVER_UNDERFLOW else flushed(b, result)


def flushed(b: Builder, value: Value) -> Value:
    """The value as an `ftz` instruction sees it."""
    return b.op(Op.FLUSH, value) if value.type in FLUSHED_BY_FTZ and may_be_subnormal(value) else value


def may_be_subnormal(value: Value, depth: int = 3) -> bool:
    if isinstance(value, Const):
        format = FORMATS[value.type]
        return 0 < value.bits & ~format.sign_bit < 1 << format.fraction_bits
    instr = value.instr
    if instr is None:
        return True
    if instr.op in _NEVER_UNDERFLOW and not instr.attrs.ftz and depth:
        return any(may_be_subnormal(arg, depth - 1) for arg in instr.args if arg.type.is_float)
    return not (instr.attrs.ftz or instr.op in _NEVER_SUBNORMAL)
