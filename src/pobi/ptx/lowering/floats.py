"""Float arithmetic in every precision, packed and mixed forms included (PTX ISA 9.7.3 to 9.7.5)."""

import math
from collections.abc import Callable, Sequence

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.ptx.datatypes import DATA_TYPES
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import FLOATS, HALVES, Form, lowers
from pobi.ptx.lowering.packing import as_integer
from pobi.ptx.syntax import Operand

ROUNDINGS = {"rn": Rounding.NEAREST, "rz": Rounding.ZERO, "rm": Rounding.DOWN, "rp": Rounding.UP}

_ARITHMETIC = {"add": Op.FADD, "sub": Op.FSUB, "mul": Op.FMUL, "fma": Op.FMA, "mad": Op.FMA}
_APPROXIMATIONS = {"ex2": Op.EXP2, "lg2": Op.LOG2, "sin": Op.SIN, "cos": Op.COS, "tanh": Op.TANH}
_HIGH_WORD = 0xFFFFFFFF << 32


def take_ftz(form: Form) -> bool:
    return form.type.element in (Type.F16, Type.F32) and form.take("ftz")


def saturate(code: Emitter, value: Value) -> Value:
    """Clamp to [0, 1]. NaN and -0 give +0."""
    at_most_one = code.op(Op.SELECT, code.op(Op.FLT, value, 1.0), value, 1.0)
    return code.op(Op.SELECT, code.op(Op.FLT, 0.0, value), at_most_one, 0.0)


def rectify(code: Emitter, value: Value) -> Value:
    """.relu: clamp from below at +0, but keep NaN."""
    return code.op(Op.SELECT, code.op(Op.FLE, value, 0.0), 0.0, value)


def _each_lane(code: Emitter, form: Form, operands: Sequence[Operand], compute: Callable[..., Value]) -> None:
    d, *sources = operands
    lanes = zip(*(code.read_lanes(source, form.type) for source in sources), strict=True)
    code.write_lanes(d, [compute(*values) for values in lanes])


@lowers("add sub mul fma", f"{FLOATS} {HALVES} f32x2")
@lowers("mad", FLOATS)
def arithmetic(code: Emitter, form: Form) -> None:
    op = _ARITHMETIC[form.name]
    operands = form.operands(1 + len(op.operands))
    rounding = form.choose(ROUNDINGS, Rounding.NEAREST)
    saturated = form.type.element is not Type.F64 and form.take("sat")
    if form.type.name in ("f16", "bf16") and op is not Op.FMUL and form.take("f32"):
        result = code.op(op, *_read_mixed(code, form, operands[1:]), attrs=Attrs(rounding=rounding))
        code.write(operands[0], saturate(code, result) if saturated else result)
        return
    attrs = Attrs(rounding=rounding, ftz=take_ftz(form))
    rectified = op is Op.FMA and form.type.element.bits == 16 and form.take("relu")

    def compute(*values: Value) -> Value:
        result = code.op(op, *values, attrs=attrs)
        if saturated:
            return saturate(code, result)
        return rectify(code, result) if rectified else result

    _each_lane(code, form, operands, compute)


def _read_mixed(code: Emitter, form: Form, sources: Sequence[Operand]) -> list[Value]:
    """In `add.f32.f16` and the like, all operands but the last are halves."""
    halves = code.read_all(sources[:-1], form.type.element)
    return [*(code.op(Op.FCONVERT, half, to=Type.F32) for half in halves), code.read(sources[-1], Type.F32)]


