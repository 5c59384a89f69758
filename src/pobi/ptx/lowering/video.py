"""Video instructions, scalar and SIMD (PTX ISA 9.7.18).

The scalar ones compute with 33-bit signed inputs, which are held here in 64 bits.
"""

import re

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Type
from pobi.ptx.lowering.comparisons import SIGNED_RELATIONS
from pobi.ptx.lowering.conversions import clamp, integer_range
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import ANY_TYPES, Form, lowers
from pobi.ptx.lowering.packing import extract, pack, place, unpack
from pobi.ptx.source import quote
from pobi.ptx.syntax import Operand, VideoOperand

_IS_SIGNED = {"u32": False, "s32": True}
_BASIC = {"vadd": Op.ADD, "vsub": Op.SUB, "vmin": Op.SMIN, "vmax": Op.SMAX}
_SECONDARY = {"add": Op.ADD, "min": Op.SMIN, "max": Op.SMAX}
_SCALES = {"shr7": 7, "shr15": 15}

# The first bit and the type of the part that each scalar selector names.
_PARTS = {
    "": (0, Type.I32),
    **{f"b{index}": (8 * index, Type.I8) for index in range(4)},
    **{f"h{index}": (16 * index, Type.I16) for index in range(2)},
}
# By the number of lanes. The digits name lanes, the highest first.
_LANE_SELECTORS = {2: re.compile("h[0-3]{2}"), 4: re.compile("b[0-7]{4}")}
_LANE_MASKS = {2: re.compile("h(?=.)1?0?"), 4: re.compile("b(?=.)3?2?1?0?")}


@lowers("vadd vsub vabsdiff vmin vmax vshl vshr vset", ANY_TYPES)
def scalar(code: Emitter, form: Form) -> None:
    d_is_signed, a_is_signed, b_is_signed = _take_signs(form)
    secondary = form.choose(_SECONDARY, None)
    d, a, b, *third = form.operands(3, 4)
    d, selector = _split(d)
    if secondary and selector:
        raise InvalidPtxError("it has both a second operation and a part to merge; remove one")
    if secondary or selector:
        form.operands(4)
    first_bit, part = _part(selector)
    left, right = _read_part(code, a, a_is_signed), _read_part(code, b, b_is_signed)
    if form.name in ("vshl", "vshr"):
        result = _shift(code, form, left, right)
    else:
        [result] = _operate(code, form, form.name, [left], [right])
    if form.name != "vset" and form.take("sat"):
        result = clamp(code, result, True, integer_range(d_is_signed, part.bits))
    if secondary:
        result = code.op(secondary, result, _read_part(code, third[0], d_is_signed))
    result = code.resize(result, part)
    if selector:
        kept = code.op(Op.AND, code.read(third[0], Type.I32), ~(part.all_ones << first_bit))
        result = code.op(Op.OR, kept, place(code, result, first_bit, Type.I32))
    code.write(d, result)


def _shift(code: Emitter, form: Form, value: Value, count: Value) -> Value:
    wraps = form.require_one("clamp wrap") == "wrap"
    count = code.op(Op.AND, count, 31) if wraps else code.op(Op.UMIN, count, 32)
    if form.name == "vshr":
        return code.op(Op.ASHR, value, count)
    # The manual keeps a signed result of 34 bits.
    spare = 64 - 34
    return code.op(Op.ASHR, code.op(Op.SHL, code.op(Op.SHL, value, count), spare), spare)


@lowers("vmad", ANY_TYPES)
def multiply_add(code: Emitter, form: Form) -> None:
    _, a_is_signed, b_is_signed = _take_signs(form)
    d, *sources = form.operands(4)
    (a, minus_a), (b, minus_b), (c, minus_c) = map(_without_minus, sources)
    plus_one, minus_product = form.take("po"), minus_a != minus_b
    if plus_one + minus_product + minus_c > 1:
        raise InvalidPtxError("it may add one, negate the product or negate the addend; choose one")
    signed = a_is_signed or b_is_signed or minus_product or minus_c
    left, right = _read_part(code, a, a_is_signed), _read_part(code, b, b_is_signed)
    addend = _read_part(code, c, signed)
    if minus_product:
        left = code.op(Op.SUB, 0, left)
    addend = code.op(Op.SUB, 0, addend) if minus_c else code.op(Op.ADD, addend, int(plus_one))
    # The sum may need 65 bits, so it is kept as its low 64 and the rest.
    product = code.op(Op.MUL, left, right)
    low = code.op(Op.ADD, product, addend)
    shift = form.choose(_SCALES, 0)
    result = code.op(Op.ASHR, low, shift)
    if form.take("sat"):
        carry = code.op(Op.SELECT, code.op(Op.ULT, low, product), 1, 0, to=Type.I64)
        high = code.op(Op.ADD, code.op(Op.SMUL_HIGH, left, right), code.op(Op.ASHR, addend, 63))
        high = code.op(Op.ADD, high, carry)
        fits = code.op(Op.EQ, high, code.op(Op.ASHR, low, 63))
        extreme = code.op(Op.XOR, code.op(Op.ASHR, high, 63), 2**63 - 1)
        result = clamp(code, code.op(Op.SELECT, fits, result, extreme), True, integer_range(signed, 32))
    code.write(d, code.resize(result, Type.I32))


