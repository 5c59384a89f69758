"""Propagates constants for each thread of the block by itself. Run it after `specialize`.

A loop such as `for (k = thread / 4; k < 18; k += 32)` has no one number of trips. But every thread that
enters it goes round once, so it is no loop, and its unrolled copies are never reached.
"""

import numpy as np

from pobi.ir.builder import Builder
from pobi.ir.cfg import reverse_postorder
from pobi.ir.nodes import Block, Const, Edge, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.semantics import UNSIGNED, Array
from pobi.ir.thread_values import Column, Columns, Flags, thread_tables
from pobi.ir.types import Special


def run(function: Function, threads: int) -> bool:
    paths = _Paths(function, threads)
    constants = dict(paths.constants())
    function.replace(constants)
    tables = thread_tables(function, threads)
    return rewrite(function, lambda builder, instr: _as_line(builder, instr, tables)) or bool(constants)


class _Paths:
    """Which threads may reach each block, and what each then holds. Both only ever weaken."""

    def __init__(self, function: Function, threads: int) -> None:
        self._columns = Columns(threads)
        self._reach: dict[Block, Flags] = {function.entry: self._columns.everyone}
        self._stale = {function.entry}
        order = reverse_postorder(function.entry)
        while self._stale:
            self._stale.clear()
            for block in order:
                if block in self._reach:
                    self._visit(block)

    def constants(self) -> list[tuple[Value, Value]]:
        found: list[tuple[Value, Value]] = []
        for block, reach in self._reach.items():
            made = [*block.params, *(result for instr in block.instrs for result in instr.results)]
            found += [(value, constant) for value in made if (constant := self._constant(value, reach))]
            # A test that was made higher up may have one outcome for the threads that get this far.
            for position, value in enumerate(block.terminator.args):
                block.terminator.args[position] = self._constant(value, reach) or value
        return found

    def _constant(self, value: Value, reach: Flags) -> Const | None:
        column = self._columns.found.get(value)
        if column is None or not column.known[reach].all():
            return None
        bits = column.bits[reach]
        return Const(value.type, int(bits[0])) if (bits == bits[0]).all() else None

    def _visit(self, block: Block) -> None:
        for instr in block.instrs:
            self._columns.compute(instr)
        for edge, takers in zip(block.edges, self._takers(block), strict=True):
            if takers.any():
                self._send(edge, takers)

    def _takers(self, block: Block) -> list[Flags]:
        reach, terminator = self._reach[block], block.terminator
        column = self._columns.get(terminator.args[0]) if terminator.edges and terminator.args else None
        if column is None:
            return [reach for _ in terminator.edges]
        cases = terminator.attrs.cases if terminator.op is Op.SWITCH else (1,)
        matches = [column.bits == case for case in cases]
        matches.append(~np.logical_or.reduce([~self._columns.everyone, *matches]))
        return [reach & (match | ~column.known) for match in matches]

    def _send(self, edge: Edge, takers: Flags) -> None:
        earlier = self._reach.get(edge.target, ~self._columns.everyone)
        self._reach[edge.target] = earlier | takers
        if (takers & ~earlier).any():
            self._stale.add(edge.target)
        # All are read first, since an argument may be another parameter of the same block.
        sent = [None if arg.type.is_float else self._columns.get(arg) for arg in edge.args]
        for param, column in zip(edge.target.params, sent, strict=True):
            nothing = Column(np.zeros(len(takers), UNSIGNED[param.type]), ~self._columns.everyone)
            old, new = self._columns.found.get(param, nothing), column or nothing
            agrees = new.known & (~earlier | (old.known & (old.bits == new.bits)))
            known = np.where(takers, agrees, old.known)
            self._columns.found[param] = Column(np.where(takers & ~earlier, new.bits, old.bits), known)
            if (old.known & ~known).any():
                self._stale.add(edge.target)


def _as_line(builder: Builder, instr: Instr, tables: dict[Value, Array]) -> Value | None:
    """Finds `thread * slope + start` in such as `threadIdx.y * blockDim.x + threadIdx.x`."""
    table = tables.get(instr.result) if instr.op.is_pure else None
    if table is None or len(table) < 2 or instr.op is Op.SPECIAL or not instr.result.type.is_int:
        return None
    steps = np.diff(table)
    if (steps != steps[0]).any():
        return None
    thread = builder.resize(builder.special(Special.THREAD), instr.result.type)
    return builder.op(Op.ADD, builder.op(Op.MUL, thread, int(steps[0])), int(table[0]))
