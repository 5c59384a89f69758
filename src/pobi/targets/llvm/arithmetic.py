"""The IR's pure operations in LLVM, for scalars and vectors alike.

The `lower_*` passes must have run. Both 16-bit float types are held as i16, and each target converts
them itself. Where LLVM leaves a case undefined and the IR does not (shift counts, division, conversion
to integers), it is handled here.
"""

from collections.abc import Callable

from pobi.ir.builder import constant
from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.targets.llvm.writer import I1, Kind, Val, Writer, const

_ELEMENTS = {Type.F32: "float", Type.F64: "double"}
_BINARY = {Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV}
_COMPARISONS = {
    **{op: str(op) for op in (Op.EQ, Op.NE, Op.SLT, Op.SLE, Op.ULT, Op.ULE)},
    Op.FEQ: "oeq",
    Op.FLT: "olt",
    Op.FLE: "ole",
    Op.UNORDERED: "uno",
}
_INTRINSICS = {
    **{op: str(op) for op in (Op.SMIN, Op.SMAX, Op.UMIN, Op.UMAX, Op.FMA, Op.SQRT, Op.FABS)},
    Op.POPCOUNT: "ctpop",
    Op.BIT_REVERSE: "bitreverse",
    Op.FMIN: "minimumnum",
    Op.FMAX: "maximumnum",
}
_CASTS = {
    Op.ZEXT: "zext",
    Op.SEXT: "sext",
    Op.TRUNC: "trunc",
    Op.BITCAST: "bitcast",
    Op.SINT_TO_FLOAT: "sitofp",
    Op.UINT_TO_FLOAT: "uitofp",
}
_ROUNDERS = {
    Rounding.NEAREST: "roundeven",
    Rounding.ZERO: "trunc",
    Rounding.DOWN: "floor",
    Rounding.UP: "ceil",
}
DIVISIONS = frozenset({Op.SDIV, Op.UDIV, Op.SREM, Op.UREM})


def kind_of(type: Type, lanes: int = 0) -> Kind:
    return Kind(_ELEMENTS.get(type) or f"i{type.bits}", lanes)


def lower(writer: Writer, instr: Instr, args: list[Val]) -> Val:
    """The operands are all scalars or all vectors, except that a selection's condition may be scalar."""
    op = instr.op
    if op in _BINARY:
        return writer.op(str(op), *args)
    if op in _COMPARISONS:
        return writer.compare(_COMPARISONS[op], *args)
    if op in _INTRINSICS:
        return writer.intrinsic(_INTRINSICS[op], *args)
    if op in _CASTS:
        return writer.cast(_CASTS[op], args[0], kind_of(instr.result.type).element)
    return _RULES[op](writer, instr, *args)


def _shift(writer: Writer, instr: Instr, value: Val, count: Val) -> Val:
    width = value.kind.bits
    if isinstance(instr.args[1], Const) and instr.args[1].bits < width:
        return writer.op(str(instr.op), value, count)
    if instr.op is Op.ASHR:
        return writer.op("ashr", value, writer.intrinsic("umin", count, const(count.kind, width - 1)))
    return writer.select(writer.compare("ult", count, width), writer.op(str(instr.op), value, count), 0)


def _high_product(writer: Writer, instr: Instr, left: Val, right: Val) -> Val:
    width = left.kind.bits
    factors = [writer.resize(factor, f"i{2 * width}", instr.op is Op.SMUL_HIGH) for factor in (left, right)]
    return writer.resize(writer.op("lshr", writer.op("mul", *factors), width), left.kind.element)


def plain_divisor(instr: Instr) -> int | None:
    """The divisor, if it is a constant that no dividend can trap on."""
    divisor = instr.args[1]
    return divisor.bits if isinstance(divisor, Const) and divisor.signed not in (0, -1) else None


def _divide(writer: Writer, instr: Instr, dividend: Val, divisor: Val) -> Val:
    if plain_divisor(instr):
        return writer.op(str(instr.op), dividend, divisor)
    return divide(writer, instr.op, dividend, divisor)


def divide(writer: Writer, op: Op, dividend: Val, divisor: Val) -> Val:
    signed = op in (Op.SDIV, Op.SREM)
    by_zero = writer.compare("eq", divisor, 0)
    if dividend.kind.lanes and dividend.kind.bits <= 32:
        quotient = _divide_as_floats(writer, dividend, divisor, signed)
    else:
        quotient = _divide_without_trap(writer, dividend, divisor, signed)
    quotient = writer.select(by_zero, const(dividend.kind, -1), quotient)
    if op in (Op.SDIV, Op.UDIV):
        return quotient
    return writer.op("sub", dividend, writer.op("mul", quotient, divisor))


