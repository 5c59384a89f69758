"""Bounds on a kernel's integers, from those on its thread and block indices.

One pass over the blocks finds them. A loop's variable has bounds only if the loop counts up to a limit,
or down to zero.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from pobi.ir.cfg import Dominators, incoming_edges
from pobi.ir.nodes import Block, Const, Edge, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Special, Type


class Range(NamedTuple):
    """Both ends are included. Integers are read as signed, and predicates as 0 or 1."""

    low: int
    high: int

    @property
    def only(self) -> int | None:
        return self.low if self.low == self.high else None

    def hull(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))

    def holds(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high


class _Counter(NamedTuple):
    value: Value
    start: Range
    step: Range
    following: Value  # its value in the next trip


_FALSE, _TRUE, _EITHER = Range(0, 0), Range(1, 1), Range(0, 1)


def whole(type: Type) -> Range:
    return _EITHER if type is Type.PRED else Range(-1 << type.bits - 1, (1 << type.bits - 1) - 1)


class Ranges:
    def __init__(self, function: Function, specials: Mapping[Special, Range]) -> None:
        self._specials = specials
        self._found: dict[Value, Range] = {}
        self._dominators = Dominators(function.entry)
        incoming = incoming_edges(function)
        for block in self._dominators.order:
            self._enter(block, incoming[block])
            for instr in block.instrs:
                if instr.op.is_pure:
                    self._record(instr.result, self._of_result(instr))
                elif instr.op is Op.SHUFFLE:
                    self._record(instr.result, self[instr.args[1]])

    def __getitem__(self, value: Value) -> Range:
        if isinstance(value, Const):
            number = value.signed if value.type.is_int else value.bits
            return Range(number, number)
        return self._found.get(value) or whole(value.type)

    def _record(self, value: Value, found: Range | None) -> None:
        """A result that may not fit its type may have wrapped, and so be anything."""
        if found and not value.type.is_float and whole(value.type).holds(found):
            self._found[value] = found

    def _of_result(self, instr: Instr) -> Range | None:
        if instr.op is Op.SPECIAL:
            return self._specials.get(instr.attrs.special)
        rule = _RULES.get(instr.op)
        return rule(instr, *(self[arg] for arg in instr.args)) if rule else None

    def _enter(self, block: Block, incoming: list[tuple[Block, Edge]]) -> None:
        order = self._dominators.position
        entries = [edge for source, edge in incoming if source in order and order[source] < order[block]]
        repeats = [(source, edge) for source, edge in incoming if edge not in entries]
        columns = zip(block.params, *(edge.args for edge in entries), strict=True) if entries else ()
        starts = {param: reduce(Range.hull, map(self.__getitem__, args)) for param, *args in columns}
        if not repeats:
            for param, start in starts.items():
                self._record(param, start)
        elif len(repeats) == 1 and starts:
            self._bound_counters(starts, *repeats[0])

    def _bound_counters(self, starts: dict[Value, Range], latch: Block, edge: Edge) -> None:
        """The counter that the loop tests limits the trips, and so bounds the others."""
        counters = [
            _Counter(param, start, self[following.instr.args[1]], following)
            for (param, start), following in zip(starts.items(), edge.args, strict=True)
            if following.instr is not None
            and following.instr.op is Op.ADD
            and following.instr.args[0] is param
        ]
        guard = self._test_before(latch, edge)
        for tested in counters:
            if guard and (bounds := self._of_tested(tested, *guard)):
                steps = (bounds.high - bounds.low) // min(map(abs, tested.step))
                for value, start, step, _ in counters:
                    moved = Range(start.low + steps * step.low, start.high + steps * step.high)
                    self._record(value, bounds if value is tested.value else start.hull(moved))

    def _test_before(self, source: Block, edge: Edge) -> tuple[Instr, bool] | None:
        """The comparison that sends threads along an edge, and the result that it has for them."""
        if source.terminator.op is Op.JUMP and len(before := self._dominators.predecessors[source]) == 1:
            [edge] = (each for each in before[0].edges if each.target is source)
            source = before[0]
        test = source.terminator.args[0].instr if source.terminator.op is Op.BRANCH else None
        outcome = edge is source.edges[0]
        if test and test.op is Op.XOR and test.args[1] == Const(Type.PRED, 1):
            test, outcome = test.args[0].instr, not outcome
        return (test, outcome) if test else None

    def _of_tested(self, counter: _Counter, test: Instr, outcome: bool) -> Range | None:
        value, start, step, following = counter
        if step.only == -1 and test.op in (Op.EQ, Op.NE) and test.args == [following, Const(value.type, 0)]:
            return Range(1, start.high) if start.low > 0 and outcome == (test.op is Op.NE) else None
        if step.low <= 0 or len(test.args) != 2:
            return None
        is_tested_early = value in test.args
        last = self._last_to_pass(value if is_tested_early else following, test, outcome, start, step)
        if last is None:
            return None
        last += step.high * is_tested_early
        bounds = Range(start.low, max(start.high, last))
        return bounds if bounds.high + step.high <= whole(value.type).high else None

    def _last_to_pass(
        self, value: Value, test: Instr, outcome: bool, start: Range, step: Range
    ) -> int | None:
        """The largest that a rising value can be when the test has that outcome."""
        if test.op in (Op.EQ, Op.NE):
            limit = self[test.args[1]].only
            is_met = limit is not None and start.high < limit and _divides_distance(step, start, limit)
            goes_on_until_met = test.args[0] is value and outcome == (test.op is Op.NE)
            return limit - step.low if limit is not None and is_met and goes_on_until_met else None
        lesser, greater = test.args if outcome else reversed(test.args)
        if test.op not in (Op.SLT, Op.SLE, Op.ULT, Op.ULE) or lesser is not value:
            return None
        if test.op in (Op.ULT, Op.ULE) and min(start.low, self[greater].low) < 0:
            return None
        is_strict = outcome == (test.op in (Op.SLT, Op.ULT))
        return self[greater].high - is_strict


def _divides_distance(step: Range, start: Range, limit: int) -> bool:
    if step.only is None:
        return False
    return step.only == 1 or (start.only is not None and (limit - start.only) % step.only == 0)


def _unsigned(operand: Range, type: Type) -> Range:
    if operand.low >= 0:
        return operand
    size = 1 << type.bits
    return Range(operand.low + size, operand.high + size) if operand.high < 0 else Range(0, size - 1)


def _product(_: Instr, left: Range, right: Range) -> Range:
    corners = [first * second for first in left for second in right]
    return Range(min(corners), max(corners))


def _high_product(instr: Instr, left: Range, right: Range) -> Range:
    type = instr.result.type
    if instr.op is Op.UMUL_HIGH:
        left, right = _unsigned(left, type), _unsigned(right, type)
    low, high = _product(instr, left, right)
    return Range(low >> type.bits, high >> type.bits)


def _shift(instr: Instr, value: Range, count: Range) -> Range | None:
    type = instr.result.type
    if count.only is None or not 0 <= count.only < type.bits:
        return None
    if instr.op is Op.SHL:
        return Range(value.low << count.only, value.high << count.only)
    low, high = _unsigned(value, type) if instr.op is Op.LSHR else value
    return Range(low >> count.only, high >> count.only)


def _quotient(_: Instr, dividend: Range, divisor: Range) -> Range | None:
    if dividend.low < 0 or divisor.low <= 0:
        return None
    return Range(dividend.low // divisor.high, dividend.high // divisor.low)


def _remainder(instr: Instr, dividend: Range, divisor: Range) -> Range | None:
    if divisor.low <= 0 or (dividend.low < 0 and instr.op is Op.SREM):
        return None
    return Range(0, min(_unsigned(dividend, instr.result.type).high, divisor.high - 1))


def _and(instr: Instr, left: Range, right: Range) -> Range | None:
    if instr.result.type is Type.PRED:
        return Range(left.low & right.low, left.high & right.high)
    highs = [operand.high for operand in (left, right) if operand.low >= 0]
    return Range(0, min(highs)) if highs else None


def _or(instr: Instr, left: Range, right: Range) -> Range | None:
    if min(left.low, right.low) < 0:
        return None
    if instr.op is Op.XOR and left.only is not None and right.only is not None:
        return Range(left.only ^ right.only, left.only ^ right.only)
    all_ones = (1 << max(left.high, right.high).bit_length()) - 1
    low = max(left.low, right.low) if instr.op is Op.OR else 0
    return Range(low, min(all_ones, left.high + right.high))


def _extreme(instr: Instr, left: Range, right: Range) -> Range:
    if instr.op in (Op.UMIN, Op.UMAX):
        left, right = _unsigned(left, instr.result.type), _unsigned(right, instr.result.type)
    pick = min if instr.op in (Op.SMIN, Op.UMIN) else max
    return Range(pick(left.low, right.low), pick(left.high, right.high))


def _ordering(instr: Instr, left: Range, right: Range) -> Range:
    if instr.op in (Op.ULT, Op.ULE):
        left, right = _unsigned(left, instr.args[0].type), _unsigned(right, instr.args[0].type)
    gap = instr.op in (Op.SLT, Op.ULT)
    if left.high + gap <= right.low:
        return _TRUE
    return _FALSE if left.low + gap > right.high else _EITHER


def _equality(instr: Instr, left: Range, right: Range) -> Range:
    if_equal, if_not = (_TRUE, _FALSE) if instr.op is Op.EQ else (_FALSE, _TRUE)
    if left.high < right.low or right.high < left.low:
        return if_not
    return if_equal if left == right and left.only is not None else _EITHER


def _select(_: Instr, condition: Range, if_true: Range, if_false: Range) -> Range:
    return {_TRUE: if_true, _FALSE: if_false}.get(condition) or if_true.hull(if_false)


_RULES: dict[Op, Callable[..., Range | None]] = {
    Op.ADD: lambda _, left, right: Range(left.low + right.low, left.high + right.high),
    Op.SUB: lambda _, left, right: Range(left.low - right.high, left.high - right.low),
    Op.MUL: _product,
    Op.AND: _and,
    Op.SELECT: _select,
    Op.ZEXT: lambda instr, value: _unsigned(value, instr.args[0].type),
    **dict.fromkeys((Op.SEXT, Op.TRUNC), lambda _, value: value),
    **dict.fromkeys((Op.UMUL_HIGH, Op.SMUL_HIGH), _high_product),
    **dict.fromkeys((Op.SHL, Op.LSHR, Op.ASHR), _shift),
    **dict.fromkeys((Op.UDIV, Op.SDIV), _quotient),
    **dict.fromkeys((Op.UREM, Op.SREM), _remainder),
    **dict.fromkeys((Op.OR, Op.XOR), _or),
    **dict.fromkeys((Op.SMIN, Op.SMAX, Op.UMIN, Op.UMAX), _extreme),
    **dict.fromkeys((Op.SLT, Op.SLE, Op.ULT, Op.ULE), _ordering),
    **dict.fromkeys((Op.EQ, Op.NE), _equality),
}
