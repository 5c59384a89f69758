"""The fields of the float types."""

import struct
from dataclasses import dataclass

from pobi.ir.nodes import Const
from pobi.ir.types import Type

# The types on which the `ftz` attribute acts.
FLUSHED_BY_FTZ = (Type.F16, Type.F32)


@dataclass(frozen=True)
class FloatFormat:
    """A normal number is 1.fraction * 2 ** exponent. Bit patterns are unsigned."""

    bits: int
    fraction_bits: int

    @property
    def max_exponent(self) -> int:
        """This is also the bias."""
        return (1 << (self.bits - self.fraction_bits - 2)) - 1

    @property
    def min_exponent(self) -> int:
        return 1 - self.max_exponent

    @property
    def sign_bit(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def exponent_mask(self) -> int:
        """This is also the pattern of infinity."""
        return self.sign_bit - (1 << self.fraction_bits)

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction_bits) * 2.0**self.max_exponent


FORMATS = {
    Type.F16: FloatFormat(16, 10),
    Type.BF16: FloatFormat(16, 7),
    Type.F32: FloatFormat(32, 23),
    Type.F64: FloatFormat(64, 52),
}


def number_of(constant: Const) -> float:
    """The numeric value of a float constant."""
    if constant.type is Type.BF16:
        return number_of(Const(Type.F32, constant.bits << 16))
    layout = {Type.F16: "<e", Type.F32: "<f", Type.F64: "<d"}[constant.type]
    return float(struct.unpack(layout, constant.bits.to_bytes(constant.type.size, "little"))[0])
