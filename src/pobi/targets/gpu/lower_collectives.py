"""Reduces the operations that combine several threads' values to barriers, ballots and shuffles."""

from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder
from pobi.ir.flow import choose, do_while, expand, only_if
from pobi.ir.nodes import Attrs, Const, Function, Instr, Program, Value
from pobi.ir.ops import Op
from pobi.ir.types import REDUCTION_IDENTITIES, WARP_SIZE, Ordering, Scope, Space, Type
from pobi.targets.gpu.exchange import lane_number
from pobi.targets.gpu.lower_atomics import combined
from pobi.targets.gpu.scratch import SharedArray

_TRUE, _ONE = Const(Type.PRED, 1), Const(Type.I32, 1)
_COUNT = Attrs(space=Space.SHARED, ordering=Ordering.RELAXED, scope=Scope.BLOCK)


def lower_counts(program: Program) -> bool:
    """Every thread clears the counter, because any one of them may have exited."""
    counter = SharedArray(program, "barrier.count", Type.I32)

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op is not Op.BARRIER_COUNT:
            return None
        counter.store(code, 0)
        code.emit(Op.BARRIER, [])
        with only_if(code, instr.args[0]):
            code.op(Op.ATOMIC, counter.address(code), _ONE, attrs=_COUNT)
        code.emit(Op.BARRIER, [])
        count = counter.load(code)
        code.emit(Op.BARRIER, [])
        return [count]

    return expand(program.kernel, expansion)


def lower_in_lockstep(function: Function, keep: Callable[[Instr], bool]) -> bool:
    """For lanes that provably meet at each warp operation."""

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op not in (Op.MATCH, Op.REDUCE) or keep(instr):
            return None
        members = code.op(Op.BALLOT, instr.args[0], _TRUE)
        return [_match(code, instr, members) if instr.op is Op.MATCH else _reduce(code, instr, members)]

    return expand(function, expansion)


def _match(code: Builder, instr: Instr, members: Value) -> Value:
    """Each round settles the lanes that agree with the first one left."""
    mask, value = instr.args

    def settle(state: list[Value]) -> tuple[Value, list[Value]]:
        left, result = state
        agrees = _equals_lane(code, mask, value, _first_lane(code, left))
        group = code.op(Op.BALLOT, mask, agrees)
        left = code.op(Op.AND, left, code.invert(group))
        return code.op(Op.NE, left, 0), [left, code.op(Op.SELECT, agrees, group, result)]

    return do_while(code, [members, members], settle)[1]


def _equals_lane(code: Builder, mask: Value, value: Value, lane: Value) -> Value:
    agrees: Value = _TRUE
    for shift in range(0, value.type.bits, 32):
        word = code.resize(code.op(Op.LSHR, value, shift), Type.I32)
        agrees = code.op(Op.AND, agrees, code.op(Op.EQ, word, code.op(Op.SHUFFLE, mask, word, lane)))
    return agrees


def _reduce(code: Builder, instr: Instr, members: Value) -> Value:
    mask, value = instr.args
    how = instr.attrs.combine

    def by_halves() -> list[Value]:
        total, lane = value, lane_number(code)
        for step in range(WARP_SIZE.bit_length() - 1):
            other = code.op(Op.SHUFFLE, mask, total, code.op(Op.XOR, lane, 1 << step))
            total = combined(code, how, total, other)
        return [total]

    def take_one(state: list[Value]) -> tuple[Value, list[Value]]:
        left, total = state
        total = combined(code, how, total, code.op(Op.SHUFFLE, mask, value, _first_lane(code, left)))
        left = code.op(Op.AND, left, code.op(Op.SUB, left, 1))
        return code.op(Op.NE, left, 0), [left, total]

    def one_by_one() -> list[Value]:
        """An absent lane cannot pass on a partial result."""
        return do_while(code, [members, Const(Type.I32, REDUCTION_IDENTITIES.get(how, 0))], take_one)[1:]

    return choose(code, code.op(Op.EQ, members, -1), by_halves, one_by_one)[0]


def _first_lane(code: Builder, lanes: Value) -> Value:
    return code.op(Op.CLZ, code.op(Op.BIT_REVERSE, lanes))
