"""Turns reads and writes of mutable variables into SSA values and block parameters.

While code is emitted, a read gives the block's own last write, or else a placeholder for "the value
on entry to this block". Once the control flow is complete, `finish` settles each variable alone:

1. Its *joins* are the iterated dominance frontier of the blocks that write it.
2. The value at the end of a block comes from the nearest dominator that writes it or is a join.
3. A join gets a parameter only when some placeholder turns out to need it.

A variable's cost depends on its writes, reads and joins, and not on how many blocks it lives through.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from pobi.ir.cfg import Dominators, incoming_edges
from pobi.ir.nodes import Block, Const, Function, Value
from pobi.ir.types import Type


class Mutable(Protocol):
    """Anything hashable that has a type, such as a `Cell` or a front end's register."""

    @property
    def type(self) -> Type: ...


class SsaBuilder:
    """Blocks may be filled in any order, but each one from its top to its bottom."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._writes: defaultdict[Mutable, dict[Block, Value]] = defaultdict(dict)
        self._placeholders: defaultdict[Mutable, dict[Block, Value]] = defaultdict(dict)

    def write(self, block: Block, variable: Mutable, value: Value) -> None:
        assert value.type is variable.type
        self._writes[variable][block] = value

    def read(self, block: Block, variable: Mutable) -> Value:
        """The variable's current value, which is zero where nothing has written it."""
        value = self._writes[variable].get(block)
        if value is not None:
            return value
        placeholders = self._placeholders[variable]
        if block not in placeholders:
            placeholders[block] = Value(variable.type)
        return placeholders[block]

    def finish(self) -> None:
        """Add parameters and replace the placeholders. Every reachable block must have its terminator.

        Unreachable blocks are dropped, and the rest are left in reverse postorder.
        """
        graph = _Graph(self._function)
        settled: dict[Block, list[tuple[Value, Value]]] = {block: [] for block in self._function.blocks}
        for variable, placeholders in self._placeholders.items():
            writes = {block: value for block, value in self._writes[variable].items() if block in settled}
            readers = [block for block in placeholders if block in settled]
            values = _values_on_entry(graph, variable.type, writes, readers)
            for block, value in zip(readers, values, strict=True):
                settled[block].append((placeholders[block], value))
        # A copy makes one placeholder stand for another in a dominator, which this order settles first.
        replacements: dict[Value, Value] = {}
        for pairs in settled.values():
            for placeholder, value in pairs:
                replacements[placeholder] = replacements.get(value, value)
        self._function.replace(replacements)


class _Graph:
    """The control flow, with each subtree of the dominator tree numbered as one run of integers."""

    def __init__(self, function: Function) -> None:
        self.dominators = Dominators(function.entry)
        self.entry = function.entry
        function.blocks = list(self.dominators.order)
        self.incoming = incoming_edges(function)
        self.start = {block: number for number, block in enumerate(self.dominators.preorder)}
        self.end = {block: number + 1 for block, number in self.start.items()}
        for block in reversed(self.dominators.preorder):
            parent = self.dominators.parent[block]
            self.end[parent] = max(self.end[parent], self.end[block])
        self._frontiers = self._find_frontiers()

    def _find_frontiers(self) -> dict[Block, set[Block]]:
        parent = self.dominators.parent
        frontiers: dict[Block, set[Block]] = {block: set() for block in self.incoming}
        for block, edges in self.incoming.items():
            for source, _ in edges:
                while source is not parent[block] and block not in frontiers[source]:
                    frontiers[source].add(block)
                    source = parent[source]
        return frontiers

    def joins(self, writers: Iterable[Block]) -> set[Block]:
        joins: set[Block] = set()
        pending = list(writers)
        while pending:
            found = self._frontiers[pending.pop()] - joins
            joins |= found
            pending.extend(found)
        return joins


class _NearestDominator:
    """Finds which of some blocks most closely dominates a given one, by bisecting their runs."""

    def __init__(self, graph: _Graph, blocks: set[Block]) -> None:
        self._graph = graph
        self._starts = [0]
        self._owners: list[Block | None] = [None]
        self._open: list[Block] = []
        for block in sorted(blocks, key=graph.start.__getitem__):
            self._close_runs(graph.start[block])
            self._open.append(block)
            self._starts.append(graph.start[block])
            self._owners.append(block)
        self._close_runs(len(graph.start))

    def _close_runs(self, position: int) -> None:
        while self._open and self._graph.end[self._open[-1]] <= position:
            self._starts.append(self._graph.end[self._open.pop()])
            self._owners.append(self._open[-1] if self._open else None)

    def of(self, block: Block) -> Block | None:
        return self._owners[bisect_right(self._starts, self._graph.start[block]) - 1]


def _values_on_entry(
    graph: _Graph, type: Type, writes: dict[Block, Value], readers: list[Block]
) -> list[Value]:
    # Compilers write most registers once, above all their uses.
    if len(writes) == 1:
        [(writer, value)] = writes.items()
        if all(block is not writer and graph.dominators.dominates(writer, block) for block in readers):
            return [value] * len(readers)
    variable = _JoinedVariable(graph, type, writes)
    values = [variable.on_entry(block) for block in readers]
    variable.pass_arguments()
    return values


class _JoinedVariable:
    def __init__(self, graph: _Graph, type: Type, writes: dict[Block, Value]) -> None:
        self._graph = graph
        self._zero = Const(type, 0)
        self._writes = writes
        self._joins = graph.joins(writes)
        self._nearest = _NearestDominator(graph, self._joins.union(writes))
        self._params: dict[Block, Value] = {}
        self._lacking_arguments: list[Block] = []

    def on_entry(self, block: Block) -> Value:
        if block in self._joins:
            return self._param(block)
        if block is self._graph.entry:
            return self._zero
        return self._on_exit(self._graph.dominators.parent[block])

    def pass_arguments(self) -> None:
        while self._lacking_arguments:
            for source, edge in self._graph.incoming[self._lacking_arguments.pop()]:
                edge.args.append(self._on_exit(source))

    def _on_exit(self, block: Block) -> Value:
        owner = self._nearest.of(block)
        if owner is None:
            return self._zero
        return self._writes[owner] if owner in self._writes else self._param(owner)

    def _param(self, block: Block) -> Value:
        if block not in self._params:
            self._params[block] = block.add_param(self._zero.type)
            self._lacking_arguments.append(block)
        return self._params[block]