@lowers("vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2", ANY_TYPES)
@lowers("vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4", ANY_TYPES)
def simd(code: Emitter, form: Form) -> None:
    name, count = form.name[:-1], int(form.name[-1])
    type = INT_OF_WIDTH[32 // count]
    d_is_signed, a_is_signed, b_is_signed = _take_signs(form)
    *selected, c = form.operands(4)
    (d, mask), (a, a_selector), (b, b_selector) = map(_split, selected)
    # Each selector picks from the lanes of both sources.
    lanes = [lane for source in code.read_all([a, b], Type.I32) for lane in unpack(code, source, type)]
    a_picks = _lane_numbers(a_selector, _LANE_SELECTORS[count], range(count))
    b_picks = _lane_numbers(b_selector, _LANE_SELECTORS[count], range(count, 2 * count))
    written = _lane_numbers(mask, _LANE_MASKS[count], range(count))
    lefts = [code.resize(lanes[a_picks[lane]], Type.I32, a_is_signed) for lane in written]
    rights = [code.resize(lanes[b_picks[lane]], Type.I32, b_is_signed) for lane in written]
    results = _operate(code, form, name, lefts, rights)
    total = code.read(c, Type.I32)
    if form.take("add"):
        for result in results:
            total = code.op(Op.ADD, total, result)
        code.write(d, total)
        return
    if name != "vset" and form.take("sat"):
        results = [clamp(code, result, True, integer_range(d_is_signed, type.bits)) for result in results]
    merged = unpack(code, total, type)
    for lane, result in zip(written, results, strict=True):
        merged[lane] = code.resize(result, type)
    code.write(d, pack(code, merged))


def _operate(code: Emitter, form: Form, name: str, lefts: list[Value], rights: list[Value]) -> list[Value]:
    """The exact result for each pair of signed values."""
    if name != "vset":
        return [_arithmetic(code, name, *pair) for pair in zip(lefts, rights, strict=True)]
    op, swapped = form.require(SIGNED_RELATIONS)
    pairs = zip(rights, lefts, strict=True) if swapped else zip(lefts, rights, strict=True)
    return [code.op(Op.SELECT, code.op(op, a, b), 1, 0, to=a.type) for a, b in pairs]


def _arithmetic(code: Emitter, name: str, a: Value, b: Value) -> Value:
    if name == "vabsdiff":
        return code.op(Op.SUB, code.op(Op.SMAX, a, b), code.op(Op.SMIN, a, b))
    if name == "vavrg":
        total = code.op(Op.ADD, a, b)
        away_from_zero = code.op(Op.SELECT, code.op(Op.SLT, total, 0), total, code.op(Op.ADD, total, 1))
        return code.op(Op.ASHR, away_from_zero, 1)
    return code.op(_BASIC[name], a, b)


def _take_signs(form: Form) -> tuple[bool, bool, bool]:
    """Of the result and of both sources. A comparison names no type for its result, which is unsigned."""
    d_is_signed = not form.name.startswith("vset") and _take_sign(form)
    return d_is_signed, _take_sign(form), _take_sign(form)


def _take_sign(form: Form) -> bool:
    is_signed = form.choose(_IS_SIGNED, None)
    if is_signed is None:
        raise InvalidPtxError("a type is missing; add .u32 or .s32")
    return is_signed


def _without_minus(operand: Operand) -> tuple[Operand, bool]:
    if isinstance(operand, VideoOperand):
        return VideoOperand(operand.value, operand.selector, negated=False), operand.negated
    return operand, False


def _split(operand: Operand) -> tuple[Operand, str]:
    if not isinstance(operand, VideoOperand):
        return operand, ""
    if operand.negated:
        raise InvalidPtxError("only the sources of vmad can be negated; remove the `-`")
    return operand.value, operand.selector


def _part(selector: str) -> tuple[int, Type]:
    if selector not in _PARTS:
        raise InvalidPtxError(f"{quote('.' + selector)} selects no part; use .b0 to .b3, .h0 or .h1")
    return _PARTS[selector]


def _read_part(code: Emitter, operand: Operand, signed: bool) -> Value:
    source, selector = _split(operand)
    return code.resize(extract(code, code.read(source, Type.I32), *_part(selector)), Type.I64, signed)


def _lane_numbers(selector: str, form: re.Pattern[str], default: range) -> list[int]:
    """Lowest first."""
    if not selector:
        return list(default)
    if not form.fullmatch(selector):
        raise InvalidPtxError(
            f"{quote('.' + selector)} names no lanes here; write one such as .h10 or .b3210"
        )
    return [int(digit) for digit in reversed(selector[1:])]
