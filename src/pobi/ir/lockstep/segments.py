"""Cuts a function into segments: pieces with one entry, in which no thread ever waits for another."""

from pobi.ir.cfg import Dominators
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Block, Function


def find_segments(function: Function, resumptions: list[Block]) -> dict[Block, Block]:
    """Map each block, in reverse postorder, to the head of its segment.

    The heads are the entry, the blocks where threads resume after waiting, the headers of irreducible
    loops, and any block that two segments lead to. So each segment is reducible.
    """
    dominators = Dominators(function.entry)
    heads = {function.entry, *resumptions}
    heads.update(loop.header for loop in find_loops(dominators) if not loop.natural)
    while True:
        head_of: dict[Block, Block] = {}
        for block in dominators.order:
            owners = {head_of[source] for source in dominators.predecessors[block] if source in head_of}
            head_of[block] = block if block in heads or len(owners) > 1 else owners.pop()
        # Back edges were not yet known when their targets were assigned.
        entered_from_outside = {
            target
            for block, head in head_of.items()
            for target in block.successors
            if head_of[target] is not head and head_of[target] is not target
        }
        if not entered_from_outside:
            return head_of
        heads |= entered_from_outside
