"""Works out, for each thread of a block, the integers that follow from its index and from constants."""

from typing import NamedTuple

import numpy as np

from pobi.ir import semantics
from pobi.ir.cfg import reverse_postorder
from pobi.ir.nodes import Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.semantics import UNSIGNED, Array
from pobi.ir.types import WARP_SIZE, Special

Flags = np.ndarray[tuple[int, ...], np.dtype[np.bool_]]


class Column(NamedTuple):
    """A value in each thread. Its bits mean nothing where it is not known."""

    bits: Array
    known: Flags


class Columns:
    """A value that has no column is known in no thread."""

    def __init__(self, threads: int) -> None:
        self.everyone: Flags = np.ones(threads, bool)
        self.found: dict[Value, Column] = {}
        index = np.arange(threads, dtype=np.uint32)
        self._specials = {Special.THREAD: index, Special.LANE: index % WARP_SIZE}

    def get(self, value: Value) -> Column | None:
        if isinstance(value, Const):
            return Column(np.full(len(self.everyone), value.bits, UNSIGNED[value.type]), self.everyone)
        return self.found.get(value)

    def compute(self, instr: Instr) -> None:
        if not instr.op.is_pure:
            return
        if column := self._evaluate(instr):
            self.found[instr.result] = column
        else:
            self.found.pop(instr.result, None)

    def _evaluate(self, instr: Instr) -> Column | None:
        if instr.op is Op.SPECIAL and instr.attrs.special in self._specials:
            return Column(self._specials[instr.attrs.special], self.everyone)
        if instr.op not in semantics.VALUE_OPS or any(
            each.type.is_float for each in (instr.result, *instr.args)
        ):
            return None
        if not all(arg in self.found or isinstance(arg, Const) for arg in instr.args):
            return None
        operands = [column for column in map(self.get, instr.args) if column]
        types = [arg.type for arg in instr.args]
        bits = semantics.evaluate(
            instr.op, instr.attrs, [each.bits for each in operands], types, instr.result.type
        )
        return Column(bits, np.logical_and.reduce([each.known for each in operands]))


def thread_tables(function: Function, threads: int) -> dict[Value, Array]:
    """The values that depend on no control flow, and so are known in every thread."""
    columns = Columns(threads)
    for block in reverse_postorder(function.entry):
        for instr in block.instrs:
            columns.compute(instr)
    return {value: column.bits for value, column in columns.found.items()}
