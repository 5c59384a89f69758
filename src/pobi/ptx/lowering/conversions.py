"""`cvt` in all its forms (PTX ISA 9.7.9.21 and 9.7.9.22)."""

import math

from pobi.ir.builder import constant
from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.ptx.datatypes import DATA_TYPES, DataType
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.floats import ROUNDINGS, rectify, saturate
from pobi.ptx.lowering.forms import INTEGERS, Form, lowers
from pobi.ptx.lowering.narrow_floats import NARROW_PAIRS, convert_narrow
from pobi.ptx.lowering.packing import as_integer

_SCALARS = f"{INTEGERS} u8 s8 f16 bf16 f32 f64"
_WHOLE_ROUNDINGS = {f"{name}i": rounding for name, rounding in ROUNDINGS.items()}
_TF32_STEP = 1 << 13  # one unit in tf32's last place, within the bits of an f32


@lowers("cvt", f"{_SCALARS} b32 f16x2 bf16x2")
def convert(code: Emitter, form: Form) -> None:
    if form.type.lanes == 2 or (form.type.name == "f32" and form.has_any(NARROW_PAIRS)):
        convert_narrow(code, form)
        return
    if form.type.name == "b32" or form.take("pack"):
        _saturate_and_pack(code, form)
        return
    source = form.type
    target = form.require_type(f"{_SCALARS} f16x2 bf16x2 tf32" if source.name == "f32" else _SCALARS)
    d, *operands = form.operands(1 + target.lanes)
    values = [code.read_low(operand, source.element) for operand in operands]
    ftz = "f32" in (source.name, target.name) and form.take("ftz")
    if ftz and source.name == "f32":
        values = [code.op(Op.FLUSH, value) for value in values]
    if target.name == "tf32":
        code.write(d, _round_to_tf32(code, form, values[0]))
    elif target.lanes == 2:
        # The first operand goes to the upper half.
        code.write_lanes(d, _to_floats(code, form, values[::-1], target.element, ftz))
    elif target.is_float:
        code.write_extended(d, _to_floats(code, form, values, target.element, ftz)[0], signed=False)
    elif source.is_float:
        code.write_extended(d, _float_to_integer(code, form, values[0], target), target.signed)
    else:
        code.write_extended(d, _resize_integer(code, form, values[0], target), target.signed)


