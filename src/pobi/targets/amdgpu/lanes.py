"""Barriers and the operations among a warp's lanes. A wave of 64 lanes holds two warps."""

from collections.abc import Callable

from pobi.ir.nodes import Instr
from pobi.ir.ops import Op
from pobi.ir.types import WARP_SIZE
from pobi.targets.amdgpu.patterns import Pattern, SourceLanes, move_by_pattern
from pobi.targets.amdgpu.values import Values
from pobi.targets.gpu.kernel import Kernel
from pobi.targets.llvm.writer import I1, I32, VOID, Kind, Val, const


class Lanes:
    def __init__(self, values: Values, kernel: Kernel) -> None:
        self._values = values
        self._writer = values.writer
        self._wave_size = values.target.wave_size
        self._source_lanes = SourceLanes(kernel.max_threads)
        self.writers: dict[Op, Callable[[Instr], list[Val]]] = {
            Op.BARRIER: lambda instr: self._synchronize("workgroup", "s.barrier"),
            Op.WARP_SYNC: lambda instr: self._synchronize("wavefront", "wave.barrier"),
            Op.ACTIVE_MASK: lambda instr: [self._ballot(const(I1, 1))],
            Op.BALLOT: self._ballot_of_members,
            Op.SHUFFLE: self._shuffle,
        }

    def number(self) -> Val:
        """The caller's place in its wave."""
        return self._values.once("lane", self._count_lower_lanes)

    def fetch(self, value: Val, lane: Val) -> Val:
        """The value of any lane of the caller's warp, through the crossbar of shared memory."""
        writer = self._writer
        if self._wave_size > WARP_SIZE:
            lane = writer.op("or", writer.op("and", lane, WARP_SIZE - 1), self._first_of_warp())
        return writer.call("llvm.amdgcn.ds.bpermute", I32, writer.op("shl", lane, 2), value)

    def move(self, value: Val, pattern: Pattern) -> Val | None:
        return move_by_pattern(self._writer, self._values.target, value, pattern)

    def _shuffle(self, instr: Instr) -> list[Val]:
        value, lane = (self._values[arg] for arg in instr.args[1:])
        pattern = self._source_lanes.pattern(instr.args[2])
        moved = self.move(value, pattern) if pattern else None
        return [moved or self.fetch(value, lane)]

    def _ballot_of_members(self, instr: Instr) -> list[Val]:
        members, condition = (self._values[arg] for arg in instr.args)
        return [self._writer.op("and", self._ballot(condition), members)]

    def _ballot(self, condition: Val) -> Val:
        writer, kind = self._writer, Kind(f"i{self._wave_size}")
        votes = writer.call(f"llvm.amdgcn.ballot.{kind}", kind, condition)
        if self._wave_size == WARP_SIZE:
            return votes
        return writer.resize(writer.op("lshr", votes, writer.resize(self._first_of_warp(), "i64")), "i32")

    def _first_of_warp(self) -> Val:
        return self._writer.op("and", self.number(), WARP_SIZE)

    def _count_lower_lanes(self) -> Val:
        count = const(I32, 0)
        for half in ("lo", "hi")[: self._wave_size // WARP_SIZE]:
            count = self._writer.call(f"llvm.amdgcn.mbcnt.{half}", I32, const(I32, -1), count)
        return count

    def _synchronize(self, scope: str, barrier: str) -> list[Val]:
        self._writer.emit(VOID, f'fence syncscope("{scope}") release')
        self._values.command(barrier)
        self._writer.emit(VOID, f'fence syncscope("{scope}") acquire')
        return []
