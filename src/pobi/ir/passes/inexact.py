"""Emits a float operation rounded to nearest, with tests for the side on which the exact result lies.

That is enough to round in any other way, since the answer is the nearest number or its neighbour.
Both tests are always emitted, and `simplify` drops an unused one.

Several tests read the sign bit of a residual computed by one `fma`. It is right even if the residual
underflows, because a number that rounds to zero keeps its sign, while an exact zero is positive.
"""

import math
from dataclasses import dataclass

from pobi.ir.bounds import bounds_of
from pobi.ir.builder import Builder, constant
from pobi.ir.formats import FORMATS, number_of
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Rounding, Type

_F64 = FORMATS[Type.F64]


@dataclass
class Inexact:
    """Neither `below` nor `above` holds if `nearest` is exact or NaN."""

    builder: Builder
    nearest: Value
    below: Value
    above: Value
    same_sign: Value | None = None  # a constant with the sign of `nearest`, if that is known

    def rounded(self, rounding: Rounding) -> Value:
        b = self.builder
        if rounding is Rounding.NEAREST:
            return self.nearest
        if rounding is Rounding.ZERO:
            return b.bitcast(self._truncated_bits(), self.nearest.type)
        bits = bits_of(b, self.nearest)
        # Patterns are ordered by magnitude, so a step up takes one from a negative number's.
        up = b.op(Op.SELECT, self._is_negative(), -1, 1, to=bits.type)
        if rounding is Rounding.UP:
            bits = b.op(Op.ADD, bits, b.op(Op.SELECT, self.above, up, 0))
        else:
            bits = b.op(Op.SUB, bits, b.op(Op.SELECT, self.below, up, 0))
        return b.bitcast(bits, self.nearest.type)

    def rounded_to_odd(self) -> Value:
        """Rounding this again, to a type at least two bits shorter, is as good as rounding once."""
        b = self.builder
        bits = self._truncated_bits()
        sticky = b.op(Op.SELECT, b.op(Op.OR, self.below, self.above), 1, 0, to=bits.type)
        return b.bitcast(b.op(Op.OR, bits, sticky), self.nearest.type)

    def _is_negative(self) -> Value:
        return self.builder.op(Op.SLT, bits_of(self.builder, self.same_sign or self.nearest), 0)

    def _truncated_bits(self) -> Value:
        b = self.builder
        bits = bits_of(b, self.nearest)
        too_large = b.op(Op.SELECT, self._is_negative(), self.above, self.below)
        return b.op(Op.SUB, bits, b.op(Op.SELECT, too_large, 1, 0, to=bits.type))


def bits_of(b: Builder, value: Value) -> Value:
    return b.bitcast(value, INT_OF_WIDTH[value.type.bits])


def add(b: Builder, x: Value, y: Value, rounding: Rounding = Rounding.NEAREST) -> Inexact:
    """`rounding` only settles the sign of an exact zero, here and in `fma`."""
    total = _sum(b, Op.FADD, [x, y], rounding)
    return Inexact(b, total, *_compare_sum(b, x, y, total))


def multiply(b: Builder, x: Value, y: Value) -> Inexact:
    product = b.op(Op.FMUL, x, y)
    return Inexact(b, product, *_compare_product(b, x, y, product))


def divide(b: Builder, x: Value, y: Value) -> Inexact:
    quotient = b.op(Op.FDIV, x, y)
    # With the divisor's sign moved to the dividend, multiplying by the divisor keeps the order.
    dividend = b.op(Op.SELECT, b.op(Op.FLT, y, 0), b.op(Op.FNEG, x), x)
    divisor = b.op(Op.SELECT, b.op(Op.FLT, y, 0), b.op(Op.FNEG, y), y)
    above, below = _compare_product(b, quotient, divisor, dividend)
    return Inexact(b, quotient, below, above)


def sqrt(b: Builder, x: Value) -> Inexact:
    root = b.op(Op.SQRT, x)
    above, below = _compare_product(b, root, root, b.op(Op.FABS, x))
    return Inexact(b, root, below, above)


def narrow(b: Builder, x: Value, nearest: Value, widened: Value) -> Inexact:
    """`nearest` is x in a narrower type, and `widened` is that in the type of x again."""
    return Inexact(b, nearest, b.op(Op.FLT, x, widened), b.op(Op.FLT, widened, x))


