"""IEEE formats in exact rational arithmetic: an oracle that shares nothing with the IR's semantics."""

import math
from dataclasses import dataclass
from fractions import Fraction

TO_WHOLE = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


@dataclass(frozen=True)
class Format:
    bits: int
    fraction_bits: int

    @property
    def sign(self):
        return 1 << (self.bits - 1)

    @property
    def infinity(self):
        return self.sign - (1 << self.fraction_bits)

    @property
    def bias(self):
        return self.infinity >> (self.fraction_bits + 1)

    def value(self, bits):
        """As a Python float, which holds each of these formats exactly."""
        magnitude = bits & (self.sign - 1)
        exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
        if magnitude >= self.infinity:
            number = math.nan if fraction else math.inf
        else:
            significand = fraction + (bool(exponent) << self.fraction_bits)
            number = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return -number if bits & self.sign else number

    def encode(self, number, rounding="rn"):
        if number != number:
            return self.sign - 1
        negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
        if number in (0, math.inf, -math.inf):
            return negative * self.sign + (self.infinity if number else 0)
        exact = Fraction(number)
        exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
        exponent = max(exponent - (abs(exact) < Fraction(2) ** exponent), 1 - self.bias)
        significand = abs(TO_WHOLE[rounding](exact / Fraction(2) ** (exponent - self.fraction_bits)))
        magnitude = ((exponent + self.bias - 1) << self.fraction_bits) + significand
        may_overflow = rounding in ("rn", "rm" if negative else "rp")
        return negative * self.sign + min(magnitude, self.infinity - (not may_overflow))

    def flush(self, bits):
        return bits if bits & self.infinity else bits & self.sign

    def canonical(self, bits):
        """All NaNs count as one."""
        return self.sign - 1 if bits & (self.sign - 1) > self.infinity else bits

    def finite_edges(self):
        one = self.encode(1)
        smallest_normal = 1 << self.fraction_bits
        magnitudes = [1, smallest_normal - 1, smallest_normal, one, one + 1, self.infinity - 1]
        magnitudes += [self.encode(number) for number in (0.3, 2.5, 1000.7)]
        return magnitudes + [magnitude | self.sign for magnitude in magnitudes]

    def edges(self):
        return [*self.finite_edges(), 0, self.sign, self.infinity, self.infinity | self.sign, self.sign - 1]


FORMATS = {"f16": Format(16, 10), "bf16": Format(16, 7), "f32": Format(32, 23), "f64": Format(64, 52)}
