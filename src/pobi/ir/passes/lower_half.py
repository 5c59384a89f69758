"""Computes f16 and bf16 operations in f32, so that each result is still rounded once.

The half types remain where they are only moved, and in nearest `fconvert` between f16 and f32.

f32 has more than twice the digits of either half type. So a sum, product, quotient or root can be
rounded to nearest twice with no harm, and any result can be rounded twice in one direction. The rest,
a nearest `fma` or conversion from a wider type, is rounded to odd on the way.
"""

from collections.abc import Callable

from pobi.ir.builder import Builder
from pobi.ir.formats import FORMATS
from pobi.ir.nodes import Attrs, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes import inexact, lower_ftz
from pobi.ir.passes.inexact import bits_of
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Rounding, Type

_HALVES = (Type.F16, Type.BF16)
_ON_FLOATS = frozenset(op for op in Op if "F" in op.operands + op.results)
_ON_SIGN_AND_EXPONENT = frozenset({Op.FNEG, Op.FABS, Op.FLUSH})


def run(function: Function, keep: Callable[[Instr], bool] = lambda instr: False) -> bool:
    """`keep` picks the instructions that the target has. It is shown none with `ftz`."""
    # A subnormal f16 is a normal f32, so `ftz` has to be spelled out before widening.
    flushed = rewrite(function, lambda b, instr: lower_ftz.expand(b, instr) if _uses_half(instr) else None)
    expanded = rewrite(
        function, lambda b, instr: _expand(b, instr) if _uses_half(instr) and not keep(instr) else None
    )
    return expanded or flushed


def _uses_half(instr: Instr) -> bool:
    return instr.op in _ON_FLOATS and (instr.args[0].type in _HALVES or instr.result.type in _HALVES)


def _expand(b: Builder, instr: Instr) -> Value | None:
    op, rounding, result_type = instr.op, instr.attrs.rounding, instr.result.type
    if {instr.args[0].type, result_type} == {Type.F16, Type.F32} and rounding is Rounding.NEAREST:
        return None
    if op in _ON_SIGN_AND_EXPONENT:
        return b.bitcast(_change_bits(b, op, instr.args[0]), result_type)
    args = [_widen(b, arg) if arg.type in _HALVES else arg for arg in instr.args]
    if result_type in _HALVES:
        single = _single_result(b, instr, args)
        return _narrow(b, single, result_type, Rounding.NEAREST if op is Op.FROUND else rounding)
    return args[0] if result_type is Type.F32 else b.op(op, *args, to=result_type)


def _change_bits(b: Builder, op: Op, x: Value) -> Value:
    format, bits = FORMATS[x.type], bits_of(b, x)
    if op is Op.FNEG:
        return b.op(Op.XOR, bits, format.sign_bit)
    if op is Op.FABS:
        return b.op(Op.AND, bits, ~format.sign_bit)
    is_small = b.op(Op.EQ, b.op(Op.AND, bits, format.exponent_mask), 0)
    return b.op(Op.SELECT, is_small, b.op(Op.AND, bits, format.sign_bit), bits)


def _single_result(b: Builder, instr: Instr, args: list[Value]) -> Value:
    """An f32 that rounds to the instruction's half result."""
    op, source, is_f16 = instr.op, args[0].type, instr.result.type is Type.F16
    if op is Op.FCONVERT and source is Type.F32:
        return args[0]
    if instr.attrs.rounding is Rounding.NEAREST:
        if op is Op.FCONVERT:
            return inexact.to_single(b, args[0]).rounded_to_odd()
        if op is Op.FMA and is_f16:
            return inexact.add(b, b.op(Op.FMUL, args[0], args[1]), args[2]).rounded_to_odd()
        if op is Op.FMA:
            # Unlike a product of f16s, one of bf16s can be out of the range of f32.
            return inexact.fma_of_halves(b, args[0], args[1], args[2]).rounded_to_odd()
        if source in (Type.I32, Type.I64) and not is_f16:
            # Integers that f32 cannot hold overflow f16 anyway.
            return inexact.from_integer(b, op, args[0], Type.F32).rounded_to_odd()
    return b.op(op, *args, to=Type.F32, attrs=Attrs(rounding=instr.attrs.rounding))


def _widen(b: Builder, x: Value) -> Value:
    if x.type is Type.F16:
        return b.op(Op.FCONVERT, x, to=Type.F32)
    return b.bitcast(b.op(Op.SHL, b.resize(bits_of(b, x), Type.I32), 16), Type.F32)


def _narrow(b: Builder, x: Value, to: Type, rounding: Rounding) -> Value:
    nearest = b.op(Op.FCONVERT, x, to=to) if to is Type.F16 else _nearest_bf16(b, x)
    if rounding is Rounding.NEAREST:
        return nearest
    return inexact.narrow(b, x, nearest, _widen(b, nearest)).rounded(rounding)


def _nearest_bf16(b: Builder, x: Value) -> Value:
    bits = bits_of(b, x)
    is_odd = b.op(Op.AND, b.op(Op.LSHR, bits, 16), 1)
    rounded = b.op(Op.LSHR, b.op(Op.ADD, b.op(Op.ADD, bits, 0x7FFF), is_odd), 16)
    rounded = b.op(Op.SELECT, b.op(Op.UNORDERED, x, x), 0x7FFF, rounded)
    return b.bitcast(b.resize(rounded, Type.I16), Type.BF16)
