"""Finds the waits that a warp in the general mode still comes to together, so that they need no scheduler.

One polling loop puts a whole kernel in the general mode, but it parts the lanes only for a while:

    ballot                      together
    while (!flag[thread]) {}    lanes leave one by one
    ballot                      apart
    barrier                     apart, but all leave it together
    ballot                      together

Lanes part where some go back to the scheduler while the rest are elsewhere. They meet again at a barrier,
provided that no barrier of the kernel lies under a divergent branch, for then all are at the same one.
"""

from collections.abc import Callable, Set

from pobi.ir.cfg import reachable
from pobi.ir.edit import isolate
from pobi.ir.lockstep.general_mode import is_wait
from pobi.ir.lockstep.segments import find_segments
from pobi.ir.lockstep.shapes import VARYING, Shape
from pobi.ir.loops import is_reducible
from pobi.ir.nodes import Block, Function, Instr
from pobi.ir.ops import Op
from pobi.ir.types import WARP_SIZE, Space
from pobi.targets.gpu.uniformity import Uniformity, is_spent


def find(function: Function, may_stay: Callable[[Instr], bool]) -> set[Instr]:
    """For hardware with lanes in lockstep. `may_stay` says which waits it can carry out by itself."""
    if not is_reducible(function):
        return set()
    waits = {block: block.instrs[0] for block in isolate(function, is_wait)}
    barriers = {block for block, wait in waits.items() if wait.op is Op.BARRIER}
    scheduled = {block for block, wait in waits.items() if not may_stay(wait)}
    apart: set[Block] = set()
    while True:
        # What follows a barrier in its block runs with the lanes together, if they are so after it.
        resumed = {block for block in apart & barriers if apart.isdisjoint(block.successors)}
        partial = _Apart(function, apart - resumed).partial_blocks()
        cuts = scheduled | (waits.keys() & (apart | partial.keys()))
        heads = set(find_segments(function, list(cuts)).values())
        partings = [start for head in heads & partial.keys() for start in (head, *partial[head])]
        found = _reachable_until(partings, barriers if barriers.isdisjoint(partial) else set())
        if found <= apart:
            return {wait for block, wait in waits.items() if block not in cuts}
        apart |= found


def _reachable_until(starts: list[Block], stops: Set[Block]) -> set[Block]:
    return set(reachable(starts, lambda block: [] if block in stops else block.successors))


class _Apart(Uniformity):
    """Lanes that run a block at different times may each see something else in it."""

    def __init__(self, function: Function, apart: Set[Block]) -> None:
        self._untimed = {instr for block in apart for instr in block.instrs}
        super().__init__(function, WARP_SIZE, in_lockstep=True)

    def partial_blocks(self) -> dict[Block, set[Block]]:
        """The blocks that only some lanes may come to, each with where the others are."""
        return {
            block: parked for block, parked in self.schedule.waiting.items() if not all(map(is_spent, parked))
        }

    def _effect_shape(self, instr: Instr) -> Shape:
        is_fixed = instr.op is Op.LOAD and (instr.attrs.invariant or instr.attrs.space is Space.PARAM)
        return VARYING if instr in self._untimed and not is_fixed else super()._effect_shape(instr)
