"""Exact rounding to a binary format, in CUDA's four modes."""

import math
from dataclasses import dataclass
from fractions import Fraction

TO_WHOLE = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}


@dataclass(frozen=True)
class Format:
    digits: int
    lowest_exponent: int  # of a normal number
    largest: float

    def rounded(self, value, mode="rn"):
        """`value` is a float, an int or a Fraction."""
        if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
            return float(value)
        value = Fraction(value)
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent -= abs(value) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, self.lowest_exponent) + 1 - self.digits)
        size = abs(TO_WHOLE[mode](value / unit) * unit)
        if size > self.largest:
            size = math.inf if mode in ("rn", "ru" if value > 0 else "rd") else self.largest
        return float(size) if value > 0 else -float(size)


DOUBLE = Format(53, -1022, 1.7976931348623157e308)
FLOAT = Format(24, -126, (2 - 2**-23) * 2.0**127)
HALF = Format(11, -14, 65504)
BFLOAT16 = Format(8, -126, (2 - 2**-7) * 2.0**127)
E4M3 = Format(4, -6, 448)
E5M2 = Format(3, -14, 57344)


def to_integer(value, mode, bits, signed):
    """Saturating. `value` must not be a NaN."""
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return TO_WHOLE[mode](min(max(value, low), high))
