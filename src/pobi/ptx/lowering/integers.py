"""Integer arithmetic, with carry chains and dot products (PTX ISA 9.7.1 and 9.7.2)."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import INTEGERS, SIGNED, Form, lowers
from pobi.ptx.lowering.packing import unpack

_PACKED = "u16x2 s16x2"
_WORDS = "u32 s32"
_CARRYING = "u32 s32 u64 s64"

# For unsigned and for signed operands.
_BY_SIGN = {
    "div": (Op.UDIV, Op.SDIV),
    "rem": (Op.UREM, Op.SREM),
    "min": (Op.UMIN, Op.SMIN),
    "max": (Op.UMAX, Op.SMAX),
}


@lowers("add sub", f"{INTEGERS} {_PACKED}")
@lowers("addc subc", _CARRYING)
def add_or_subtract(code: Emitter, form: Form) -> None:
    d, a, b = form.operands(3)
    op = Op.ADD if form.name.startswith("add") else Op.SUB
    pairs = zip(code.read_lanes(a, form.type), code.read_lanes(b, form.type), strict=True)
    code.write_lanes(d, [_sum(code, form, op, left, right) for left, right in pairs])


@lowers("mul", INTEGERS)
@lowers("mul24", _WORDS)
def multiply(code: Emitter, form: Form) -> None:
    d, *factors = form.operands(3)
    code.write(d, _product(code, form, *code.read_all(factors, form.type.element)))


@lowers("mad", INTEGERS)
@lowers("madc", _CARRYING)
@lowers("mad24", _WORDS)
def multiply_add(code: Emitter, form: Form) -> None:
    d, *factors, c = form.operands(4)
    product = _product(code, form, *code.read_all(factors, form.type.element))
    code.write(d, _sum(code, form, Op.ADD, product, code.read(c, product.type)))


@lowers("div rem", INTEGERS)
def divide(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    code.write(d, code.op(_BY_SIGN[form.name][form.type.signed], *code.read_all(sources, form.type.element)))


@lowers("min max", f"{INTEGERS} {_PACKED}")
def minimum_or_maximum(code: Emitter, form: Form) -> None:
    d, a, b = form.operands(3)
    op = _BY_SIGN[form.name][form.type.signed]
    pairs = zip(code.read_lanes(a, form.type), code.read_lanes(b, form.type), strict=True)
    lanes = [code.op(op, left, right) for left, right in pairs]
    if form.type.signed and form.take("relu"):
        lanes = [code.op(Op.SMAX, lane, 0) for lane in lanes]
    code.write_lanes(d, lanes)


@lowers("neg abs", SIGNED)
def negate_or_absolute(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    value = code.read(a, form.type.element)
    negated = code.op(Op.SUB, 0, value)
    code.write(d, negated if form.name == "neg" else code.op(Op.SMAX, value, negated))


@lowers("sad", INTEGERS)
def add_absolute_difference(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(4)
    a, b, c = code.read_all(sources, form.type.element)
    larger = code.op(_BY_SIGN["max"][form.type.signed], a, b)
    smaller = code.op(_BY_SIGN["min"][form.type.signed], a, b)
    code.write(d, code.op(Op.ADD, c, code.op(Op.SUB, larger, smaller)))


@lowers("dp4a dp2a", _WORDS)
def dot_product(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(4)
    a_is_signed = form.require_type(_WORDS).signed
    a, b, total = code.read_all(sources, Type.I32)
    lefts = unpack(code, a, Type.I8 if form.name == "dp4a" else Type.I16)
    rights = unpack(code, b, Type.I8)
    if form.name == "dp2a":
        rights = rights[:2] if form.require_one("lo hi") == "lo" else rights[2:]
    for left, right in zip(lefts, rights, strict=True):
        factors = code.resize(left, Type.I32, a_is_signed), code.resize(right, Type.I32, form.type.signed)
        total = code.op(Op.ADD, total, code.op(Op.MUL, *factors))
    code.write(d, total)


def _product(code: Emitter, form: Form, a: Value, b: Value) -> Value:
    signed = form.type.signed
    if form.name.endswith("24"):
        return _product_of_24_bits(code, form, a, b)
    mode = form.require_one("lo hi wide")
    if mode == "lo":
        return code.op(Op.MUL, a, b)
    if mode == "hi":
        return code.op(Op.SMUL_HIGH if signed else Op.UMUL_HIGH, a, b)
    if a.type is Type.I64:
        raise InvalidPtxError("there is no 128-bit product; use .lo and .hi")
    wide = INT_OF_WIDTH[2 * a.type.bits]
    return code.op(Op.MUL, code.resize(a, wide, signed), code.resize(b, wide, signed))


def _product_of_24_bits(code: Emitter, form: Form, a: Value, b: Value) -> Value:
    signed = form.type.signed
    if signed:
        factors = [code.op(Op.ASHR, code.op(Op.SHL, factor, 8), 8) for factor in (a, b)]
    else:
        factors = [code.op(Op.AND, factor, 0xFFFFFF) for factor in (a, b)]
    if form.require_one("lo hi") == "lo":
        return code.op(Op.MUL, *factors)
    product = code.op(Op.MUL, *(code.resize(factor, Type.I64, signed) for factor in factors))
    return code.resize(code.op(Op.LSHR, product, 16), Type.I32)


def _sum(code: Emitter, form: Form, op: Op, a: Value, b: Value) -> Value:
    """A sum or a difference, under the instruction's .sat or its use of the carry flag.

    The manual says that a subtraction leaves its borrow in the flag. The hardware adds the complement, and
    so leaves the opposite. Only a chain that mixes `sub.cc` with `addc` can tell, and nvcc writes those.
    """
    reads_carry = form.name.endswith("c")
    if form.type.name == "s32" and a.type is Type.I32 and not reads_carry and form.take("sat"):
        exact = code.op(op, code.resize(a, Type.I64, signed=True), code.resize(b, Type.I64, signed=True))
        return code.resize(code.op(Op.SMAX, code.op(Op.SMIN, exact, 2**31 - 1), -(2**31)), Type.I32)
    steps = [(a, b, code.op(op, a, b))]
    if reads_carry:
        partial = steps[0][2]
        flag = code.read(code.carry, Type.PRED)
        carry = code.op(Op.SELECT, code.invert(flag) if op is Op.SUB else flag, 1, 0, to=a.type)
        steps.append((partial, carry, code.op(op, partial, carry)))
    if a.type.bits >= 32 and form.take("cc"):
        carries = [_wrapped(code, op, *step) for step in steps]
        wrapped = code.op(Op.OR, *carries) if reads_carry else carries[0]
        code.write(code.carry, code.invert(wrapped) if op is Op.SUB else wrapped)
    return steps[-1][2]


def _wrapped(code: Emitter, op: Op, a: Value, b: Value, result: Value) -> Value:
    return code.op(Op.ULT, result, a) if op is Op.ADD else code.op(Op.ULT, a, b)
