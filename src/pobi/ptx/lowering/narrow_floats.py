"""`cvt` to and from pairs of 8-, 6- and 4-bit floats (PTX ISA 9.7.9.21)."""

import math
from dataclasses import dataclass

from pobi.ir.builder import constant
from pobi.ir.nodes import Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.floats import rectify
from pobi.ptx.lowering.forms import Form
from pobi.ptx.lowering.packing import as_integer, extract

_SINGLE_FRACTION_BITS = 23
_SINGLE_BIAS = 127
_HALF_FRACTION_BITS = 10
_HALF_BIAS = 15


@dataclass(frozen=True)
class Narrow:
    exponent_bits: int
    fraction_bits: int
    largest: int  # the encoding of the largest finite number
    field_bits: int = 8  # what each of a pair takes in its register

    @property
    def sign_position(self) -> int:
        return self.exponent_bits + self.fraction_bits

    @property
    def all_ones(self) -> int:
        """As a magnitude: NaN where the format has one, and otherwise the largest number."""
        return (1 << self.sign_position) - 1

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def pair_type(self) -> Type:
        return INT_OF_WIDTH[2 * self.field_bits]


NARROW_PAIRS = {
    "e4m3x2": Narrow(4, 3, largest=0x7E),
    "e5m2x2": Narrow(5, 2, largest=0x7B),
    "e2m3x2": Narrow(2, 3, largest=0x1F),
    "e3m2x2": Narrow(3, 2, largest=0x1F),
    "e2m1x2": Narrow(2, 1, largest=0x7, field_bits=4),
}


def convert_narrow(code: Emitter, form: Form) -> None:
    narrow = form.require(NARROW_PAIRS)
    form.require_one("rn")
    # Narrowing must saturate, and widening cannot.
    if form.type.name == "f16x2" and not form.has_any(["satfinite"]):
        _widen_pair(code, form, narrow)
    else:
        _narrow_pair(code, form, narrow)


def _narrow_pair(code: Emitter, form: Form, narrow: Narrow) -> None:
    form.require_one("satfinite")
    if form.type.name == "f32":
        d, upper, lower = form.operands(3)
        singles = code.read_all([lower, upper], Type.F32)
    else:
        d, a = form.operands(2)
        singles = [code.op(Op.FCONVERT, half, to=Type.F32) for half in code.read_lanes(a, form.type)]
    if form.take("relu"):
        singles = [rectify(code, single) for single in singles]
    low, high = (_encode(code, single, narrow) for single in singles)
    pair = code.op(Op.OR, low, code.op(Op.SHL, high, narrow.field_bits))
    code.write_extended(d, code.resize(pair, narrow.pair_type), signed=False)


def _encode(code: Emitter, single: Value, narrow: Narrow) -> Value:
    """Round to nearest, ties to even, and saturate."""
    bits = as_integer(code, single)
    magnitude = code.op(Op.AND, bits, 0x7FFFFFFF)
    dropped = _SINGLE_FRACTION_BITS - narrow.fraction_bits
    is_odd = code.op(Op.AND, code.op(Op.LSHR, magnitude, dropped), 1)
    rounded = code.op(Op.ADD, code.op(Op.ADD, magnitude, (1 << (dropped - 1)) - 1), is_odd)
    rebias = (_SINGLE_BIAS - narrow.bias) << narrow.fraction_bits
    normal = code.op(Op.UMIN, code.op(Op.SUB, code.op(Op.LSHR, rounded, dropped), rebias), narrow.largest)
    # Adding a number whose last place is the subnormals' step rounds to that step.
    anchor = constant(Type.F32, 2.0 ** (1 - narrow.bias + dropped))
    anchored = code.op(Op.FADD, code.bitcast(magnitude, Type.F32), anchor)
    subnormal = code.op(Op.SUB, as_integer(code, anchored), anchor.bits)
    is_subnormal = code.op(Op.ULT, magnitude, constant(Type.F32, 2.0 ** (1 - narrow.bias)).bits)
    sign = code.op(Op.SHL, code.op(Op.LSHR, bits, 31), narrow.sign_position)
    encoded = code.op(Op.OR, sign, code.op(Op.SELECT, is_subnormal, subnormal, normal))
    is_nan = code.op(Op.ULT, constant(Type.F32, math.inf).bits, magnitude)
    return code.op(Op.SELECT, is_nan, narrow.all_ones, encoded)


def _widen_pair(code: Emitter, form: Form, narrow: Narrow) -> None:
    d, a = form.operands(2)
    pair = code.resize(code.read_low(a, narrow.pair_type), Type.I16)
    fields = [pair, extract(code, pair, narrow.field_bits, Type.I16)]
    halves = [_decode(code, field, narrow) for field in fields]
    if form.take("relu"):
        halves = [rectify(code, half) for half in halves]
    code.write_lanes(d, halves)


def _decode(code: Emitter, field: Value, narrow: Narrow) -> Value:
    """With its fields where a half has them, the number is only scaled, by the difference in bias."""
    magnitude = code.op(Op.AND, field, narrow.all_ones)
    sign = code.op(Op.SHL, code.op(Op.LSHR, field, narrow.sign_position), 15)
    bits = code.op(Op.OR, sign, code.op(Op.SHL, magnitude, _HALF_FRACTION_BITS - narrow.fraction_bits))
    half = code.bitcast(bits, Type.F16)
    if narrow.bias == _HALF_BIAS:
        return half
    half = code.op(Op.FMUL, half, 2.0 ** (_HALF_BIAS - narrow.bias))
    return code.op(Op.SELECT, code.op(Op.ULT, narrow.largest, magnitude), math.nan, half)