def integer_range(signed: bool, bits: int) -> tuple[int, int]:
    return (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if signed else (0, (1 << bits) - 1)


def clamp(code: Emitter, value: Value, signed: bool, bounds: tuple[int, int]) -> Value:
    lowest, highest = integer_range(signed, value.type.bits)
    if bounds[0] > lowest:
        value = code.op(Op.SMAX, value, bounds[0])
    if bounds[1] < highest:
        value = code.op(Op.SMIN if signed else Op.UMIN, value, bounds[1])
    return value


def _resize_integer(code: Emitter, form: Form, value: Value, target: DataType) -> Value:
    if form.take("sat"):
        value = clamp(code, value, form.type.signed, integer_range(target.signed, target.element.bits))
    return code.resize(value, target.element, form.type.signed)


def _float_to_integer(code: Emitter, form: Form, value: Value, target: DataType) -> Value:
    rounding = form.require(_WHOLE_ROUNDINGS)
    form.take("sat")  # these conversions always saturate
    if value.type.bits == 16:
        value = code.op(Op.FCONVERT, value, to=Type.F32)
    whole = value if rounding is Rounding.ZERO else code.op(Op.FROUND, value, attrs=Attrs(rounding=rounding))
    result = code.op(Op.FLOAT_TO_SINT if target.signed else Op.FLOAT_TO_UINT, whole, to=target.element)
    if value.type.bits < 64 and result.type.bits < 64:
        return result
    # Where either side has 64 bits, the manual gives NaN the top bit instead of zero.
    return code.op(Op.SELECT, code.op(Op.UNORDERED, value, value), 1 << (result.type.bits - 1), result)


def _to_floats(code: Emitter, form: Form, values: list[Value], type: Type, ftz: bool) -> list[Value]:
    source = form.type.element
    if source is type:
        if whole := form.take_one("rni rzi rmi rpi"):
            attrs = Attrs(rounding=_WHOLE_ROUNDINGS[whole])
            values = [code.op(Op.FROUND, value, attrs=attrs) for value in values]
    else:
        is_exact = source.is_float and source.bits < type.bits
        is_optional = is_exact or (source.is_float and source.bits == type.bits)
        rounding = form.choose(ROUNDINGS, Rounding.NEAREST) if is_optional else form.require(ROUNDINGS)
        attrs = Attrs(rounding=Rounding.NEAREST if is_exact else rounding)
        from_integer = Op.SINT_TO_FLOAT if form.type.signed else Op.UINT_TO_FLOAT
        op = Op.FCONVERT if source.is_float else from_integer
        values = [code.op(op, value, to=type, attrs=attrs) for value in values]
        if ftz and type is Type.F32:
            values = [code.op(Op.FLUSH, value) for value in values]
    if form.take("sat"):
        values = [saturate(code, value) for value in values]
    if type.bits == 16 and form.take("relu"):
        values = [rectify(code, value) for value in values]
    if type.bits == 16 and form.take("satfinite"):
        values = [_keep_finite(code, value, step=1) for value in values]
    return values


def _keep_finite(code: Emitter, value: Value, step: int) -> Value:
    """.satfinite: the encoding one step below an infinity is the largest number of its sign."""
    bits = as_integer(code, value)
    magnitude = code.op(Op.AND, bits, bits.type.all_ones >> 1)
    is_infinite = code.op(Op.EQ, magnitude, constant(value.type, math.inf).bits)
    return code.bitcast(code.op(Op.SELECT, is_infinite, code.op(Op.SUB, bits, step), bits), value.type)


def _round_to_tf32(code: Emitter, form: Form, value: Value) -> Value:
    mode = form.require_one("rna rn rz")
    bits = as_integer(code, value)
    if mode == "rna":
        bits = code.op(Op.ADD, bits, _TF32_STEP // 2)
    elif mode == "rn":
        is_odd = code.op(Op.AND, code.op(Op.LSHR, bits, 13), 1)
        bits = code.op(Op.ADD, code.op(Op.ADD, bits, _TF32_STEP // 2 - 1), is_odd)
    bits = code.op(Op.SELECT, code.op(Op.UNORDERED, value, value), 0x7FFFFFFF, bits)
    result = code.bitcast(code.op(Op.AND, bits, -_TF32_STEP), Type.F32)
    if form.take("relu"):
        result = rectify(code, result)
    return _keep_finite(code, result, _TF32_STEP) if form.take("satfinite") else result


def _saturate_and_pack(code: Emitter, form: Form) -> None:
    """`cvt.pack`. The forms that end in .b32 shift a third operand in above the two results."""
    has_third = form.type is DATA_TYPES["b32"]
    if has_third:
        form.require_one("pack")
    if form.type is not DATA_TYPES["s32"]:
        form.require_one("s32")
    form.require_one("sat")
    target = form.require_one("u2 s2 u4 s4 u8 s8" if has_third else "u16 s16")
    width = int(target[1:])
    d, *sources = form.operands(4 if has_third else 3)
    a, b, *third = code.read_all(sources, Type.I32)
    bounds = integer_range(target[0] == "s", width)
    upper, lower = (code.op(Op.AND, clamp(code, value, True, bounds), (1 << width) - 1) for value in (a, b))
    packed = code.op(Op.OR, code.op(Op.SHL, upper, width), lower)
    code.write(d, code.op(Op.OR, packed, code.op(Op.SHL, third[0], 2 * width)) if third else packed)
