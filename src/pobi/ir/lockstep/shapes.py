"""How a value varies across the lanes of a warp, and how each operation changes that."""

from collections.abc import Callable
from typing import NamedTuple

from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import SMALL_LIMIT, Op
from pobi.ir.types import WARP_SIZE, Special, Type

_ALL_ZEROS = 64


class Shape(NamedTuple):
    """Lane i of the value is `base + stride * i`, wrapping, in every active lane.

    If `exact`, that is proved, and `zeros` low bits of the base are known to be 0. Otherwise it is a
    guess that code may use only after testing it. A stride of None claims nothing.
    """

    stride: int | None
    exact: bool = False
    zeros: int = 0

    @property
    def is_uniform(self) -> bool:
        return self.exact and self.stride == 0

    def guessed(self) -> "Shape":
        return Shape(self.stride)

    def join(self, other: "Shape") -> "Shape":
        if self.stride != other.stride:
            return VARYING
        if self.exact and other.exact:
            return Shape(self.stride, True, min(self.zeros, other.zeros))
        return self.guessed()


VARYING = Shape(None)
UNIFORM = Shape(0, True)
LIKELY_UNIFORM = Shape(0)


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else _ALL_ZEROS


def constant_shape(constant: Const) -> Shape:
    return Shape(0, True, trailing_zeros(constant.bits))


def pure_shape(instr: Instr, args: list[Shape], width: int) -> Shape:
    """The shape of a pure instruction's result in a warp of `width` lanes.

    An exact result always has exact operands, and its base is the operation applied to their bases.
    """
    rule = _RULES.get(instr.op)
    shape = rule(_Operands(instr, args, width)) if rule else VARYING
    if not shape.exact and all(arg.stride == 0 for arg in args):
        shape = UNIFORM if all(arg.exact for arg in args) else LIKELY_UNIFORM
    return fit(shape, instr.result.type)


def fit(shape: Shape, type: Type) -> Shape:
    """Wrap the stride to the type. Only integers have strides, or guesses worth keeping."""
    if not type.is_int:
        return UNIFORM if shape.is_uniform else VARYING
    if shape.stride is None:
        return VARYING
    return Shape(type.signed(shape.stride), shape.exact, shape.zeros if shape.exact else 0)


class _Operands:
    def __init__(self, instr: Instr, shapes: list[Shape], width: int) -> None:
        self.instr = instr
        self.shapes = shapes
        self.width = width
        self.left = shapes[0] if shapes else VARYING
        self.right = shapes[-1] if shapes else VARYING
        last = instr.args[-1] if shapes else None
        self.constant = last.bits if isinstance(last, Const) else None

    def span(self, shape: Shape) -> int:
        """The size of the aligned power-of-two range that holds all lanes of a rising value, or else 0.

        Lanes then differ only in the bits below the span, and no carry leaves those bits.
        """
        stride = shape.stride
        if not shape.exact or stride is None or stride <= 0 or stride & (stride - 1):
            return 0
        span = stride * self.width
        fits = span <= 1 << (self.instr.args[0].type.bits - 1)
        return span if fits and shape.zeros >= trailing_zeros(span) else 0

    def reach(self) -> int | None:
        """How far apart the left operand's lanes probably lie."""
        return None if self.left.stride is None else abs(self.left.stride) * self.width


def _sum(operands: _Operands) -> Shape:
    left, right = operands.shapes
    if left.stride is None or right.stride is None:
        return VARYING
    stride = left.stride + right.stride if operands.instr.op is Op.ADD else left.stride - right.stride
    return Shape(stride, left.exact and right.exact, min(left.zeros, right.zeros))


def _scaled(shape: Shape, factor: int) -> Shape:
    if shape.stride is None:
        return VARYING
    return Shape(shape.stride * factor, shape.exact, min(shape.zeros + trailing_zeros(factor), _ALL_ZEROS))


def _product(operands: _Operands) -> Shape:
    left, right = operands.shapes
    if operands.constant is not None:
        return _scaled(left, operands.constant)
    if left.is_uniform and right.is_uniform:
        return Shape(0, True, min(left.zeros + right.zeros, _ALL_ZEROS))
    return VARYING


def _shift_left(operands: _Operands) -> Shape:
    count = operands.constant
    return VARYING if count is None else _scaled(operands.left, 1 << min(count, _ALL_ZEROS))


def _shift_right(operands: _Operands) -> Shape:
    left, count = operands.left, operands.constant
    if count is None:
        return _quotient(operands, None)
    count = min(count, _ALL_ZEROS)
    if left.stride and trailing_zeros(left.stride) >= count:
        return Shape(left.stride >> count, bool(operands.span(left)), max(left.zeros - count, 0))
    return _quotient(operands, 1 << count)


def _divide(operands: _Operands) -> Shape:
    shape = _quotient(operands, operands.constant)
    return shape if operands.instr.op is Op.UDIV else shape.guessed()


def _quotient(operands: _Operands, divisor: int | None) -> Shape:
    """An index divided by a row's length is the row, which a warp rarely leaves."""
    span, reach = operands.span(operands.left), operands.reach()
    if span and divisor and divisor % span == 0:
        return UNIFORM
    if reach is None or operands.right.stride != 0 or (divisor is not None and divisor < reach):
        return VARYING
    return LIKELY_UNIFORM


