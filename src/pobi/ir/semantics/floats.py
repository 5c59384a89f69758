"""Operations on floats, each rounded exactly once.

Results are worked out in float64, which is enough for the narrower types: their products are exact in
it, their sums are rounded to odd, and a quotient or root that is not exact is too far from any narrow
number or midpoint to land on one. Where float64 is not enough, each element is computed as a fraction.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pobi.ir.formats import FLUSHED_BY_FTZ, FORMATS
from pobi.ir.nodes import Attrs
from pobi.ir.ops import Op
from pobi.ir.semantics.integers import Array, signed
from pobi.ir.semantics.rounding import TO_WHOLE, decode, encode, round_fraction
from pobi.ir.types import Rounding, Type


class Form(NamedTuple):
    """What a rule needs besides its operands' bits."""

    source: Type
    result: Type
    rounding: Rounding


Rule = Callable[..., Array]


def evaluate(op: Op, attrs: Attrs, args: Sequence[Array], source: Type, result: Type) -> Array:
    if attrs.ftz and source in FLUSHED_BY_FTZ:
        args = [_flush(arg, source) for arg in args]
    with np.errstate(all="ignore"):
        bits = RULES[op](Form(source, result, attrs.rounding), *args)
    return _flush(bits, result) if attrs.ftz and result in FLUSHED_BY_FTZ else bits


def _flush(bits: Array, type: Type) -> Array:
    format = FORMATS[type]
    return np.where(bits & format.exponent_mask, bits, bits & format.sign_bit)


def _on_numbers(function: Rule) -> Rule:
    """A rule from a function of the form and float64 numbers, whose result needs one more rounding."""

    def rule(form: Form, *args: Array) -> Array:
        numbers = function(form, *(decode(arg, form.source) for arg in args))
        return encode(numbers, form.result, form.rounding) if form.result.is_float else numbers

    return rule


def _plain(function: Rule) -> Rule:
    return _on_numbers(lambda form, *numbers: function(*numbers))


def _exactly(form: Form, function: Callable[..., Fraction], args: Sequence[Array], rest: Array) -> Array:
    """Round the exact result wherever operands are finite and it is not zero. Elsewhere take `rest`."""
    result = rest.copy()
    for element, numbers in enumerate(zip(*(arg.tolist() for arg in args), strict=True)):
        exact = all(map(math.isfinite, numbers)) and function(*map(Fraction, numbers))
        if exact:
            result[element] = round_fraction(exact, form.result, form.rounding)
    return result


def _basic(in_float64: Rule, exact: Callable[..., Fraction]) -> Rule:
    """A product, quotient or root."""

    def function(form: Form, *numbers: Array) -> Array:
        nearest = in_float64(*numbers)
        if form.result is Type.F64 and form.rounding is not Rounding.NEAREST:
            return _exactly(form, exact, numbers, nearest)
        return nearest

    return _on_numbers(function)


def _root(square: Fraction) -> Fraction:
    """The root of a float64 if it is exact, or else a fraction that rounds as the root would."""
    if square <= 0:
        return Fraction(0)
    places = 600  # the smallest root, 2 ** -537, still gets more than 54 bits
    scaled = int(square * 4**places)
    floor = math.isqrt(scaled)
    return Fraction(2 * floor + (floor * floor != scaled), 2 ** (places + 1))


def _signed_sum(form: Form, a: Array, b: Array) -> Array:
    """The nearest sum, except that rounding down makes x - x a negative zero."""
    total: Array = -(-a - b) if form.rounding is Rounding.DOWN else a + b
    return total


def _add(form: Form, a: Array, b: Array) -> Array:
    total = _signed_sum(form, a, b)
    if form.result is Type.F64:
        return total if form.rounding is Rounding.NEAREST else _exactly(form, operator.add, (a, b), total)
    b_kept = total - a
    lost = (a - (total - b_kept)) + (b - b_kept)
    must_move = np.isfinite(total) & (lost != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(must_move, np.nextafter(total, lost * np.inf), total)


def _fma(form: Form, a: Array, b: Array, c: Array) -> Array:
    if form.result is not Type.F64:
        return _add(form, a * b, c)
    # A product of finite numbers is finite, even where float64 cannot hold it.
    product = np.where(np.isfinite(a) & np.isfinite(b) & np.isinf(c), 0, a * b)
    return _exactly(form, lambda x, y, z: x * y + z, (a, b, c), _signed_sum(form, product, c))


def _fmin(a: Array, b: Array) -> Array:
    return np.where(np.isnan(b) | (a < b) | ((a == b) & np.signbit(a)), a, b)


def _from_integers(form: Form, integers: Array) -> Array:
    numbers = integers.astype(np.float64)
    for element in np.flatnonzero(np.abs(numbers) >= 2.0**53):
        numbers[element] = round_fraction(Fraction(int(integers[element])), form.result, form.rounding)
    return encode(numbers, form.result, form.rounding)


def _to_integers(numbers: Array, dtype: str) -> Array:
    limits = np.iinfo(dtype)
    too_large = numbers >= float(limits.max + 1)
    in_range = np.where(too_large | np.isnan(numbers), 0, np.maximum(numbers, limits.min))
    return np.where(too_large, limits.max, in_range.astype(dtype))


RULES: dict[Op, Rule] = {
    Op.FADD: _on_numbers(_add),
    Op.FSUB: _on_numbers(lambda form, a, b: _add(form, a, -b)),
    Op.FMUL: _basic(np.multiply, operator.mul),
    Op.FDIV: _basic(np.divide, lambda a, b: b and a / b),
    Op.FMA: _on_numbers(_fma),
    Op.SQRT: _basic(np.sqrt, _root),
    Op.FNEG: lambda form, a: a ^ FORMATS[form.source].sign_bit,
    Op.FABS: lambda form, a: a & (FORMATS[form.source].sign_bit - 1),
    Op.FLUSH: lambda form, a: _flush(a, form.source),
    Op.FMIN: _plain(_fmin),
    Op.FMAX: _plain(lambda a, b: -_fmin(-a, -b)),
    Op.FROUND: _on_numbers(lambda form, a: TO_WHOLE[form.rounding](a)),
    Op.FEQ: _plain(np.equal),
    Op.FLT: _plain(np.less),
    Op.FLE: _plain(np.less_equal),
    Op.UNORDERED: _plain(lambda a, b: np.isnan(a) | np.isnan(b)),
    Op.EXP2: _plain(np.exp2),
    Op.LOG2: _plain(np.log2),
    Op.SIN: _plain(np.sin),
    Op.COS: _plain(np.cos),
    Op.TANH: _plain(np.tanh),
    Op.RSQRT: _plain(lambda a: 1 / np.sqrt(a)),
    Op.FCONVERT: _plain(lambda a: a),
    Op.SINT_TO_FLOAT: lambda form, a: _from_integers(form, signed(a)),
    Op.UINT_TO_FLOAT: _from_integers,
    Op.FLOAT_TO_SINT: _on_numbers(lambda form, a: _to_integers(a, f"i{form.result.size}")),
    Op.FLOAT_TO_UINT: _on_numbers(lambda form, a: _to_integers(a, f"u{form.result.size}")),
}
