"""Gives every natural loop the form that lockstep execution needs.

Afterwards a header has two predecessors, a preheader and a latch, and both end in a plain jump.
A value made in a loop leaves it only as the argument of an edge. That matters in lockstep, where
lanes leave in different iterations and each must keep the value of its own last one.

`simplify` undoes this form.
"""

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators, incoming_edges
from pobi.ir.edit import defining_blocks
from pobi.ir.loops import Loop, find_loops, innermost_loops
from pobi.ir.nodes import Block, Edge, Function, Value


def run(function: Function) -> bool:
    incoming = incoming_edges(function)
    loops = [loop for loop in find_loops(Dominators(function.entry)) if loop.natural]
    for loop in loops:
        edges = incoming[loop.header]
        _funnel(function, [edge for source, edge in edges if source not in loop.blocks])
        _funnel(function, [edge for source, edge in edges if source in loop.blocks])
    if loops:
        _LoopCloser(function).run()
    return bool(loops)


def _funnel(function: Function, edges: list[Edge]) -> None:
    """Send edges that share a target through one new block."""
    builder = Builder(function)
    columns = list(zip(*(edge.args for edge in edges), strict=True))
    differing = [column for column in columns if len(set(column)) > 1]
    args = [
        builder.block.add_param(column[0].type) if len(set(column)) > 1 else column[0] for column in columns
    ]
    builder.jump(edges[0].target, *args)
    for position, edge in enumerate(edges):
        edge.target, edge.args = builder.block, [column[position] for column in differing]


class _LoopCloser:
    def __init__(self, function: Function) -> None:
        self.dominators = Dominators(function.entry)
        self.loop_of = innermost_loops(find_loops(self.dominators))
        self.home = defining_blocks(function)
        self.incoming = incoming_edges(function)
        self.carriers: dict[tuple[Value, Block], Value] = {}
        # Lists of operands still to be checked, each with the block that uses them.
        self.pending = [
            (block, operands)
            for block in function.blocks
            for instr in block.instrs
            for operands in (instr.args, *(edge.args for edge in instr.edges))
        ]

    def run(self) -> None:
        while self.pending:
            block, operands = self.pending.pop()
            for position, value in enumerate(operands):
                while (loop := self._loop_left(value, block)) is not None:
                    value = operands[position] = self._carry(value, loop, block)

    def _loop_left(self, value: Value, user: Block) -> Loop | None:
        loop = self.loop_of.get(self.home[value]) if value in self.home else None
        return loop if loop is not None and user not in loop.blocks else None

    def _carry(self, value: Value, loop: Loop, user: Block) -> Value:
        """A parameter that holds the value in the user's highest dominator below the loop."""
        block = user
        while self.dominators.parent[block] not in loop.blocks:
            block = self.dominators.parent[block]
        if (value, block) not in self.carriers:
            carrier = self.carriers[value, block] = block.add_param(value.type)
            self.home[carrier] = block
            for source, edge in self.incoming[block]:
                edge.args.append(value)
                self.pending.append((source, edge.args))
        return self.carriers[value, block]
