"""Unrolls short loops whose number of trips has become known, such as the steps of a reduction over a block.

In each copy the counter is a constant, so that shuffles and strides are too. Run `simplify` afterwards.
"""

from pobi.ir import semantics
from pobi.ir.cfg import Dominators
from pobi.ir.edit import copy_blocks
from pobi.ir.loops import Loop, find_loops
from pobi.ir.nodes import Block, Const, Edge, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes import normalize_loops

_MAX_TRIPS = 12
_MAX_UNROLLED_SIZE = 600
_MAX_GROWTH = 3000


def run(function: Function) -> bool:
    """Only innermost loops are unrolled."""
    if not normalize_loops.run(function):
        return False
    dominators = Dominators(function.entry)
    loops = find_loops(dominators)
    if not all(loop.natural for loop in loops):
        return True
    outer = {loop.parent.header for loop in loops if loop.parent}
    budget = _MAX_GROWTH
    for loop in (each for each in loops if each.header not in outer):
        blocks = sorted(loop.blocks, key=dominators.position.__getitem__)
        [preheader] = (each for each in dominators.predecessors[loop.header] if each not in loop.blocks)
        size = sum(len(block.instrs) for block in blocks)
        trips = _count_trips(loop, blocks, preheader.edges[0], dominators)
        if trips and trips * size <= min(_MAX_UNROLLED_SIZE, budget):
            budget -= trips * size
            _peel(function, blocks, preheader.edges[0], trips)
    return True


def _count_trips(loop: Loop, blocks: list[Block], entering: Edge, dominators: Dominators) -> int | None:
    """Runs the loop on its constants, until a test that every trip makes leads out of it."""
    [latch] = loop.latches
    always = [block for block in blocks if dominators.dominates(block, latch)]
    args: list[Value] = entering.args
    for trip in range(1, _MAX_TRIPS + 1):
        known: dict[Value, Value] = dict(zip(loop.header.params, args, strict=True))
        for block in always:
            for instr in block.instrs:
                if instr.op.is_pure and (result := _evaluate(instr, known)):
                    known[instr.result] = result
            if _leaves(block.terminator, loop, known):
                return trip
        args = [known.get(arg, arg) for arg in latch.edges[0].args]
    return None


def _evaluate(instr: Instr, known: dict[Value, Value]) -> Const | None:
    return semantics.fold(
        Instr(instr.op, [known.get(arg, arg) for arg in instr.args], instr.attrs, instr.results)
    )


def _leaves(terminator: Instr, loop: Loop, known: dict[Value, Value]) -> bool:
    condition = known.get(terminator.args[0]) if terminator.op is Op.BRANCH else None
    return isinstance(condition, Const) and terminator.edges[not condition.bits].target not in loop.blocks


def _peel(function: Function, blocks: list[Block], entering: Edge, trips: int) -> None:
    """Puts copies of the body in front of the loop, which is then never reached if the count was right."""
    header = entering.target
    for _ in range(trips):
        copies = copy_blocks(blocks)
        function.blocks += copies
        [repeating] = (edge for copy in copies for edge in copy.edges if edge.target is copies[0])
        entering.target, repeating.target = copies[0], header
        entering = repeating
