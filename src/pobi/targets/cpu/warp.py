"""The warp being written: its active lanes, and how each IR value is held in LLVM.

A value of exact shape is held as one scalar, that of lane 0. Any other is held as a vector.
"""

from collections.abc import Hashable
from typing import NamedTuple

from pobi.ir.cfg import Dominators
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.nodes import Block, Const, Value
from pobi.ir.ops import Op
from pobi.targets.cpu.frame import Frame
from pobi.targets.cpu.machine import Machine
from pobi.targets.cpu.tables import Tables
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I1, I32, BasicBlock, Kind, Val, Variable, Writer, const, const_vector

_LOGIC = (Op.AND, Op.OR, Op.XOR)
_MAX_LOGIC_DEPTH = 4


class _Definition(NamedTuple):
    value: Val
    block: Block | None  # None if it is the same for the whole block of threads
    basic_block: BasicBlock


class Warp:
    def __init__(
        self,
        writer: Writer,
        frame: Frame,
        machine: Machine,
        analysis: Analysis,
        unbroken: Dominators,
        tables: Tables,
    ) -> None:
        """In `unbroken`, a block dominates another only if no suspension can come between them."""
        self.writer = writer
        self.machine = machine
        self.analysis = analysis
        self.width = analysis.width
        self.frame = frame
        self.tables = tables
        self.first_thread = Variable(writer, const(I32, 0))
        self.all_lanes = const(Kind(f"i{self.width}"), -1)
        self.block: Block | None = None
        self.mask = self.all_lanes  # a bit for each active lane; never zero
        self._unbroken = unbroken
        self._definitions: dict[Hashable, _Definition] = {}

    # Values

    def define(self, key: Hashable, value: Val) -> None:
        self._definitions[key] = _Definition(value, self.block, self.writer.block)

    def fetch(self, key: Hashable) -> Val:
        """What was defined under the key. If it must outlive a suspension, it goes through the frame."""
        value, block, basic_block = self._definitions[key]
        if block is None or self.block is None or self._unbroken.dominates(block, self.block):
            return value
        if key not in self.frame:
            with self.writer.at(basic_block):
                self.frame.store(key, value)
        return self.frame.load(key, value.kind)

    def kind(self, value: Value) -> Kind:
        return kind_of(value.type, 0 if self.analysis.shape(value).exact else self.width)

    def is_uniform(self, value: Value) -> bool:
        return self.analysis.shape(value).is_uniform

    def scalar(self, value: Value) -> Val:
        """Lane 0 of a value of exact shape."""
        return const(kind_of(value.type), value.bits) if isinstance(value, Const) else self.fetch(value)

    def vector(self, value: Value) -> Val:
        if isinstance(value, Const):
            return const(kind_of(value.type, self.width), value.bits)
        if value in self.tables.integers:
            return self.tables.vector(self.writer, value, self.first_thread)
        shape = self.analysis.shape(value)
        return self.ramp(self.fetch(value), shape.stride or 0) if shape.exact else self.fetch(value)

    def ramp(self, base: Val, stride: int) -> Val:
        """`base + stride * lane`."""
        spread = self.writer.splat(base, self.width)
        return self.writer.op("add", spread, self.steps(base.kind, stride)) if stride else spread

    def steps(self, element: Kind, stride: int) -> Val:
        return const_vector(element, tuple(stride * lane for lane in range(self.width)))

    # Masks

    @property
    def is_full(self) -> bool:
        """Whether every lane is known to be active."""
        return self.mask == self.all_lanes

    def lanes(self, mask: Val | None = None) -> Val:
        """A mask, or the active one, as a vector of conditions."""
        writer, mask = self.writer, mask or self.mask
        if self.machine.has_avx512 or mask == self.all_lanes:
            return writer.bitcast(mask, I1.times(self.width))
        # Without mask registers, LLVM would often unpack the bitcast one lane at a time.
        pieces = []
        for first in range(0, self.width, 32):
            count = min(self.width, 32)
            word = writer.resize(writer.op("lshr", mask, first) if first else mask, "i32")
            bits = const_vector(I32, tuple(1 << lane for lane in range(count)))
            pieces.append(writer.compare("eq", writer.op("and", writer.splat(word, count), bits), bits))
        return writer.concatenate(pieces)

    def satisfying(self, condition: Value) -> Val:
        """The mask of the active lanes in which a predicate is true."""
        return self.writer.op("and", self._bits_of(condition, _MAX_LOGIC_DEPTH), self.mask)

    def _bits_of(self, condition: Value, depth: int) -> Val:
        """Without mask registers, logic on predicates is cheaper on their masks than on their vectors."""
        instr = condition.instr
        if self.is_uniform(condition):
            return self.writer.resize(self.scalar(condition), self.mask.kind.element, signed=True)
        if condition in self.tables.masks:
            return self.tables.mask(self.writer, condition, self.first_thread)
        if depth and instr is not None and instr.op in _LOGIC and not self.machine.has_avx512:
            return self.writer.op(str(instr.op), *(self._bits_of(arg, depth - 1) for arg in instr.args))
        return self.writer.bitcast(self.vector(condition), self.mask.kind)

    def where(self, conditions: Val) -> Val:
        """The mask of the active lanes whose condition holds."""
        return self.writer.op("and", self.writer.bitcast(conditions, self.mask.kind), self.mask)

    def first_lane(self, mask: Val | None = None) -> Val:
        return self.writer.intrinsic("cttz", mask or self.mask, const(I1, 1))
