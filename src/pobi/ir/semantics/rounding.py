"""Between bit patterns and numbers. Every float type fits in float64, so numbers are held in that."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pobi.ir.formats import FORMATS
from pobi.ir.semantics.integers import UNSIGNED, Array
from pobi.ir.types import Rounding, Type

TO_WHOLE: dict[Rounding, Callable[[Array], Array]] = {
    Rounding.NEAREST: np.rint,
    Rounding.ZERO: np.trunc,
    Rounding.DOWN: np.floor,
    Rounding.UP: np.ceil,
}
_FRACTION_TO_WHOLE: dict[Rounding, Callable[[Fraction], int]] = {
    Rounding.NEAREST: round,
    Rounding.ZERO: math.trunc,
    Rounding.DOWN: math.floor,
    Rounding.UP: math.ceil,
}


def decode(bits: Array, type: Type) -> Array:
    if type is Type.BF16:
        return decode(bits.astype(np.uint32) << 16, Type.F32)
    return bits.view(f"f{type.size}").astype(np.float64)


def encode(numbers: Array, type: Type, rounding: Rounding = Rounding.NEAREST) -> Array:
    """Round numbers to the type. Every NaN becomes the positive one with all fraction bits set."""
    if type is Type.BF16:
        bits = _narrow(numbers, type, rounding).astype(np.float32).view(np.uint32) >> 16
    elif type is Type.F64 or rounding is Rounding.NEAREST:
        bits = numbers.astype(f"f{type.size}").view(UNSIGNED[type])
    else:
        bits = _narrow(numbers, type, rounding).astype(f"f{type.size}").view(UNSIGNED[type])
    return np.where(np.isnan(numbers), type.all_ones >> 1, bits).astype(UNSIGNED[type], copy=False)


def _narrow(numbers: Array, type: Type, rounding: Rounding) -> Array:
    """Round to a whole number of the type's last places."""
    format = FORMATS[type]
    last_place = np.maximum(np.frexp(numbers)[1] - 1, format.min_exponent) - format.fraction_bits
    rounded = np.ldexp(TO_WHOLE[rounding](np.ldexp(numbers, -last_place)), last_place)
    overflows = np.isfinite(numbers) & (np.abs(rounded) > format.largest)
    limits = np.where(numbers < 0, _overflow(type, rounding, True), _overflow(type, rounding, False))
    return np.where(overflows, limits, rounded)


def round_fraction(exact: Fraction, type: Type, rounding: Rounding) -> float:
    """The number of the type that an exact value rounds to."""
    format = FORMATS[type]
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    if abs(exact) < Fraction(2) ** exponent:
        exponent -= 1
    last_place = max(exponent, format.min_exponent) - format.fraction_bits
    places = abs(_FRACTION_TO_WHOLE[rounding](exact / Fraction(2) ** last_place))
    if places.bit_length() - 1 + last_place > format.max_exponent:
        return _overflow(type, rounding, exact < 0)
    magnitude = math.ldexp(places, last_place)
    return -magnitude if exact < 0 else magnitude


def _overflow(type: Type, rounding: Rounding, negative: bool) -> float:
    outward = rounding in (Rounding.NEAREST, Rounding.DOWN if negative else Rounding.UP)
    magnitude = math.inf if outward else FORMATS[type].largest
    return -magnitude if negative else magnitude
