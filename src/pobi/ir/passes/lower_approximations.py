"""Replaces exp2, log2, sin, cos, tanh and rsqrt by short polynomials and plain arithmetic.

Each keeps the special values and the error bound of the PTX instruction of that name; docs/ir.md lists
them. Coefficients start with the lowest power. They are minimax fits on the stated interval, by
Lawson's reweighted least squares, refitted after rounding each one to f32.
"""

import math
from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder, constant
from pobi.ir.formats import FORMATS
from pobi.ir.nodes import Attrs, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.inexact import bits_of
from pobi.ir.passes.lower_ftz import flushed
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Rounding, Type

_F32 = FORMATS[Type.F32]
_BIAS = _F32.max_exponent
_SMALLEST_NORMAL = 2.0**_F32.min_exponent
# Adding this to a small number leaves the nearest integer in the low bits of the sum.
_TO_LOW_BITS = 1.5 * 2**_F32.fraction_bits

# 2 ** x on [0, 1]. One term fewer would do for ex2, but not for the 2 ulp of an expf built on it.
_EXP2 = (1.0, 0.693147004, 0.240229905, 0.0554824471, 0.00968126766, 0.0012413864, 0.000217987777)
# log2(1 + x) / x, for 1 + x between the roots of 1/2 and 2.
_LOG2 = (
    1.44269478,
    -0.721357107,
    0.480938911,
    -0.360088229,
    0.286716223,
    -0.250066757,
    0.236842334,
    -0.145700604,
)
# sin(x) / x and cos(x) in powers of x * x, up to a little over a quarter turn. The last term of the sine
# is lowered just enough that no result rounds to more than 1.
_QUARTER_TURN = 1.58
_SIN = (1.0, -0.166666567, 0.00833300781, -0.000198059046, 2.59744614e-06)
_COS = (1.0, -0.499999285, 0.0416638777, -0.00138550217, 2.31726972e-05)
# Both parts are positive, which keeps the sign of a zero angle.
_PI_PARTS = (3.141592502593994, 1.5099579897537296e-07)
# tanh(x) / x as a ratio in powers of x * x on [0, 5]. Beyond that the estimate goes on rising, past 1.
_TANH_NUMERATOR = (1.0, 0.102735849, 0.000677901406)
_TANH_DENOMINATOR = (1.0, 0.43584789, 0.0129038549)


def run(function: Function, keep: Callable[[Instr], bool] = lambda instr: False) -> bool:
    """`keep` picks the instructions that the target has."""

    def rule(b: Builder, instr: Instr) -> Value | None:
        if instr.op not in _EXPANSIONS or keep(instr):
            return None
        return _EXPANSIONS[instr.op](b, instr.args[0], instr.attrs.ftz)

    return rewrite(function, rule)


