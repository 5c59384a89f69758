"""Converts between f32 and the 16-bit floats, with or without the processor's help."""

from pobi.ir.types import Type
from pobi.targets.cpu import x86
from pobi.targets.llvm.writer import Val, Writer, const

_F32_INFINITY = 0x7F800000
_F16_INFINITY = 0x7C00
_QUIET_NAN = 0x7FFF
_DROPPED_BITS = 13  # f32 has this many more fraction bits than f16
_BIAS_DIFFERENCE = 127 - 15


def _power_of_two(exponent: int) -> int:
    return (exponent + 127) << 23


def widen(writer: Writer, bits: Val, type: Type, has_f16c: bool) -> Val:
    if type is Type.F16 and has_f16c:
        return writer.cast("fpext", writer.cast("bitcast", bits, "half"), "float")
    high = writer.op("shl", writer.resize(bits, "i32"), 16)
    if type is Type.BF16:
        return writer.cast("bitcast", high, "float")
    # Read with f32's bias, the fields give a value that is too small by a power of two, subnormals too.
    magnitude = writer.op("and", writer.resize(bits, "i32"), 0x7FFF)
    fields = writer.op("shl", magnitude, _DROPPED_BITS)
    scaled = writer.op("fmul", writer.cast("bitcast", fields, "float"), _power_of_two(_BIAS_DIFFERENCE))
    is_finite = writer.compare("ult", magnitude, _F16_INFINITY)
    unsigned = writer.select(
        is_finite, writer.cast("bitcast", scaled, "i32"), writer.op("or", fields, _F32_INFINITY)
    )
    return writer.cast("bitcast", writer.op("or", unsigned, writer.op("and", high, 1 << 31)), "float")


def narrow(writer: Writer, value: Val, type: Type, has_f16c: bool) -> Val:
    """Rounds to nearest."""
    if type is Type.F16 and has_f16c:
        return x86.to_f16(writer, value)
    bits = writer.cast("bitcast", value, "i32")
    if type is Type.BF16:
        rounded = _round_off(writer, bits, 16)
    else:
        sign = writer.op("lshr", writer.op("and", bits, 1 << 31), 16)
        rounded = writer.op("or", sign, _f16_magnitude(writer, writer.intrinsic("fabs", value)))
    return writer.resize(writer.select(writer.compare("ord", value, value), rounded, _QUIET_NAN), "i16")


def _f16_magnitude(writer: Writer, magnitude: Val) -> Val:
    bits = writer.cast("bitcast", magnitude, "i32")
    normal = _round_off(writer, writer.op("sub", bits, _BIAS_DIFFERENCE << 23), _DROPPED_BITS)
    normal = writer.intrinsic("umin", normal, const(normal.kind, _F16_INFINITY))
    # The last place of 0.5 in f32 is worth as much as f16's smallest subnormal, so the sum does the rounding.
    half = _power_of_two(-1)
    subnormal = writer.op("sub", writer.cast("bitcast", writer.op("fadd", magnitude, half), "i32"), half)
    return writer.select(writer.compare("ult", bits, _power_of_two(-14)), subnormal, normal)


def _round_off(writer: Writer, bits: Val, count: int) -> Val:
    """Drop low bits, rounding ties to even."""
    is_odd = writer.op("and", writer.op("lshr", bits, count), 1)
    return writer.op("lshr", writer.op("add", writer.op("add", bits, (1 << (count - 1)) - 1), is_odd), count)