def _divide_as_floats(writer: Writer, dividend: Val, divisor: Val, signed: bool) -> Val:
    """Vector units do not divide integers. A float with half as many bits again truncates exactly."""
    element = "double" if dividend.kind.bits == 32 else "float"
    operands = [
        writer.cast("sitofp" if signed else "uitofp", value, element) for value in (dividend, divisor)
    ]
    whole = writer.cast("fptosi", writer.op("fdiv", *operands), "i32")
    # Only a divisor of 1 or -1 can give a quotient that is out of a signed i32's range.
    is_unit = writer.compare("eq", _magnitude(writer, divisor) if signed else divisor, 1)
    return writer.select(
        is_unit, writer.op("mul", dividend, divisor), writer.resize(whole, dividend.kind.element)
    )


def _magnitude(writer: Writer, value: Val) -> Val:
    return writer.intrinsic("abs", value, const(I1, 0))


def _divide_without_trap(writer: Writer, dividend: Val, divisor: Val, signed: bool) -> Val:
    is_plain = writer.compare("ugt", _magnitude(writer, divisor) if signed else divisor, 1)
    quotient = writer.op("sdiv" if signed else "udiv", dividend, writer.select(is_plain, divisor, 1))
    return writer.select(is_plain, quotient, writer.op("mul", dividend, divisor))


def _flush(writer: Writer, instr: Instr, value: Val) -> Val:
    width = value.kind.bits
    exponent = constant(instr.result.type, float("inf")).bits
    bits = writer.cast("bitcast", value, f"i{width}")
    is_tiny = writer.compare("eq", writer.op("and", bits, exponent), 0)
    flushed = writer.select(is_tiny, writer.op("and", bits, 1 << (width - 1)), bits)
    return writer.bitcast(flushed, value.kind)


def _convert_float(writer: Writer, instr: Instr, value: Val) -> Val:
    source, target = instr.args[0].type, instr.result.type
    return writer.cast("fpext" if target.bits > source.bits else "fptrunc", value, kind_of(target).element)


def _float_to_int(writer: Writer, instr: Instr, value: Val) -> Val:
    """LLVM has saturating conversions, but carries them out one lane at a time."""
    signed = instr.op is Op.FLOAT_TO_SINT
    kind = kind_of(instr.result.type, value.kind.lanes)
    limit = 1 << (kind.bits - signed)
    lowest = -limit if signed else 0

    def real(number: int) -> Val:
        return const(value.kind, constant(instr.args[0].type, float(number)).bits)

    result = writer.cast("fptosi" if signed else "fptoui", value, kind.element)
    result = writer.select(writer.compare("ogt", value, real(lowest)), result, lowest)
    result = writer.select(writer.compare("oge", value, real(limit)), const(kind, limit - 1), result)
    return writer.select(writer.compare("ord", value, value), result, 0) if signed else result


def _leading_zeros(writer: Writer, instr: Instr, value: Val) -> Val:
    return writer.intrinsic("ctlz", value, const(I1, 0))


def _select(writer: Writer, instr: Instr, condition: Val, if_true: Val, if_false: Val) -> Val:
    return writer.select(condition, if_true, if_false)


def _negate(writer: Writer, instr: Instr, value: Val) -> Val:
    return writer.emit(value.kind, f"fneg {value}")


def _round(writer: Writer, instr: Instr, value: Val) -> Val:
    return writer.intrinsic(_ROUNDERS[instr.attrs.rounding], value)


_RULES: dict[Op, Callable[..., Val]] = {
    **dict.fromkeys((Op.SHL, Op.LSHR, Op.ASHR), _shift),
    **dict.fromkeys((Op.SMUL_HIGH, Op.UMUL_HIGH), _high_product),
    **dict.fromkeys(DIVISIONS, _divide),
    **dict.fromkeys((Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT), _float_to_int),
    Op.CLZ: _leading_zeros,
    Op.SELECT: _select,
    Op.FNEG: _negate,
    Op.FROUND: _round,
    Op.FLUSH: _flush,
    Op.FCONVERT: _convert_float,
}
