"""Finds every value's shape and the warp's schedule, which depend on each other.

It starts by assuming that all branches are uniform, and weakens its claims until they hold.
"""

from pobi.ir.cfg import reachable
from pobi.ir.lockstep.schedule import Schedule, block_order
from pobi.ir.lockstep.shapes import UNIFORM, VARYING, Shape, constant_shape, fit, pure_shape
from pobi.ir.nodes import Block, Cell, Const, Function, Instr, Value
from pobi.ir.ops import BARRIERS, WARP_OPS, WRITES, Op
from pobi.ir.types import Type


class Analysis:
    """Needs a reducible function with no calls, after `specialize` and `normalize_loops`.

    Local memory must have been lowered to flat addresses, because its offsets mean something else
    in each lane.
    """

    def __init__(self, function: Function, width: int, worst_case: bool = False) -> None:
        self.width = width
        self._shapes: dict[Value | Cell, Shape] = {}
        self._divergent: set[Block] = set()
        order = block_order(function, worst_case)
        self.schedule = Schedule(order, frozenset())
        self._unsettled = True
        while self._unsettled:
            self._unsettled = False
            self._read: set[Value | Cell] = set()
            for block in order:
                self._visit(block)
            if self._divergent != self.schedule.divergent:
                self.schedule = Schedule(order, frozenset(self._divergent))
                self._unsettled = True

    def shape(self, value: Value) -> Shape:
        return constant_shape(value) if isinstance(value, Const) else self._shapes[value]

    def find_hazard(self) -> Instr | None:
        """An instruction at which lockstep might not give what independent threads would.

        It might not if a lane could be parked while others wait for it: at a barrier, at a warp
        operation whose twin lies ahead of the parked lane, or in a polling loop or at a
        synchronisation of the whole warp when the parked lane has yet to write.
        """
        for block in self.schedule.blocks():
            waiting = self.schedule.waiting[block]
            for instr in block.instrs if waiting else ():
                if instr.op in BARRIERS or (instr.op is Op.PAUSE and WRITES & ops_ahead(waiting)):
                    return instr
        return self._find_unsafe_warp_op()

    def warp_ops_are_safe(self) -> bool:
        return self._find_unsafe_warp_op() is None

    def _find_unsafe_warp_op(self) -> Instr | None:
        for block in self.schedule.blocks():
            waiting = self.schedule.waiting[block]
            meetings = [instr for instr in block.instrs if instr.op in WARP_OPS] if waiting else []
            ahead = ops_ahead(waiting) if meetings else set()
            for instr in meetings:
                if instr.op in ahead or (_synchronises_whole_warp(instr) and WRITES & ahead):
                    return instr
        return None

    def _visit(self, block: Block) -> None:
        self._read.update(block.params)
        for instr in block.instrs:
            if instr.op.is_pure:
                self._shapes[instr.result] = self._pure_shape(instr)
            elif instr.op is Op.SET:
                assert instr.attrs.cell is not None
                self._weaken(instr.attrs.cell, self.shape(instr.args[0]).guessed())
            for result in () if instr.op.is_pure else instr.results:
                self._shapes[result] = fit(self._effect_shape(instr), result.type)
        terminator = block.terminator
        if terminator.edges and not all(self.shape(arg).is_uniform for arg in terminator.args):
            self._divergent.add(block)
        for edge in terminator.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                shape = self.shape(arg)
                self._weaken(param, shape.guessed() if edge in self.schedule.merging else shape)

    def _weaken(self, holder: Value | Cell, shape: Shape) -> None:
        old = self._shapes.get(holder)
        new = self._shapes[holder] = fit(shape if old is None else old.join(shape), holder.type)
        self._unsettled |= new != old and holder in self._read

    def _pure_shape(self, instr: Instr) -> Shape:
        return pure_shape(instr, [self.shape(arg) for arg in instr.args], self.width)

    def _effect_shape(self, instr: Instr) -> Shape:
        args = [self.shape(arg) for arg in instr.args]
        match instr.op:
            case Op.LOAD:
                return Shape(0, args[0].exact) if args[0].stride == 0 else VARYING
            case Op.GET:
                assert instr.attrs.cell is not None
                self._read.add(instr.attrs.cell)
                return self._shapes.get(instr.attrs.cell, VARYING)
            case Op.SHUFFLE:
                return UNIFORM if args[1].is_uniform or args[2].is_uniform else VARYING
            case Op.BALLOT | Op.REDUCE:
                return UNIFORM if args[0].is_uniform else VARYING
            case Op.ACTIVE_MASK | Op.BARRIER_COUNT | Op.CLOCK:
                return UNIFORM
        return VARYING


def _synchronises_whole_warp(instr: Instr) -> bool:
    return instr.op is Op.WARP_SYNC and instr.args[0] == Const(Type.I32, -1)


def ops_ahead(starts: set[Block]) -> set[Op]:
    """The operations that lanes at these blocks can reach before a barrier."""

    def has_barrier(block: Block) -> bool:
        return any(instr.op in BARRIERS for instr in block.instrs)

    ops = set()
    for block in reachable(starts, lambda block: [] if has_barrier(block) else block.successors):
        for instr in block.instrs:
            if instr.op in BARRIERS:
                break
            ops.add(instr.op)
    return ops
