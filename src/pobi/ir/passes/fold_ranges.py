"""Uses the bounds of integers: drops tests that cannot fail, and makes index arithmetic plain again.

Signed operations on values that are never negative become unsigned, a multiplication by a reciprocal becomes
the division that it stands for, and an extension that cannot wrap is marked `small`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value
from pobi.ir.ops import SMALL_LIMIT, Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.ranges import Range, Ranges, whole
from pobi.ir.types import Special, Type

_UNSIGNED_TWINS = {Op.ASHR: Op.LSHR, Op.SDIV: Op.UDIV, Op.SREM: Op.UREM}
_SMALL = Range(-SMALL_LIMIT, SMALL_LIMIT)


class _Scaled(NamedTuple):
    """`value * factor >> shift`, with no wrapping."""

    value: Value
    factor: int
    shift: int


def run(function: Function, specials: Mapping[Special, Range]) -> bool:
    ranges = Ranges(function, specials)

    def rule(builder: Builder, instr: Instr) -> Value | None:
        if not instr.op.is_pure or instr.result.type.is_float:
            return None
        if (only := ranges[instr.result].only) is not None:
            return Const(instr.result.type, only)
        return _division(builder, instr, ranges) or _plainer(builder, instr, ranges)

    # A shuffle of a constant stays, since threads meet there. Libraries so mark a value as uniform.
    shuffled = (instr.result for instr in function.instructions() if instr.op is Op.SHUFFLE)
    constants: dict[Value, Value] = {
        value: Const(value.type, only) for value in shuffled if (only := ranges[value].only) is not None
    }
    changed = rewrite(function, rule)
    function.replace(constants)
    return changed or bool(constants)


def _plainer(builder: Builder, instr: Instr, ranges: Ranges) -> Value | None:
    operands = [ranges[arg] for arg in instr.args]
    is_natural = all(operand.low >= 0 for operand in operands)
    if instr.op in _UNSIGNED_TWINS and is_natural:
        return builder.op(_UNSIGNED_TWINS[instr.op], *instr.args)
    is_signed = instr.op is Op.SEXT or (instr.op is Op.ZEXT and is_natural)
    if is_signed and instr.args[0].type is Type.I32 and not instr.attrs.small and _SMALL.holds(operands[0]):
        return builder.op(Op.SEXT, instr.args[0], to=instr.result.type, attrs=Attrs(small=True))
    if instr.op in (Op.SMIN, Op.SMAX) or (instr.op in (Op.UMIN, Op.UMAX) and is_natural):
        lesser, greater = sorted(instr.args, key=ranges.__getitem__)
        if ranges[lesser].high <= ranges[greater].low:
            return lesser if instr.op in (Op.SMIN, Op.UMIN) else greater
    return None


def _division(builder: Builder, instr: Instr, ranges: Ranges) -> Value | None:
    is_last_step = instr.op in (Op.LSHR, Op.ASHR)
    scaled = _as_scaled(instr.result, ranges) if is_last_step else None
    if scaled is None or scaled.factor <= 1:
        return None
    divisor = -(-(1 << scaled.shift) // scaled.factor)
    excess = divisor * scaled.factor - (1 << scaled.shift)
    dividend = scaled.value
    if excess * ranges[dividend].high >= 1 << scaled.shift or divisor > whole(dividend.type).high:
        return None
    quotient = builder.op(Op.UDIV, dividend, divisor)
    return builder.resize(quotient, instr.result.type)


def _as_scaled(value: Value, ranges: Ranges) -> _Scaled | None:
    instr = value.instr
    if instr is None or len(instr.args) != 2 or not instr.op.is_pure:
        return None
    if min(ranges[value].low, ranges[instr.args[0]].low) < 0:
        return None
    left, right = instr.args
    if instr.op is Op.ADD:
        # A factor of 33 bits is applied as its low 32, and the value once more.
        for product, addend in (instr.args, instr.args[::-1]):
            is_product = product.instr is not None and product.instr.op is Op.UMUL_HIGH
            if is_product and (inner := _as_scaled(product, ranges)) and inner.value is addend:
                return inner._replace(factor=inner.factor + (1 << inner.shift))
    if not isinstance(right, Const):
        return None
    if instr.op is Op.UMUL_HIGH or (instr.op is Op.SMUL_HIGH and right.signed > 0):
        return _Scaled(left, right.bits, left.type.bits)
    if instr.op is Op.MUL and left.instr is not None and left.instr.op in (Op.ZEXT, Op.SEXT):
        narrow = left.instr.args[0]
        return _Scaled(narrow, right.signed, 0) if ranges[narrow].low >= 0 else None
    if instr.op in (Op.LSHR, Op.ASHR) and right.bits < left.type.bits and (inner := _as_scaled(left, ranges)):
        return inner._replace(shift=inner.shift + right.bits)
    return None
