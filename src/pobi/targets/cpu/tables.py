"""Values that follow from the thread's index alone are looked up where they are used.

So they cost a constant or a broadcast, however they were computed, and are never kept across a barrier.
"""

from typing import NamedTuple

from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.nodes import Function, Value
from pobi.ir.semantics import Array
from pobi.ir.thread_values import thread_tables
from pobi.ir.types import Type
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import Kind, Val, Variable, Writer, const, const_vector

Offsets = tuple[int, ...]  # of each lane's value from lane 0's


class Tabled(NamedTuple):
    offsets: Offsets  # the same in every warp
    firsts: tuple[int, ...]  # lane 0 in each warp


class Tables:
    def __init__(self, function: Function, analysis: Analysis, threads: int | None) -> None:
        """Values of exact shape are left out, since they are scalars already."""
        self._width = width = analysis.width
        self.integers: dict[Value, Tabled] = {}
        self.masks: dict[Value, tuple[int, ...]] = {}  # of a predicate, in each warp
        columns = thread_tables(function, threads) if threads and threads % width == 0 else {}
        for value, column in columns.items():
            if analysis.shape(value).exact:
                continue
            if value.type is Type.PRED:
                self.masks[value] = tuple(map(_as_mask, column.reshape(-1, width).tolist()))
            elif tabled := _tabulate(column.reshape(-1, width), value.type):
                self.integers[value] = tabled

    def first(self, writer: Writer, value: Value, first_thread: Variable) -> Val:
        return self._look_up(writer, kind_of(value.type), self.integers[value].firsts, first_thread)

    def vector(self, writer: Writer, value: Value, first_thread: Variable) -> Val:
        first = writer.splat(self.first(writer, value, first_thread), self._width)
        return writer.op("add", first, const_vector(kind_of(value.type), self.integers[value].offsets))

    def mask(self, writer: Writer, value: Value, first_thread: Variable) -> Val:
        masks = self._look_up(writer, Kind(f"i{max(self._width, 8)}"), self.masks[value], first_thread)
        return writer.resize(masks, f"i{self._width}")

    def constant(self, value: Value) -> tuple[int, ...] | None:
        """Its lanes, if they are the same in every warp."""
        tabled = self.integers.get(value)
        if tabled is None or len(set(tabled.firsts)) > 1:
            return None
        return tuple(tabled.firsts[0] + offset for offset in tabled.offsets)

    def _look_up(self, writer: Writer, kind: Kind, entries: tuple[int, ...], first_thread: Variable) -> Val:
        step = stride_of(tuple(entry - entries[0] for entry in entries))
        if step == 0:
            return const(kind, entries[0])
        warp = writer.op("udiv", first_thread.get(), self._width)
        if step is None:
            return writer.look_up(const_vector(kind, entries), warp)
        return writer.op("add", writer.op("mul", writer.resize(warp, kind.element), step), entries[0])


def stride_of(offsets: Offsets) -> int | None:
    stride = offsets[1] if len(offsets) > 1 else 0
    return stride if all(offset == stride * lane for lane, offset in enumerate(offsets)) else None


def _as_mask(lanes: list[int]) -> int:
    return sum(int(bit) << lane for lane, bit in enumerate(lanes))


def _tabulate(warps: Array, type: Type) -> Tabled | None:
    offsets = warps - warps[:, :1]
    if (offsets != offsets[0]).any():
        return None
    return Tabled(tuple(map(type.signed, offsets[0].tolist())), tuple(warps[:, 0].tolist()))
