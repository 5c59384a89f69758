"""Makes one barrier of two that lie on different sides of a branch.

Kernels give idle warps a barrier to match the busy ones', and lanes in lockstep can wait at only one:

    if (c) { A; barrier; B } else { C; barrier; D }
    if (c) A else C;  barrier;  if (c) B else D

Each thread does the same either way, so any two barriers could be merged. Those in the same loop, with
neither ahead of the other, keep the loops as they are.
"""

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators, reachable
from pobi.ir.loops import find_loops, innermost_loops
from pobi.ir.nodes import Block, Cell, Const, Function, Value
from pobi.ir.ops import Op
from pobi.ir.passes.demote import demote
from pobi.ir.ssa import SsaBuilder
from pobi.ir.types import Type


def run(function: Function, stranded: dict[Block, set[Block]]) -> bool:
    """`stranded` gives, for barriers that start their blocks, where other lanes may be parked meanwhile."""
    changed = False
    for block, parked in stranded.items():
        if _is_barrier(block) and (twin := _find_twin(function, block, parked)):
            _merge(function, block, twin)
            changed = True
    if changed:
        _mend_values(function)
    return changed


def _is_barrier(block: Block) -> bool:
    return block.instrs[0].op is Op.BARRIER


def _find_twin(function: Function, barrier: Block, parked: set[Block]) -> Block | None:
    dominators = Dominators(function.entry)
    position, loop_of = dominators.position, innermost_loops(find_loops(dominators))

    def forwards(block: Block) -> list[Block]:
        return [successor for successor in block.successors if position[successor] > position[block]]

    def up_to_barriers(block: Block) -> list[Block]:
        return [] if _is_barrier(block) else forwards(block)

    elsewhere = reachable(parked, up_to_barriers) - reachable([barrier], forwards)
    for block in sorted(filter(_is_barrier, elsewhere), key=position.__getitem__):
        if loop_of.get(block) is loop_of.get(barrier) and barrier not in reachable([block], forwards):
            return block
    return None


def _merge(function: Function, first: Block, second: Block) -> None:
    """The blocks are left with only a jump to the new barrier."""
    merged = Builder(function, function.add_block(Type.PRED))
    merged.emit(Op.BARRIER, [])
    rests = []
    for block in (first, second):
        rests.append(function.add_block())
        rests[-1].instrs, block.instrs = block.instrs[1:], []
        Builder(function, block).jump(merged.block, Const(Type.PRED, block is first))
    merged.branch(merged.block.params[0], *rests)


class _Variables:
    def __init__(self, function: Function) -> None:
        self.ssa = SsaBuilder(function)
        self._cells: dict[Value, Cell] = {}

    def save(self, builder: Builder, value: Value) -> None:
        self.ssa.write(builder.block, self._cells[value], value)

    def restore(self, builder: Builder, value: Value) -> Value:
        return self.ssa.read(builder.block, self._cells.setdefault(value, Cell(value.type)))


def _mend_values(function: Function) -> None:
    """What A makes no longer dominates B."""
    variables = _Variables(function)
    demote(function, Dominators(function.entry).dominates, variables)
    variables.ssa.finish()
