"""The order in which a warp visits blocks when its lanes may disagree at branches.

Blocks are numbered so that each comes after its predecessors (back edges aside), and so that a loop,
and the blocks that one block dominates, are contiguous. A lane that takes an edge *waits* at its
target, and the warp always goes on to the lowest block where lanes wait:

        A           A sends some lanes to B and the rest to C.
       / \\          B runs while lanes wait at C; C runs while lanes wait at D.
      B   C         D runs once, with all of them.
       \\ /          If A's condition is uniform, nothing waits and A's branch stays a real one.
        D

This file works out, before the kernel runs, where lanes can be waiting as each block starts. It is
the partial linearisation of Moll and Hack, with loops handled by the same rule. The function must be
reducible and in the form that `normalize_loops` gives.
"""

from collections.abc import Set

from pobi.ir.cfg import Dominators, reachable
from pobi.ir.loops import find_loops, innermost_loops
from pobi.ir.nodes import Block, Edge, Function
from pobi.ir.ops import BARRIERS, WARP_OPS, Op

SUSPENSIONS = BARRIERS | {Op.PAUSE}


def retires(edge: Edge) -> bool:
    """Whether lanes that take the edge just exit, so that they need wait nowhere."""
    return edge.target.instrs[0].op is Op.EXIT


def block_order(function: Function, worst_case: bool = False) -> list[Block]:
    """Paths that never synchronise come first, so that their lanes are gone when others reach a barrier.

    In the `worst_case` they come last, as they may where another compiler chooses the order.
    """
    predecessors = Dominators(function.entry).predecessors
    synchronising = [block for block in function.blocks if _synchronises(block)]
    goes_on_to_synchronise = reachable(synchronising, predecessors.__getitem__)
    dominators = Dominators(
        function.entry,
        lambda block: sorted(block.successors, key=goes_on_to_synchronise.__contains__, reverse=worst_case),
    )
    loop_of = innermost_loops(find_loops(dominators))
    inside: dict[Block, list[Block]] = {block: [] for block in dominators.order}
    after_loop: dict[Block, list[Block]] = {block: [] for block in dominators.order}
    for block in dominators.order[1:]:
        siblings = inside[dominators.parent[block]]
        if block.terminator.op is Op.TRAP and len(predecessors[block]) == 1:
            # A failed assertion ends the launch at once, so its lanes need not wait for a loop to end.
            siblings.insert(0, block)
            continue
        loop = loop_of.get(dominators.parent[block])
        while loop is not None and block not in loop.blocks:
            siblings, loop = after_loop[loop.header], loop.parent
        siblings.append(block)
    order = []
    stack = [function.entry]
    while stack:
        order.append(stack.pop())
        stack += reversed(inside[order[-1]] + after_loop[order[-1]])
    return order


def _synchronises(block: Block) -> bool:
    return any(instr.op in SUSPENSIONS or instr.op in WARP_OPS for instr in block.instrs)


class Schedule:
    def __init__(self, order: list[Block], divergent: Set[Block]) -> None:
        """`divergent` holds the blocks at whose terminator lanes may disagree."""
        self.order = order
        self.divergent = divergent
        self.position = {block: number for number, block in enumerate(order)}
        # The other blocks where lanes may be waiting when the warp comes to a block.
        self.waiting: dict[Block, set[Block]] = {order[0]: set()}
        # Blocks that the warp may come to and find no lane at.
        self.may_be_empty: set[Block] = set()
        # Blocks that the warp may come to after some of its lanes have exited.
        self.after_exits: set[Block] = set()
        self._changed = True
        while self._changed:
            self._changed = False
            for block in order:
                if block in self.waiting:
                    self._flow_from(block)
        # An edge merges if its target may already have lanes waiting, whose arguments must be kept.
        self.merging = {edge for block in self.blocks() for edge in self._merging_edges(block)}

    def blocks(self) -> list[Block]:
        """The blocks that the warp can come to, in order."""
        return [block for block in self.order if block in self.waiting]

    def next_block(self, block: Block, taken: list[Edge]) -> Block | None:
        """Where the warp goes once lanes have left a block by these edges; None if it has ended."""
        return min(self._occupied(block, taken), key=self.position.__getitem__, default=None)

    def _occupied(self, block: Block, taken: list[Edge]) -> set[Block]:
        return self.waiting[block].union(edge.target for edge in taken if not retires(edge))

    def _flow_from(self, block: Block) -> None:
        edges = block.edges
        if block in self.may_be_empty:
            self._flow(block, [], exits=False)
        if block in self.divergent:
            self._flow(block, edges, exits=any(map(retires, edges)))
        elif block.terminator.op is Op.EXIT:
            self._flow(block, [], exits=True)
        else:
            for edge in edges:
                self._flow(block, [edge], exits=retires(edge))

    def _flow(self, block: Block, taken: list[Edge], exits: bool) -> None:
        target = self.next_block(block, taken)
        if target is None:
            return
        before = self._knowledge(target)
        self.waiting.setdefault(target, set()).update(self._occupied(block, taken) - {target})
        if len(taken) != 1 or taken[0].target is not target:
            self.may_be_empty.add(target)
        if exits or block in self.after_exits:
            self.after_exits.add(target)
        if self.position[target] <= self.position[block] and before != self._knowledge(target):
            self._changed = True

    def _knowledge(self, block: Block) -> tuple[int, bool]:
        return len(self.waiting.get(block, ())), block in self.after_exits

    def _merging_edges(self, block: Block) -> list[Edge]:
        occupied = set(self.waiting[block])
        merging = []
        for edge in block.edges:
            if edge.target in occupied:
                merging.append(edge)
            if block in self.divergent:
                occupied.add(edge.target)
        return merging