@lowers("div", FLOATS)
def divide(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    a, b = code.read_all(sources, form.type.element)
    mode = form.require_one("rn rz rm rp approx full" if a.type is Type.F32 else "rn rz rm rp")
    attrs = Attrs(rounding=ROUNDINGS.get(mode, Rounding.NEAREST), ftz=take_ftz(form))
    if mode == "approx":
        # The manual promises the results of an infinite divisor once its reciprocal is subnormal.
        is_huge = code.op(Op.FLT, 2.0**126, code.op(Op.FABS, b), attrs=attrs)
        b = code.op(Op.SELECT, is_huge, code.op(Op.FMUL, b, math.inf, attrs=attrs), b)
    code.write(d, code.op(Op.FDIV, a, b, attrs=attrs))


@lowers("rcp sqrt rsqrt", FLOATS)
def root_or_reciprocal(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    value = code.read(a, form.type.element)
    mode = form.require_one("approx" if form.name == "rsqrt" else "rn rz rm rp approx")
    attrs = Attrs(rounding=ROUNDINGS.get(mode, Rounding.NEAREST), ftz=take_ftz(form))
    is_coarse = value.type is Type.F64 and mode == "approx" and form.name != "sqrt" and form.take("ftz")
    if is_coarse:
        value = _high_word_only(code, value)
    if form.name == "sqrt":
        result = code.op(Op.SQRT, value, attrs=attrs)
    elif form.name == "rcp":
        result = code.op(Op.FDIV, 1.0, value, attrs=attrs)
    elif value.type is Type.F32:
        result = code.op(Op.RSQRT, value, attrs=attrs)
    else:
        result = code.op(Op.FDIV, 1.0, code.op(Op.SQRT, value))
    code.write(d, _high_word_only(code, result) if is_coarse else result)


def _high_word_only(code: Emitter, value: Value) -> Value:
    """The .approx.ftz.f64 forms read and write only the upper 32 bits."""
    bits = as_integer(code, code.op(Op.FLUSH, value))
    return code.bitcast(code.op(Op.AND, bits, _HIGH_WORD), Type.F64)


@lowers("lg2 sin cos", "f32")
@lowers("ex2 tanh", f"f32 {HALVES}")
def approximate(code: Emitter, form: Form) -> None:
    form.require_one("approx")
    op = _APPROXIMATIONS[form.name]
    type = form.type.element
    attrs = Attrs(ftz=op is not Op.TANH and type is not Type.F16 and form.take("ftz"))

    def compute(value: Value) -> Value:
        if type is Type.F32:
            return code.op(op, value, attrs=attrs)
        single = code.op(op, code.op(Op.FCONVERT, value, to=Type.F32), attrs=attrs)
        return code.op(Op.FCONVERT, single, to=type)

    _each_lane(code, form, form.operands(2), compute)


@lowers("neg abs", f"{FLOATS} {HALVES}")
def negate_or_absolute(code: Emitter, form: Form) -> None:
    op = Op.FNEG if form.name == "neg" else Op.FABS
    ftz = take_ftz(form)

    def compute(value: Value) -> Value:
        return code.op(op, code.op(Op.FLUSH, value) if ftz else value)

    _each_lane(code, form, form.operands(2), compute)


@lowers("min max", f"{FLOATS} {HALVES}")
def minimum_or_maximum(code: Emitter, form: Form) -> None:
    op = Op.FMIN if form.name == "min" else Op.FMAX
    attrs = Attrs(ftz=take_ftz(form))
    keeps_nan, of_magnitudes, xor_sign = form.take("NaN"), form.take("abs"), form.take("xorsign")
    if xor_sign and not of_magnitudes:
        raise InvalidPtxError("a modifier is missing; add .abs after .xorsign")

    def compute(*values: Value) -> Value:
        result, *others = [code.op(Op.FABS, value) for value in values] if of_magnitudes else values
        for other in others:
            chosen = code.op(op, result, other, attrs=attrs)
            if keeps_nan:
                canonical_nan = Const(other.type, other.type.all_ones >> 1)
                chosen = code.op(Op.SELECT, code.op(Op.UNORDERED, result, other), canonical_nan, chosen)
            result = chosen
        if not xor_sign:
            return result
        signs = code.op(Op.XOR, *(as_integer(code, value) for value in values))
        return code.op(
            Op.SELECT, code.op(Op.UNORDERED, result, result), result, _with_sign(code, result, signs)
        )

    takes_three = form.type is DATA_TYPES["f32"] and not xor_sign
    _each_lane(code, form, form.operands(3, 4) if takes_three else form.operands(3), compute)


@lowers("copysign", FLOATS)
def copy_sign(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    sign, magnitude = code.read_all(sources, form.type.element)
    code.write(d, _with_sign(code, magnitude, as_integer(code, sign)))


def _with_sign(code: Emitter, magnitude: Value, sign_bits: Value) -> Value:
    sign_bit = 1 << (magnitude.type.bits - 1)
    unsigned = code.op(Op.AND, as_integer(code, magnitude), sign_bit - 1)
    return code.bitcast(code.op(Op.OR, unsigned, code.op(Op.AND, sign_bits, sign_bit)), magnitude.type)