def _remainder(operands: _Operands) -> Shape:
    row = _quotient(operands, operands.constant)
    if row.exact and operands.instr.op is Op.UREM:
        return Shape(operands.left.stride, True, trailing_zeros(operands.span(operands.left)))
    return VARYING if row.stride is None else operands.left.guessed()


def _high_product(operands: _Operands) -> Shape:
    """Compilers divide by multiplying with a reciprocal."""
    return LIKELY_UNIFORM if operands.left.stride is not None and operands.right.stride == 0 else VARYING


def _and(operands: _Operands) -> Shape:
    left, mask, reach = operands.left, operands.constant, operands.reach()
    if left.stride is None or reach is None or operands.right.stride != 0:
        return VARYING
    if mask is None:
        return left.guessed()
    zeros = max(left.zeros, trailing_zeros(mask))
    exact = left.is_uniform or bool(operands.span(left))
    lane_bits = reach - abs(left.stride)
    if mask & lane_bits == lane_bits:
        return Shape(left.stride, exact, zeros)
    return Shape(0, exact, zeros) if mask & (reach - 1) == 0 else VARYING


def _or(operands: _Operands) -> Shape:
    """Compilers add with `or` when the operands have no bit in common."""
    moving, fixed = sorted(operands.shapes, key=lambda shape: shape.stride == 0)
    if moving.stride is None or fixed.stride != 0:
        return VARYING
    span, bits = operands.span(moving), operands.constant
    above_lanes = span and fixed.zeros >= trailing_zeros(span)
    below_lanes = bits is not None and bits < 1 << trailing_zeros(moving.stride)
    exact = moving.exact and fixed.exact and bool(above_lanes or below_lanes or moving.stride == 0)
    return Shape(moving.stride, exact, min(moving.zeros, fixed.zeros))


def _extend(operands: _Operands) -> Shape:
    """Widening keeps the stride only if the value does not wrap inside the warp."""
    left = operands.left
    is_far_from_wrapping = operands.instr.attrs.small and (operands.reach() or 0) < SMALL_LIMIT
    return left if left.is_uniform or operands.span(left) or is_far_from_wrapping else left.guessed()


def _clamp(operands: _Operands) -> Shape:
    """A bound applies to few warps, so guess that the operand that moves comes through."""
    strides = {shape.stride for shape in operands.shapes[-2:]}
    moving = strides - {0} or strides
    return Shape(moving.pop()) if len(moving) == 1 else VARYING


def _select(operands: _Operands) -> Shape:
    condition, if_true, if_false = operands.shapes
    joined = if_true.join(if_false)
    return joined if condition.is_uniform and joined.exact else _clamp(operands)


def _compare(operands: _Operands) -> Shape:
    """A test such as `thread < 32` cannot fall between the lanes of an aligned warp."""
    instr = operands.instr
    strict = instr.op in (Op.SLT, Op.ULT)
    for moving in (0, 1):
        span, bound, bound_shape = (
            operands.span(operands.shapes[moving]),
            instr.args[1 - moving],
            operands.shapes[1 - moving],
        )
        if not span or not bound_shape.is_uniform:
            continue
        # `x < bound` and `bound <= x` change at the bound; `x <= bound` and `bound < x` just above it.
        if strict == (moving == 0):
            return UNIFORM if bound_shape.zeros >= trailing_zeros(span) else VARYING
        return UNIFORM if isinstance(bound, Const) and (bound.bits + 1) % span == 0 else VARYING
    return VARYING


def _special(operands: _Operands) -> Shape:
    special = operands.instr.attrs.special
    if operands.width == 1:
        return UNIFORM
    if special is Special.LANE and operands.width == WARP_SIZE:
        return Shape(1, True, _ALL_ZEROS)
    if special in (Special.THREAD, Special.LANE):
        return Shape(1, True, trailing_zeros(operands.width))
    assert special not in (Special.THREAD_X, Special.THREAD_Y, Special.THREAD_Z), "run `specialize` first"
    return UNIFORM


_RULES: dict[Op, Callable[[_Operands], Shape]] = {
    **dict.fromkeys((Op.ADD, Op.SUB), _sum),
    **dict.fromkeys((Op.LSHR, Op.ASHR), _shift_right),
    **dict.fromkeys((Op.UDIV, Op.SDIV), _divide),
    **dict.fromkeys((Op.UREM, Op.SREM), _remainder),
    **dict.fromkeys((Op.UMUL_HIGH, Op.SMUL_HIGH), _high_product),
    **dict.fromkeys((Op.ZEXT, Op.SEXT), _extend),
    **dict.fromkeys((Op.SMIN, Op.SMAX, Op.UMIN, Op.UMAX), _clamp),
    **dict.fromkeys((Op.SLT, Op.SLE, Op.ULT, Op.ULE), _compare),
    Op.MUL: _product,
    Op.SHL: _shift_left,
    Op.AND: _and,
    Op.OR: _or,
    Op.TRUNC: lambda operands: operands.left,
    Op.SELECT: _select,
    Op.SPECIAL: _special,
}
