"""The general mode's scheduler, written in the IR. A whole warp runs it together:

    loop(position):
        lanes that are done exit
        each kind of warp operation runs for the lanes whose members have all arrived
        if some lane is ready:          those at the lowest segment run it
        else if some lane has paused:   the warp pauses, and those lanes become ready
        else if all are at a barrier:   the warp waits at a real one, and all become ready
        else:                           deadlock

Segments are numbered in program order, so taking the lowest lets lanes that fell behind catch up.
"""

from collections.abc import Callable
from typing import NamedTuple

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Block, Cell, Const, Edge, Function, Instr, Value
from pobi.ir.ops import WARP_OPS, Op
from pobi.ir.types import Combine, Fault, Type

# A position is a state in the top byte and a segment's number below it.
STATE_SHIFT = 24
SEGMENT_MASK = (1 << STATE_SHIFT) - 1
READY, PAUSED, AT_BARRIER, AT_FIRST_WARP_OP = range(4)
DONE = Const(Type.I32, -1)
_ALL_LANES = Const(Type.I32, -1)
_TRUE, _FALSE = Const(Type.PRED, 1), Const(Type.PRED, 0)


class Kind(NamedTuple):
    """Warp operations of one kind can meet each other."""

    op: Op
    attrs: Attrs
    operand_types: tuple[Type, ...]

    @staticmethod
    def of(instr: Instr) -> "Kind":
        return Kind(instr.op, instr.attrs, tuple(arg.type for arg in instr.args))


