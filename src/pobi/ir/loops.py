"""Finds the loops of a control-flow graph."""

from __future__ import annotations

from dataclasses import dataclass

from pobi.ir.cfg import Dominators, reachable
from pobi.ir.nodes import Block, Function


@dataclass(eq=False)
class Loop:
    """The blocks on cycles through `header` that are closed by an edge from one of the `latches`."""

    header: Block
    latches: list[Block]
    blocks: set[Block]
    natural: bool  # the header is the only way in
    parent: Loop | None = None


def find_loops(dominators: Dominators) -> list[Loop]:
    """Every loop, outer ones before those that they hold. Parents are set among natural loops."""
    loops = []
    for header in dominators.order:
        position = dominators.position[header]
        sources = dict.fromkeys(dominators.predecessors[header])
        latches = [source for source in sources if dominators.position[source] >= position]
        if latches:
            loops.append(_loop(header, latches, dominators))
    innermost: dict[Block, Loop] = {}
    for loop in loops:
        if loop.natural:
            loop.parent = innermost.get(loop.header)
            innermost.update(dict.fromkeys(loop.blocks, loop))
    return loops


def is_reducible(function: Function) -> bool:
    return all(loop.natural for loop in find_loops(Dominators(function.entry)))


def innermost_loops(loops: list[Loop]) -> dict[Block, Loop]:
    """The innermost natural loop of each block that is in one."""
    return {block: loop for loop in loops if loop.natural for block in loop.blocks}


def _loop(header: Block, latches: list[Block], dominators: Dominators) -> Loop:
    blocks = reachable(latches, lambda block: [] if block is header else dominators.predecessors[block])
    natural = all(dominators.dominates(header, latch) for latch in latches)
    if not natural:
        blocks &= reachable([header])
    return Loop(header, latches, blocks, natural)
