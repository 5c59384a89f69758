"""The general mode's scheduler for hardware where only a barrier of the whole block can be trusted.

Every thread goes round this loop until all are done, so each barrier is reached by all of them:

    run segments until this thread waits or is done
    publish what it waits for
    barrier
    go on if it only paused, if its warp operation's members are all there, or if all wait at a barrier
    barrier
    if no thread went on: exit, which is a deadlock for any that are not done
"""

from pobi.ir.builder import Builder
from pobi.ir.flow import only_if
from pobi.ir.lockstep.dispatcher import (
    AT_BARRIER,
    AT_FIRST_WARP_OP,
    DONE,
    PAUSED,
    READY,
    STATE_SHIFT,
    Dispatcher,
    Kind,
    get_cell,
    has_state,
    made_ready,
    set_cell,
)
from pobi.ir.nodes import Attrs, Block, Cell, Const, Function, Instr, Program, Value
from pobi.ir.ops import Op
from pobi.ir.types import Fault, Special, Type
from pobi.targets.gpu.exchange import Exchange, lanes_where
from pobi.targets.gpu.scratch import SharedArray

_ZERO = Const(Type.I32, 0)


class Board:
    """What threads publish. A flag is raised by storing the round's number, so it never needs clearing."""

    def __init__(self, program: Program, threads: int) -> None:
        self.exchange = Exchange(program, threads)
        self.states = SharedArray(program, "dispatch.states", Type.I8, threads)
        self.masks = SharedArray(program, "dispatch.masks", Type.I32, threads)
        self.some_are_busy = SharedArray(program, "dispatch.busy", Type.I32)
        self.some_went_on = SharedArray(program, "dispatch.moved", Type.I32)


class BlockDispatcher(Dispatcher):
    """Needs `barrier_count` to have been lowered. A `match` with an empty mask waits for nobody."""

    def __init__(self, board: Board, function: Function, heads: list[Block], waits: list[Instr]) -> None:
        self._board = board
        self._round = Cell(Type.I32)
        self._round_start = function.add_block(Type.I32)
        super().__init__(function, heads, waits)

    def start(self, builder: Builder) -> None:
        if not self._ops:
            super().start(builder)
            return
        set_cell(builder, self._round, _ZERO)
        self._board.some_are_busy.store(builder, 0)
        self._board.some_went_on.store(builder, 0)
        builder.emit(Op.BARRIER, [])
        builder.jump(self._round_start, _ZERO)

    def _build_loop(self) -> None:
        code = Builder(self._function, self._header)
        position = self._header.params[0]
        *heads, last = self._numbers
        self._divert(code, has_state(code, position, READY)).switch(position, dict(enumerate(heads)), last)
        if not self._ops:
            code.emit(Op.EXIT, [])
            return
        self._count_round()
        self._publish(code, position)
        code.emit(Op.BARRIER, [])
        position = self._release(code, position)
        with only_if(code, has_state(code, position, READY)):
            self._board.some_went_on.store(code, get_cell(code, self._round))
        code.emit(Op.BARRIER, [])
        self._divert(code, self._is_raised(code, self._board.some_went_on)).jump(self._round_start, position)
        self._divert(code, code.op(Op.EQ, position, DONE)).emit(Op.EXIT, [])
        code.emit(Op.TRAP, [], attrs=Attrs(fault=Fault.DEADLOCK))

    def _count_round(self) -> None:
        """This barrier only keeps other compilers from merging the two loops, whose headers would touch."""
        code = Builder(self._function, self._round_start)
        set_cell(code, self._round, code.op(Op.ADD, get_cell(code, self._round), 1))
        code.emit(Op.BARRIER, [])
        code.jump(self._header, self._round_start.params[0])

    def _publish(self, code: Builder, position: Value) -> None:
        board, thread = self._board, code.special(Special.THREAD)
        if Op.BARRIER in self._ops:
            is_idle = code.op(Op.OR, has_state(code, position, AT_BARRIER), code.op(Op.EQ, position, DONE))
            with only_if(code, code.invert(is_idle)):
                board.some_are_busy.store(code, get_cell(code, self._round))
        if self._kinds:
            board.states.store(code, _state(code, position), thread)
        for kind in self._kinds:
            with only_if(code, self._waits_at(code, position, kind)):
                operands = [get_cell(code, cell) for cell in self._operands[kind]]
                board.masks.store(code, operands[0], thread)
                board.exchange.offer(code, operands)

    def _release(self, code: Builder, position: Value) -> Value:
        may_go = has_state(code, position, PAUSED)
        if Op.BARRIER in self._ops:
            all_arrived = code.invert(self._is_raised(code, self._board.some_are_busy))
            may_go = code.op(
                Op.OR, may_go, code.op(Op.AND, has_state(code, position, AT_BARRIER), all_arrived)
            )
        for kind in self._kinds:
            position = self._run_warp_op(code, kind, position)
        return code.op(Op.SELECT, may_go, made_ready(code, position), position)

    def _run_warp_op(self, builder: Builder, kind: Kind, position: Value) -> Value:
        code, board = builder, self._board

        def run_if_complete() -> Value:
            operands = [get_cell(code, cell) for cell in self._operands[kind]]
            mask, state, done = operands[0], _state(code, position), _state(code, DONE)

            def is_here(thread: Value) -> Value:
                is_alike = code.op(Op.EQ, board.states.load(code, thread), state)
                return code.op(Op.AND, is_alike, code.op(Op.EQ, board.masks.load(code, thread), mask))

            arrived = lanes_where(code, is_here)
            alive = lanes_where(code, lambda thread: code.op(Op.NE, board.states.load(code, thread), done))
            missing = code.op(Op.AND, code.op(Op.AND, mask, alive), code.invert(arrived))
            return self._update_if(code, code.op(Op.EQ, missing, 0), position, lambda: run(operands, arrived))

        def run(operands: list[Value], arrived: Value) -> Value:
            if kind.op.results:
                set_cell(
                    code, self._outcome, board.exchange.result(code, kind.op, kind.attrs, operands, arrived)
                )
            return made_ready(code, position)

        return self._update_if(code, self._waits_at(code, position, kind), position, run_if_complete)

    def _waits_at(self, code: Builder, position: Value, kind: Kind) -> Value:
        return has_state(code, position, AT_FIRST_WARP_OP + self._kinds.index(kind))

    def _is_raised(self, code: Builder, flag: SharedArray) -> Value:
        return code.op(Op.EQ, flag.load(code), get_cell(code, self._round))


def _state(code: Builder, position: Value) -> Value:
    return code.resize(code.op(Op.LSHR, position, STATE_SHIFT), Type.I8)
