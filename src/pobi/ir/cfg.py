"""Walks over the control-flow graph, and dominance."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pobi.ir.nodes import Block, Edge, Function

Node = TypeVar("Node")
Successors = Callable[[Block], list[Block]]


def _successors(block: Block) -> list[Block]:
    return block.successors


def reverse_postorder(entry: Block, successors: Successors = _successors) -> list[Block]:
    """The reachable blocks, each before its successors except along edges that close a cycle."""
    seen = {entry}
    order = []
    stack = [(entry, reversed(successors(entry)))]
    while stack:
        block, remaining = stack[-1]
        unseen = next((successor for successor in remaining if successor not in seen), None)
        if unseen is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, reversed(successors(unseen))))
    return order[::-1]


def reachable(starts: Iterable[Block], successors: Successors = _successors) -> set[Block]:
    return closure(starts, successors)


def closure(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    seen = set(starts)
    stack = list(seen)
    while stack:
        for successor in successors(stack.pop()):
            if successor not in seen:
                seen.add(successor)
                stack.append(successor)
    return seen


def incoming_edges(function: Function) -> dict[Block, list[tuple[Block, Edge]]]:
    """For each block, the edges that lead to it, with their sources."""
    incoming: dict[Block, list[tuple[Block, Edge]]] = {block: [] for block in function.blocks}
    for block in function.blocks:
        for edge in block.edges:
            incoming[edge.target].append((block, edge))
    return incoming


class Dominators:
    """The dominator tree of the reachable blocks, by the iterative method of Cooper, Harvey and Kennedy."""

    def __init__(self, entry: Block, successors: Successors = _successors) -> None:
        self.order = reverse_postorder(entry, successors)
        self.position = {block: number for number, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in successors(block):
                self.predecessors[successor].append(block)
        self.parent = {entry: entry}
        while self._refine():
            pass
        self.children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            self.children[self.parent[block]].append(block)
        self.preorder = reverse_postorder(entry, self.children.__getitem__)
        self._first = {block: number for number, block in enumerate(self.preorder)}
        self._size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            self._size[self.parent[block]] += self._size[block]

    def dominates(self, upper: Block, lower: Block) -> bool:
        """Every block dominates itself."""
        return 0 <= self._first[lower] - self._first[upper] < self._size[upper]

    def _refine(self) -> bool:
        changed = False
        for block in self.order[1:]:
            # Starting from the last predecessor keeps this linear when a long chain all leads here.
            sources = reversed(self.predecessors[block])
            parent, *others = (source for source in sources if source in self.parent)
            for other in others:
                parent = self._common_ancestor(parent, other)
            changed |= self.parent.get(block) is not parent
            self.parent[block] = parent
        return changed

    def _common_ancestor(self, first: Block, second: Block) -> Block:
        while first is not second:
            if self.position[first] > self.position[second]:
                first = self.parent[first]
            else:
                second = self.parent[second]
        return first