def _polynomial(b: Builder, x: Value, coefficients: Sequence[float]) -> Value:
    total: Value = constant(Type.F32, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = b.op(Op.FMA, total, x, coefficient)
    return total


def _clamp(b: Builder, x: Value, low: float, high: float) -> Value:
    """Unlike fmin and fmax this keeps a NaN, and each half is one instruction on x86."""
    x = b.op(Op.SELECT, b.op(Op.FLT, x, low), low, x)
    return b.op(Op.SELECT, b.op(Op.FLT, high, x), high, x)


def _exp2(b: Builder, x: Value, ftz: bool) -> Value:
    """2 ** fraction times 2 ** whole. The ends of the exponent field give zero and infinity for free.

    Without `ftz` the second factor comes in two halves, so that the product can be subnormal.
    """
    bias = _BIAS if ftz else 2 * _BIAS
    x = _clamp(b, x, -bias, _BIAS + 1)
    whole = b.op(Op.FROUND, x, attrs=Attrs(rounding=Rounding.DOWN))
    result = _polynomial(b, b.op(Op.FSUB, x, whole), _EXP2)
    fields = [bits_of(b, b.op(Op.FADD, whole, _TO_LOW_BITS + bias))]
    if not ftz:
        half = b.op(Op.LSHR, fields[0], 1)
        fields = [half, b.op(Op.SUB, fields[0], half)]
    for field in fields:
        result = b.op(Op.FMUL, result, b.bitcast(b.op(Op.SHL, field, _F32.fraction_bits), Type.F32))
    return result


def _log2(b: Builder, x: Value, ftz: bool) -> Value:
    """The exponent, plus the logarithm of a mantissa that is chosen to lie around 1."""
    bits = bits_of(b, x)
    is_small = b.op(Op.FLT, x, _SMALLEST_NORMAL)
    if not ftz:
        # A subnormal's pattern counts units of 2 ** -149. Its exponent field may go below zero here.
        in_units = bits_of(b, b.op(Op.SINT_TO_FLOAT, bits, to=Type.F32))
        bits = b.op(Op.SELECT, is_small, b.op(Op.SUB, in_units, 149 << _F32.fraction_bits), bits)
    lowest_mantissa = constant(Type.F32, math.sqrt(0.5)).bits
    offset = b.op(Op.SUB, bits, lowest_mantissa)
    exponent = b.op(Op.SINT_TO_FLOAT, b.op(Op.ASHR, offset, _F32.fraction_bits), to=Type.F32)
    mantissa = b.op(Op.ADD, b.op(Op.AND, offset, (1 << _F32.fraction_bits) - 1), lowest_mantissa)
    excess = b.op(Op.FSUB, b.bitcast(mantissa, Type.F32), 1.0)
    result = b.op(Op.FMA, _polynomial(b, excess, _LOG2), excess, exponent)
    result = b.op(Op.SELECT, b.op(Op.FLT, x, math.inf), result, x)
    is_zero = is_small if ftz else b.op(Op.FEQ, x, 0)
    is_negative = b.op(Op.FLE, x, -_SMALLEST_NORMAL) if ftz else b.op(Op.FLT, x, 0)
    return b.op(Op.SELECT, is_negative, math.nan, b.op(Op.SELECT, is_zero, -math.inf, result))


def _half_turns(b: Builder, x: Value) -> tuple[Value, Value]:
    """Take whole half turns from an angle. Give the rest, and a sign bit that is set for an odd number."""
    in_low_bits = b.op(Op.FMA, x, 1 / math.pi, _TO_LOW_BITS)
    half_turns = b.op(Op.FSUB, in_low_bits, _TO_LOW_BITS)
    for part in _PI_PARTS:
        x = b.op(Op.FMA, half_turns, -part, x)
    # Huge angles are reduced badly, but their sines should still lie between -1 and 1.
    return _clamp(b, x, -_QUARTER_TURN, _QUARTER_TURN), b.op(Op.SHL, bits_of(b, in_low_bits), 31)


def _flip(b: Builder, x: Value, sign_bit: Value) -> Value:
    return b.bitcast(b.op(Op.XOR, bits_of(b, x), sign_bit), Type.F32)


def _sin(b: Builder, x: Value, ftz: bool) -> Value:
    rest, sign_bit = _half_turns(b, flushed(b, x) if ftz else x)
    sine = b.op(Op.FMUL, rest, _polynomial(b, b.op(Op.FMUL, rest, rest), _SIN))
    return _flip(b, sine, sign_bit)


def _cos(b: Builder, x: Value, ftz: bool) -> Value:
    rest, sign_bit = _half_turns(b, x)
    return _flip(b, _polynomial(b, b.op(Op.FMUL, rest, rest), _COS), sign_bit)


def _tanh(b: Builder, x: Value, ftz: bool) -> Value:
    x = _clamp(b, x, -6.0, 6.0)
    square = b.op(Op.FMUL, x, x)
    numerator = b.op(Op.FMUL, x, _polynomial(b, square, _TANH_NUMERATOR))
    return _clamp(b, b.op(Op.FDIV, numerator, _polynomial(b, square, _TANH_DENOMINATOR)), -1.0, 1.0)


def _rsqrt(b: Builder, x: Value, ftz: bool) -> Value:
    return b.op(Op.FDIV, 1.0, b.op(Op.SQRT, flushed(b, x) if ftz else x))


_EXPANSIONS: dict[Op, Callable[[Builder, Value, bool], Value]] = {
    Op.EXP2: _exp2,
    Op.LOG2: _log2,
    Op.SIN: _sin,
    Op.COS: _cos,
    Op.TANH: _tanh,
    Op.RSQRT: _rsqrt,
}
