"""The loop that runs a block's warps in turn.

A warp runs until it ends or is *suspended* at a barrier or a pause. Its frame records where it resumes.
A *round* gives every warp one turn, and a round in which no warp paused ends with all of them at a
barrier, which releases them. A kernel that never suspends needs one round and no record.
"""

from pobi.ir.nodes import Instr
from pobi.ir.ops import Op
from pobi.targets.cpu import abi
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I1, I32, I64, BasicBlock, Kind, Val, const

_START, _ENDED = 0, -1


class _Variable:
    def __init__(self, warp: Warp, kind: Kind, initial: int) -> None:
        self._writer = warp.writer
        self._kind = kind
        self._pointer = self._writer.alloca(kind)
        self.set(initial)

    def get(self) -> Val:
        return self._writer.load(self._kind, self._pointer)

    def set(self, value: Val | int) -> None:
        self._writer.store(const(self._kind, value) if isinstance(value, int) else value, self._pointer)


class WarpLoop:
    """Leaves the writer at the start of each warp's turn. Call `start`, write the kernel, then `finish`."""

    def __init__(self, warp: Warp, frames: Val, thread_count: Val, suspensions: set[Op]) -> None:
        self._warp = warp
        self._writer = writer = warp.writer
        self._frames = frames
        self._thread_count = thread_count
        self._suspensions = suspensions
        self._resumptions: dict[int, BasicBlock] = {}
        self._number = _Variable(warp, I32, 0)
        self._is_first_round = _Variable(warp, I1, 1)
        self._any_suspended = _Variable(warp, I1, 0)
        self._any_paused = _Variable(warp, I1, 0)
        self._released = _Variable(warp, I1, 1)
        self._votes = _Variable(warp, I32, 0)
        self._last_votes = _Variable(warp, I32, 0)

        self._turn, self._next_turn = writer.new_block("turn"), writer.new_block("next_turn")
        self.ended = writer.new_block("ended")
        writer.jump(self._turn)
        writer.block = self._turn
        self._warp_number = self._number.get()
        self.first_thread = writer.op("mul nuw nsw", self._warp_number, warp.width)

    def start(self) -> Val:
        """Move on to a warp's first turn, and give the mask of its lanes that hold a thread."""
        writer, warp = self._writer, self._warp
        self._dispatch = writer.block
        self._resumptions[_START] = writer.block = writer.new_block("start")
        if self._thread_count.text.isdigit() and int(self._thread_count.text) % warp.width == 0:
            return warp.all_lanes
        threads = warp.ramp(self.first_thread, 1)
        exists = writer.compare("slt", threads, writer.splat(self._thread_count, warp.width))
        return writer.bitcast(exists, warp.all_lanes.kind)

    def suspend(self, instr: Instr) -> Val | None:
        """Suspend the warp and move on to where it resumes. Gives the instruction's result."""
        writer, warp = self._writer, self._warp
        if instr.op is Op.BARRIER_COUNT:
            votes = writer.intrinsic("ctpop", warp.where(warp.vector(instr.args[0])))
            self._votes.set(writer.op("add", self._votes.get(), writer.resize(votes, "i32")))
        number = len(self._resumptions)
        if not warp.is_full:
            warp.frame.store("mask", warp.mask)
        warp.frame.store("resumption", const(I32, number))
        self._any_suspended.set(1)
        if instr.op is Op.PAUSE:
            self._any_paused.set(1)
        writer.jump(self._next_turn)

        self._resumptions[number] = writer.block = writer.new_block("resume")
        if instr.op is not Op.PAUSE and Op.PAUSE in self._suspensions:
            self._any_suspended.set(1)
            writer.leave_unless(self._released.get(), self._next_turn)
        if not warp.is_full:
            warp.mask = warp.frame.load("mask", warp.mask.kind)
        return self._last_votes.get() if instr.op is Op.BARRIER_COUNT else None

    def finish(self) -> None:
        writer, frame = self._writer, self._warp.frame
        writer.block = self.ended
        if self._suspensions:
            frame.store("resumption", const(I32, _ENDED))
        writer.jump(self._next_turn)

        writer.block = self._dispatch
        if self._suspensions:
            # Without suspensions, all warps share the first frame.
            stored = frame.load("resumption", I32)
            writer.switch(
                writer.select(self._is_first_round.get(), const(I32, _START), stored),
                self._resumptions,
                self._next_turn,
            )
        else:
            writer.jump(self._resumptions[_START])
        # Only now is the frame's size known.
        number = self._warp_number if self._suspensions else const(I64, 0)
        line = f"{frame.pointer.text} = getelementptr [{frame.size} x i8], {self._frames}, {number}"
        self._turn.lines.insert(1, line)

        writer.block = self._next_turn
        following = writer.op("add nuw nsw", self._warp_number, 1)
        self._number.set(following)
        is_last = writer.compare(
            "uge", writer.op("mul nuw nsw", following, self._warp.width), self._thread_count
        )
        writer.leave_unless(is_last, self._turn)
        self._end_round()

    def _end_round(self) -> None:
        writer = self._writer
        done = self.exit_with(abi.STATUS_DONE)
        writer.leave_unless(self._any_suspended.get(), done)
        paused = self._any_paused.get()
        self._released.set(writer.op("xor", paused, 1))
        for variable in (self._number, self._is_first_round, self._any_suspended, self._any_paused):
            variable.set(0)
        idle = writer.new_block("idle")
        writer.leave_unless(self._released.get(), idle)
        self._last_votes.set(self._votes.get())
        self._votes.set(0)
        writer.jump(self._turn)

        writer.block = idle
        may_go_on = writer.compare("eq", writer.call("pobi_idle", I32), 0)
        writer.branch(may_go_on, self._turn, self.exit_with(abi.STATUS_CANCELLED))

    def exit_with(self, status: int) -> BasicBlock:
        block = self._writer.new_block("exit")
        block.terminator = f"ret {const(I32, status)}"
        return block