def to_single(b: Builder, x: Value) -> Inexact:
    nearest = b.op(Op.FCONVERT, x, to=Type.F32)
    return narrow(b, x, nearest, b.op(Op.FCONVERT, nearest, to=x.type))


def from_integer(b: Builder, op: Op, x: Value, to: Type) -> Inexact:
    signed = op is Op.SINT_TO_FLOAT
    nearest = b.op(op, x, to=to)
    back = b.op(Op.FLOAT_TO_SINT if signed else Op.FLOAT_TO_UINT, nearest, to=x.type)
    less = Op.SLT if signed else Op.ULT
    saturated = b.op(Op.FEQ, nearest, 2 ** (x.type.bits - signed))
    return Inexact(b, nearest, b.op(Op.OR, b.op(less, x, back), saturated), b.op(less, back, x))


def fma(b: Builder, x: Value, y: Value, z: Value, rounding: Rounding = Rounding.NEAREST) -> Inexact:
    if _addend_dominates(x, y, z):
        # The result is within a factor of two of z, so their difference is exact.
        total = b.op(Op.FMA, x, y, z)
        below = _is_negative(b, b.op(Op.FMA, x, y, b.op(Op.FSUB, z, total)))
        above = _is_negative(b, b.op(Op.FMA, b.op(Op.FNEG, x), y, b.op(Op.FSUB, total, z)))
        return Inexact(b, total, below, above, same_sign=z)
    total = _sum(b, Op.FMA, [x, y, z], rounding)
    if x.type is Type.F64:
        error = _double_fma_error(b, x, y, z, total)
        return Inexact(b, total, b.op(Op.FLT, error, 0), b.op(Op.FLT, 0, error))
    x, y, z, wide_total = (b.op(Op.FCONVERT, value, to=Type.F64) for value in (x, y, z, total))
    return Inexact(b, total, *_compare_sum(b, b.op(Op.FMUL, x, y), z, wide_total))


def fma_of_halves(b: Builder, x: Value, y: Value, z: Value) -> Inexact:
    """For f32s whose product has no more digits than an f32, though it may be out of range.

    This is `_compare_sum` with the product left inside an `fma`, so it needs no doubles.
    """
    total = b.op(Op.FMA, x, y, z)
    as_product, as_z = b.op(Op.FSUB, total, z), b.op(Op.FMA, b.op(Op.FNEG, x), y, total)
    is_zero = b.op(Op.OR, b.op(Op.FEQ, x, 0), b.op(Op.FEQ, y, 0))
    is_comparable = b.op(Op.AND, _is_finite(b, as_product), b.invert(is_zero))
    smaller, larger = (b.op(Op.AND, is_comparable, side) for side in _compare_product(b, x, y, as_product))
    below, above = b.op(Op.OR, smaller, b.op(Op.FLT, z, as_z)), b.op(Op.OR, larger, b.op(Op.FLT, as_z, z))
    return Inexact(b, total, below, above)


def _sum(b: Builder, op: Op, args: list[Value], rounding: Rounding) -> Value:
    """The nearest sum, except that rounding down makes x - x a negative zero."""
    if rounding is not Rounding.DOWN:
        return b.op(op, *args)
    first, *middle, last = args
    return b.op(Op.FNEG, b.op(op, b.op(Op.FNEG, first), *middle, b.op(Op.FNEG, last)))


def _compare_sum(b: Builder, x: Value, y: Value, total: Value) -> tuple[Value, Value]:
    """Whether x + y is below and above `total`, its rounding to this type or a narrower one.

    An error is at least the smaller of the terms' last places, so it shows in that term.
    """
    as_x, as_y = b.op(Op.FSUB, total, y), b.op(Op.FSUB, total, x)
    below = b.op(Op.OR, b.op(Op.FLT, x, as_x), b.op(Op.FLT, y, as_y))
    above = b.op(Op.OR, b.op(Op.FLT, as_x, x), b.op(Op.FLT, as_y, y))
    return below, above


def _compare_product(b: Builder, x: Value, y: Value, z: Value) -> tuple[Value, Value]:
    """Whether x * y is below and above z. If both are zero they must have the same sign."""
    below = _is_negative(b, b.op(Op.FMA, x, y, b.op(Op.FNEG, z)))
    above = _is_negative(b, b.op(Op.FMA, b.op(Op.FNEG, x), y, z))
    return below, above