class Dispatcher:
    def __init__(self, function: Function, heads: list[Block], waits: list[Instr]) -> None:
        self._function = function
        self._numbers = {head: number for number, head in enumerate(heads)}
        self._ops = {wait.op for wait in waits}
        self._kinds = list(dict.fromkeys(Kind.of(wait) for wait in waits if wait.op in WARP_OPS))
        self._operands = {kind: [Cell(type) for type in kind.operand_types] for kind in self._kinds}
        self._vote = Cell(Type.PRED)
        self._outcome = Cell(Type.I32)
        self._header = function.add_block(Type.I32)
        self._build_loop()

    def start(self, builder: Builder) -> None:
        builder.jump(self._header, Const(Type.I32, 0))

    def go_to(self, builder: Builder, head: Block, state: int = READY) -> None:
        builder.jump(self._header, Const(Type.I32, state << STATE_SHIFT | self._numbers[head]))

    def finish(self, builder: Builder) -> None:
        builder.jump(self._header, DONE)

    def wait(self, builder: Builder, instr: Instr, resumption: Block) -> None:
        """Hand over the operands of an instruction that waits, and resume once it has been carried out."""
        if instr.op is Op.PAUSE:
            self.go_to(builder, resumption, PAUSED)
        elif instr.op in WARP_OPS:
            kind = Kind.of(instr)
            for cell, arg in zip(self._operands[kind], instr.args, strict=True):
                set_cell(builder, cell, arg)
            self.go_to(builder, resumption, AT_FIRST_WARP_OP + self._kinds.index(kind))
        else:
            if Op.BARRIER_COUNT in self._ops:
                set_cell(builder, self._vote, instr.args[0] if instr.args else _FALSE)
            self.go_to(builder, resumption, AT_BARRIER)

    def outcome(self, builder: Builder) -> Value:
        """The result of what the thread last waited for."""
        return get_cell(builder, self._outcome)

    def _build_loop(self) -> None:
        builder = Builder(self._function, self._header)
        position = self._header.params[0]
        self._divert(builder, builder.op(Op.EQ, position, DONE)).emit(Op.EXIT, [])
        for kind in self._kinds:
            position = self._run_warp_op(builder, kind, position)
        lowest = builder.op(Op.REDUCE, _ALL_LANES, position, attrs=Attrs(combine=Combine.UMIN))
        self._run_segment(self._divert(builder, has_state(builder, lowest, READY)), position, lowest)
        if Op.PAUSE in self._ops:
            pausing = self._divert(builder, has_state(builder, lowest, PAUSED))
            pausing.emit(Op.PAUSE, [])
            paused = has_state(pausing, position, PAUSED)
            pausing.jump(self._header, pausing.op(Op.SELECT, paused, made_ready(pausing, position), position))
        if not self._ops.isdisjoint({Op.BARRIER, Op.BARRIER_COUNT}):
            elsewhere = _ballot(builder, builder.invert(has_state(builder, position, AT_BARRIER)))
            self._run_barrier(self._divert(builder, builder.op(Op.EQ, elsewhere, 0)), position)
        builder.emit(Op.TRAP, [], attrs=Attrs(fault=Fault.DEADLOCK))

    def _divert(self, builder: Builder, condition: Value) -> Builder:
        """Branch. The builder goes on where the condition is false, and a new one where it is true."""
        diverted, rest = Builder(self._function), self._function.add_block()
        builder.branch(condition, diverted.block, rest)
        builder.block = rest
        return diverted

    def _update_if(
        self, builder: Builder, condition: Value, position: Value, update: Callable[[], Value]
    ) -> Value:
        """The position that `update` builds, where the condition holds, and else the old one."""
        body, join = self._function.add_block(), self._function.add_block(Type.I32)
        builder.branch(condition, body, Edge(join, [position]))
        builder.block = body
        builder.jump(join, update())
        builder.block = join
        return join.params[0]

    def _run_segment(self, builder: Builder, position: Value, lowest: Value) -> None:
        self._divert(builder, builder.op(Op.NE, position, lowest)).jump(self._header, position)
        *heads, last = self._numbers
        builder.switch(lowest, dict(enumerate(heads)), last)

    def _run_barrier(self, builder: Builder, position: Value) -> None:
        if Op.BARRIER_COUNT in self._ops:
            set_cell(builder, self._outcome, builder.op(Op.BARRIER_COUNT, get_cell(builder, self._vote)))
        else:
            builder.emit(Op.BARRIER, [])
        builder.jump(self._header, made_ready(builder, position))

    def _run_warp_op(self, builder: Builder, kind: Kind, position: Value) -> Value:
        alive = _ballot(builder, _TRUE)
        is_here = has_state(builder, position, AT_FIRST_WARP_OP + self._kinds.index(kind))
        here = _ballot(builder, is_here)

        def run_if_complete() -> Value:
            operands = [get_cell(builder, cell) for cell in self._operands[kind]]
            # A member that waits with another mask is at an earlier operation, and has yet to arrive.
            arrived = builder.op(Op.MATCH, here, operands[0])
            missing = builder.op(Op.AND, builder.op(Op.AND, operands[0], alive), builder.invert(arrived))
            return self._update_if(builder, builder.op(Op.EQ, missing, 0), position, lambda: run(operands))

        def run(operands: list[Value]) -> Value:
            result_types = [Type.I32] if kind.op.results else []
            for result in builder.emit(kind.op, operands, result_types, kind.attrs).results:
                set_cell(builder, self._outcome, result)
            return made_ready(builder, position)

        return self._update_if(builder, is_here, position, run_if_complete)


def has_state(builder: Builder, position: Value, state: int) -> Value:
    return builder.op(Op.EQ, builder.op(Op.LSHR, position, STATE_SHIFT), state)


def made_ready(builder: Builder, position: Value) -> Value:
    return builder.op(Op.AND, position, SEGMENT_MASK)


def _ballot(builder: Builder, condition: Value) -> Value:
    return builder.op(Op.BALLOT, _ALL_LANES, condition)


def get_cell(builder: Builder, cell: Cell) -> Value:
    return builder.op(Op.GET, to=cell.type, attrs=Attrs(cell=cell))


def set_cell(builder: Builder, cell: Cell, value: Value) -> None:
    builder.emit(Op.SET, [value], attrs=Attrs(cell=cell))
