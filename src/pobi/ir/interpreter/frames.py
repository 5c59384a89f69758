"""Where threads are, and the values that they hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from pobi.ir.interpreter.launch import POISON
from pobi.ir.nodes import Block, Cell, Const, Function, Instr, Value
from pobi.ir.semantics import UNSIGNED, Array


class Registers:
    """An array for each value or cell, with an element for each thread of the block."""

    def __init__(self, thread_count: int) -> None:
        self._thread_count = thread_count
        self._arrays: dict[Value | Cell, Array] = {}

    def read(self, source: Value | Cell, threads: Array) -> Array:
        if isinstance(source, Const):
            return np.full(len(threads), source.bits, UNSIGNED[source.type])
        bits: Array = self._array(source)[threads]
        return bits

    def write(self, target: Value | Cell, threads: Array, bits: Array) -> None:
        self._array(target)[threads] = bits

    def _array(self, holder: Value | Cell) -> Array:
        if holder not in self._arrays:
            poison = int.from_bytes(bytes([POISON] * 8)) & holder.type.all_ones
            self._arrays[holder] = np.full(self._thread_count, poison, UNSIGNED[holder.type])
        return self._arrays[holder]


@dataclass(eq=False)
class Frame:
    """A function as reached by one chain of calls.

    A thread is in a given chain at most once at a time, so all threads that take it share one frame.
    """

    function: Function
    registers: Registers
    call: Position | None = None
    rank: tuple[int, ...] = ()  # the rank of `call`
    depth: int = 0
    local_offset: int = 0
    callees: WeakValueDictionary[Instr, Frame] = field(default_factory=WeakValueDictionary)


class Position(NamedTuple):
    frame: Frame
    block: Block
    step: int = 0  # which of the block's instructions is next

    @property
    def instr(self) -> Instr:
        return self.block.instrs[self.step]

    def following(self) -> Position:
        return Position(self.frame, self.block, self.step + 1)