def _is_negative(b: Builder, x: Value) -> Value:
    """True from -0 to -infinity, whose patterns are the lowest signed integers, and false for NaN."""
    return b.op(Op.SLE, bits_of(b, x), constant(x.type, -math.inf).bits)


def _addend_dominates(x: Value, y: Value, z: Value) -> bool:
    """Whether x * y + z adds something small to a constant, the usual way to round to a whole number."""
    if not isinstance(z, Const):
        return False
    largest_product = bounds_of(x).magnitude * bounds_of(y).magnitude
    return 4 * largest_product < abs(number_of(z)) < FORMATS[z.type].largest / 2


def _double_fma_error(b: Builder, x: Value, y: Value, z: Value, total: Value) -> Value:
    """A number with the sign of x * y + z - total, or else zero.

    Everything is first scaled so that the product is near 1, where no step overflows or underflows.
    """
    x_parts, y_parts = _split(b, x), _split(b, y)
    scale = b.op(Op.ADD, x_parts.exponent, y_parts.exponent)
    scaled_x, scaled_y = x_parts.scaled_down(x_parts.exponent), y_parts.scaled_down(y_parts.exponent)
    scaled_z, scaled_total = _split(b, z).scaled_down(scale), _split(b, total).scaled_down(scale)
    error = _fma_error(b, scaled_x, scaled_y, scaled_z, scaled_total)
    error = b.op(Op.SELECT, _is_finite(b, total), error, b.op(Op.FNEG, total))
    for operand in (x, y, z):
        error = b.op(Op.SELECT, _is_finite(b, operand), error, 0)
    return b.op(Op.SELECT, b.op(Op.OR, x_parts.is_zero, y_parts.is_zero), 0, error)


def _is_finite(b: Builder, x: Value) -> Value:
    return b.op(Op.FLT, b.op(Op.FABS, x), math.inf)


@dataclass
class _Parts:
    """An f64 as if it were normal, whatever its exponent."""

    builder: Builder
    sign_and_fraction: Value
    exponent: Value
    is_zero: Value

    def scaled_down(self, scale: Value) -> Value:
        """Divide by 2 ** scale. Beside a product near 1, all numbers past 2 ** ±200 act alike."""
        b = self.builder
        exponent = b.op(Op.SMAX, b.op(Op.SMIN, b.op(Op.SUB, self.exponent, scale), 200), -200)
        field = b.op(Op.SHL, b.op(Op.ADD, exponent, _F64.max_exponent), _F64.fraction_bits)
        return b.op(
            Op.SELECT, self.is_zero, 0, b.bitcast(b.op(Op.OR, self.sign_and_fraction, field), Type.F64)
        )


def _split(b: Builder, x: Value) -> _Parts:
    is_small = b.op(Op.FLT, b.op(Op.FABS, x), 2.0**_F64.min_exponent)
    bits = bits_of(b, b.op(Op.SELECT, is_small, b.op(Op.FMUL, x, 2.0**64), x))
    field = b.op(Op.LSHR, b.op(Op.AND, bits, _F64.exponent_mask), _F64.fraction_bits)
    bias = b.op(Op.SELECT, is_small, _F64.max_exponent + 64, _F64.max_exponent, to=Type.I64)
    return _Parts(b, b.op(Op.AND, bits, ~_F64.exponent_mask), b.op(Op.SUB, field, bias), b.op(Op.FEQ, x, 0))


def _fma_error(b: Builder, x: Value, y: Value, z: Value, total: Value) -> Value:
    """x * y + z - total with the right sign, by Boldo and Muller's exact error of an fma.

    `total` differs from the nearest result here only where it was subnormal before scaling.
    """
    nearest = b.op(Op.FMA, x, y, z)
    product = b.op(Op.FMUL, x, y)
    low, lowest = _two_sum(b, z, b.op(Op.FMA, x, y, b.op(Op.FNEG, product)))
    high, middle = _two_sum(b, product, low)
    error = b.op(Op.FADD, b.op(Op.FADD, b.op(Op.FSUB, high, nearest), middle), lowest)
    return b.op(Op.FADD, b.op(Op.FSUB, nearest, total), error)


def _two_sum(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """The nearest sum and its exact error."""
    total = b.op(Op.FADD, x, y)
    as_y = b.op(Op.FSUB, total, x)
    as_x = b.op(Op.FSUB, total, as_y)
    return total, b.op(Op.FADD, b.op(Op.FSUB, x, as_x), b.op(Op.FSUB, y, as_y))
