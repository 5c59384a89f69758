"""The range of a float value, as far as constants and nearby clamps show. The value may also be NaN."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from pobi.ir.formats import number_of
from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op

_MAX_DEPTH = 4


class Bounds(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    @property
    def magnitude(self) -> float:
        return max(abs(self.low), abs(self.high))


def bounds_of(value: Value) -> Bounds:
    return _bounds(value, {}, _MAX_DEPTH)


def _finite(value: Value) -> float | None:
    return number_of(value) if isinstance(value, Const) and math.isfinite(number_of(value)) else None


def _bounds(value: Value, assumed: Mapping[Value, Bounds], depth: int) -> Bounds:
    """`assumed` is what the conditions of enclosing selects say."""
    number, instr = _finite(value), value.instr
    if number is not None:
        return Bounds(number, number)
    if value in assumed or instr is None or depth == 0:
        return assumed.get(value, Bounds())
    if instr.op is Op.SELECT:
        condition, if_true, if_false = instr.args
        first = _bounds(if_true, _assume(assumed, condition.instr, True), depth - 1)
        second = _bounds(if_false, _assume(assumed, condition.instr, False), depth - 1)
        return Bounds(min(first.low, second.low), max(first.high, second.high))
    if instr.op is Op.FLUSH:
        low, high = _bounds(instr.args[0], assumed, depth - 1)
        return Bounds(min(low, 0), max(high, 0))
    if instr.op in (Op.FMIN, Op.FMAX) and not instr.attrs.ftz:
        other, constant = sorted(instr.args, key=lambda arg: isinstance(arg, Const))
        if (limit := _finite(constant)) is not None:
            # The result is one of the operands, and the limit itself if the other is NaN.
            low, high = _bounds(other, assumed, depth - 1)
            return Bounds(min(low, limit), limit) if instr.op is Op.FMIN else Bounds(limit, max(high, limit))
    return Bounds()


def _assume(assumed: Mapping[Value, Bounds], test: Instr | None, holds: bool) -> Mapping[Value, Bounds]:
    if test is None or test.op not in (Op.FLT, Op.FLE) or test.attrs.ftz:
        return assumed
    lesser, greater = test.args if holds else reversed(test.args)
    if (limit := _finite(greater)) is not None:
        return {**assumed, lesser: assumed.get(lesser, Bounds())._replace(high=limit)}
    if (limit := _finite(lesser)) is not None:
        return {**assumed, greater: assumed.get(greater, Bounds())._replace(low=limit)}
    return assumed
