"""Proves that a group of threads comes together to the places where it waits, in any order of blocks."""

from collections.abc import Set

from pobi.ir.cfg import reachable
from pobi.ir.lockstep.analysis import Analysis, ops_ahead
from pobi.ir.lockstep.shapes import VARYING, Shape
from pobi.ir.nodes import Block, Function, Instr
from pobi.ir.ops import WARP_OPS, WRITES, Effect, Op
from pobi.ir.types import WARP_SIZE, Ordering, Space, Special

_COORDINATES = (Special.THREAD_X, Special.THREAD_Y, Special.THREAD_Z)


class Uniformity(Analysis):
    """For each aligned group of `width` threads. Needs `lane` and `warp` to be computed from `thread`."""

    def __init__(self, function: Function, width: int, in_lockstep: bool) -> None:
        self._in_lockstep = in_lockstep
        self._written = {
            instr.args[0]
            for instr in function.instructions()
            if instr.op in WRITES and instr.attrs.space is Space.GLOBAL
        }
        super().__init__(function, width, worst_case=True)

    def all_reach(self, ops: Set[Op]) -> bool:
        """Whether the whole group comes to each of these operations together, or none of it does."""
        schedule = self.schedule
        return not any(schedule.waiting[block] or block in schedule.after_exits for block in self._with(ops))

    def live_lanes_reach_barriers(self) -> bool:
        return not self.stranded_at_barriers()

    def stranded_at_barriers(self) -> dict[Block, set[Block]]:
        """Lanes may be parked elsewhere only if they will do nothing more, or end the launch."""
        waiting = {block: self.schedule.waiting[block] for block in self._with({Op.BARRIER})}
        return {block: parked for block, parked in waiting.items() if not all(map(is_spent, parked))}

    def polling_ends(self) -> bool:
        """Whether no lane polls for something that a parked one has yet to do."""
        awaited = WRITES | WARP_OPS | {Op.TRAP}
        parked = (self.schedule.waiting[block] for block in self._with({Op.PAUSE}))
        return all(awaited.isdisjoint(ops_ahead(blocks)) for blocks in parked)

    def _with(self, ops: Set[Op]) -> list[Block]:
        return [block for block in self.schedule.blocks() if any(instr.op in ops for instr in block.instrs)]

    def _pure_shape(self, instr: Instr) -> Shape:
        if instr.op is Op.SPECIAL and instr.attrs.special in _COORDINATES:
            return VARYING
        return super()._pure_shape(instr)

    def _effect_shape(self, instr: Instr) -> Shape:
        if instr.op is Op.LOAD and not self._is_read_alike(instr):
            return VARYING
        if instr.op is Op.CLOCK and not self._in_lockstep:
            return VARYING
        if self.width > WARP_SIZE and (instr.op in WARP_OPS or instr.op is Op.ACTIVE_MASK):
            return VARYING
        return super()._effect_shape(instr)

    def _is_read_alike(self, load: Instr) -> bool:
        """Whether threads that give one address get one value, which a race may prevent."""
        if load.attrs.space in (Space.LOCAL, Space.GENERIC):
            return False
        return self._in_lockstep or (
            load.attrs.ordering is Ordering.WEAK and load.args[0] not in self._written
        )


def is_spent(start: Block) -> bool:
    ops = {instr.op for block in reachable([start]) for instr in block.instrs}
    if any(op.effect is Effect.CONVERGENT for op in ops):
        return False
    return Op.EXIT not in ops or ops.isdisjoint(WRITES)
