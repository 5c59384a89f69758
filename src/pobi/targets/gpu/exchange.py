"""Warp operations through shared memory, for threads that are not in lockstep.

Each thread offers its operand in a slot of its own. After a barrier, each works out its result from the
slots of its warp.
"""

from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder
from pobi.ir.flow import expand, repeat
from pobi.ir.nodes import Attrs, Const, Instr, Program, Value
from pobi.ir.ops import WARP_OPS, Op
from pobi.ir.types import REDUCTION_IDENTITIES, WARP_SIZE, Special, Type
from pobi.targets.gpu.lower_atomics import combined
from pobi.targets.gpu.scratch import SharedArray


def lane_number(code: Builder) -> Value:
    return code.op(Op.AND, code.special(Special.THREAD), WARP_SIZE - 1)


def lanes_in_warp(code: Builder) -> Value:
    """A block's last warp may be short."""
    return code.op(Op.UMIN, code.op(Op.SUB, code.block_threads(), _thread_at(code, 0)), WARP_SIZE)


def lanes_where(code: Builder, holds: Callable[[Value], Value]) -> Value:
    """The mask of the warp's lanes for which `holds(thread)`."""

    def add_lane(lane: Value, state: list[Value]) -> list[Value]:
        bit = code.op(Op.SELECT, holds(_thread_at(code, lane)), code.op(Op.SHL, 1, lane), 0)
        return [code.op(Op.OR, state[0], bit)]

    return repeat(code, lanes_in_warp(code), [Const(Type.I32, 0)], add_lane)[0]


def _thread_at(code: Builder, lane: Value | int) -> Value:
    return code.op(Op.ADD, code.op(Op.AND, code.special(Special.THREAD), -WARP_SIZE), lane)


class Exchange:
    def __init__(self, program: Program, threads: int) -> None:
        """`threads` is a whole number of warps."""
        operations = [instr for instr in program.kernel.instructions() if instr.op is Op.MATCH]
        is_wide = any(instr.args[1].type is Type.I64 for instr in operations)
        self._slots = SharedArray(program, "warp.operands", Type.I64 if is_wide else Type.I32, threads)

    def offer(self, code: Builder, operands: Sequence[Value]) -> None:
        if len(operands) > 1:
            self._slots.store(code, self._widened(code, operands[1]), code.special(Special.THREAD))

    def result(self, code: Builder, op: Op, attrs: Attrs, operands: Sequence[Value], members: Value) -> Value:
        """For any warp operation but `warp_sync`. `members` are the lanes that take part."""
        if op is Op.SHUFFLE:
            return self._word(code, _thread_at(code, code.op(Op.AND, operands[2], WARP_SIZE - 1)))
        if op is Op.REDUCE:
            return self._reduce(code, attrs, members)
        wanted = self._widened(code, operands[1]) if op is Op.MATCH else Const(self._slots.type, 1)
        equal = lanes_where(code, lambda thread: code.op(Op.EQ, self._slots.load(code, thread), wanted))
        return code.op(Op.AND, equal, members)

    def _reduce(self, code: Builder, attrs: Attrs, members: Value) -> Value:
        def add_lane(lane: Value, state: list[Value]) -> list[Value]:
            is_member = code.op(Op.NE, code.op(Op.AND, code.op(Op.LSHR, members, lane), 1), 0)
            total = combined(code, attrs.combine, state[0], self._word(code, _thread_at(code, lane)))
            return [code.op(Op.SELECT, is_member, total, state[0])]

        identity = Const(Type.I32, REDUCTION_IDENTITIES.get(attrs.combine, 0))
        return repeat(code, lanes_in_warp(code), [identity], add_lane)[0]

    def _word(self, code: Builder, thread: Value) -> Value:
        return code.resize(self._slots.load(code, thread), Type.I32)

    def _widened(self, code: Builder, value: Value) -> Value:
        if value.type is Type.PRED:
            return code.op(Op.SELECT, value, 1, 0, to=self._slots.type)
        return code.resize(value, self._slots.type)


def lower_uniform(program: Program, threads: int) -> bool:
    """For a kernel in which the whole block comes to each warp operation and pause together."""
    exchange = Exchange(program, threads)

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op is Op.ACTIVE_MASK:
            return [_all_lanes(code)]
        if instr.op not in WARP_OPS and instr.op is not Op.PAUSE:
            return None
        exchange.offer(code, instr.args)
        code.emit(Op.BARRIER, [])
        if not instr.results:
            return []
        members = code.op(Op.AND, instr.args[0], _all_lanes(code))
        result = exchange.result(code, instr.op, instr.attrs, instr.args, members)
        code.emit(Op.BARRIER, [])
        return [result]

    return expand(program.kernel, expansion)


def _all_lanes(code: Builder) -> Value:
    return code.invert(code.op(Op.SHL, -1, lanes_in_warp(code)))
