"""The loop that runs a block's warps in turn.

A warp runs until it ends or is *suspended* at a barrier or a pause, and its frame records the number
of its *resumption*. A *round* gives every warp one turn. A round in which no warp paused ends with all
of them at a barrier, which releases them. A kernel that never suspends needs one round and no record.
After a round with a pause the frames hold all state, so the block can return and be called again later.

Usually the next warp resumes where the last one did. Each turn ends by testing for that, so the code
between two barriers becomes a plain loop over warps, and the general switch runs once a round.
"""

from collections.abc import Sequence

from pobi.ir.cfg import reachable
from pobi.ir.nodes import Block, Instr
from pobi.ir.ops import Op
from pobi.targets.cpu import abi
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I1, I32, BasicBlock, Val, Variable, const

_START, _ENDED = 0, -1
_MAX_RESUMPTIONS_TESTED = 3


class WarpLoop:
    def __init__(
        self, warp: Warp, thread_count: Val | int, resumptions: Sequence[Block], resumes: Val
    ) -> None:
        """`resumptions` are the blocks that start with a suspension. Leaves the writer at a warp's start."""
        self._warp = warp
        self._writer = writer = warp.writer
        self._thread_count = thread_count
        self._numbers = {block: number for number, block in enumerate(resumptions, 1)}
        self._pauses = any(block.instrs[0].op is Op.PAUSE for block in resumptions)
        self._origins = _find_origins(warp.analysis.schedule.order, self._numbers)
        self.first_thread = warp.first_thread
        self._any_suspended = Variable(writer, const(I1, 0))
        self._any_paused = Variable(writer, const(I1, 0))
        self._released = Variable(writer, const(I1, 1))
        self._votes = Variable(writer, const(I32, 0))
        self._last_votes = Variable(writer, const(I32, 0))

        self._starts = [writer.new_block("turn") for _ in range(len(resumptions) + 1)]
        self._dispatch, self._round_end = writer.new_block("dispatch"), writer.new_block("round_end")
        self._endings: dict[frozenset[int], BasicBlock] = {}
        if self._pauses:
            self._write_return_after_pause(resumes)
        if resumptions:
            self._reset_frames()
        writer.jump(self._starts[_START])
        self._write_dispatch()
        self._write_round_end()
        writer.block = self._starts[_START]

    def initial_mask(self) -> Val:
        """The lanes that hold a thread."""
        writer, warp, count = self._writer, self._warp, self._thread_count
        if isinstance(count, int) and count % warp.width == 0:
            return warp.all_lanes
        bound = count if isinstance(count, int) else writer.splat(count, warp.width)
        exists = writer.compare("slt", warp.ramp(self.first_thread.get(), 1), bound)
        return writer.bitcast(exists, warp.all_lanes.kind)

    def suspend(self, previous: Block, resumption: Block) -> Val | None:
        """Suspend the warp and move the writer to where it resumes. Gives the instruction's result."""
        writer, warp, instr = self._writer, self._warp, resumption.instrs[0]
        self._record(instr, self._numbers[resumption])
        self._next_turn(self._origins[previous])

        writer.block = self._starts[self._numbers[resumption]]
        if self._pauses and instr.op is not Op.PAUSE:
            self._any_suspended.set(1)
            writer.leave_unless(self._released.get(), self._skip)
        if not warp.is_full:
            warp.mask = warp.frame.load("mask", warp.mask.kind)
        return self._last_votes.get() if instr.op is Op.BARRIER_COUNT else None

    def ending(self, block: Block) -> BasicBlock:
        """Where to go when the warp's last lanes exit from a block."""
        origins = self._origins[block]
        if origins not in self._endings:
            self._endings[origins] = self._writer.new_block("ended")
            with self._writer.at(self._endings[origins]):
                if self._numbers:
                    self._warp.frame.store("resumption", const(I32, _ENDED))
                self._next_turn(origins)
        return self._endings[origins]

    def exit_with(self, status: int) -> BasicBlock:
        block = self._writer.new_block("exit")
        with self._writer.at(block):
            self._writer.finish(const(I32, status))
        return block

    def _record(self, instr: Instr, number: int) -> None:
        writer, warp = self._writer, self._warp
        if instr.op is Op.BARRIER_COUNT:
            votes = writer.intrinsic("ctpop", warp.satisfying(instr.args[0]))
            self._votes.set(writer.op("add", self._votes.get(), writer.resize(votes, "i32")))
        if instr.op is Op.PAUSE:
            self._any_paused.set(1)
        if not warp.is_full:
            warp.frame.store("mask", warp.mask)
        warp.frame.store("resumption", const(I32, number))
        self._any_suspended.set(1)

    def _next_turn(self, likely: frozenset[int]) -> None:
        writer, warp = self._writer, self._warp
        following = writer.op("add nuw nsw", self.first_thread.get(), warp.width)
        self.first_thread.set(following)
        writer.leave_unless(
            writer.compare("ult", following, self._thread_count), self._round_end, likely=True
        )
        if not self._numbers:
            writer.jump(self._starts[_START])
            return
        warp.frame.advance()
        for number in sorted(likely, reverse=True)[:_MAX_RESUMPTIONS_TESTED]:
            writer.leave_unless(writer.compare("ne", self._resumption(), number), self._starts[number])
        writer.jump(self._dispatch)

    def _resumption(self) -> Val:
        return self._warp.frame.load("resumption", I32)

    def _reset_frames(self) -> None:
        writer, frame = self._writer, self._warp.frame

        def reset(first_thread: Val) -> tuple[Val, list[Val]]:
            frame.store("resumption", const(I32, _START))
            frame.advance()
            following = writer.op("add", first_thread, self._warp.width)
            return writer.compare("ult", following, self._thread_count), [following]

        writer.do_while([const(I32, 0)], reset)
        frame.rewind()

    def _write_dispatch(self) -> None:
        writer = self._writer
        self._skip = writer.block = writer.new_block("skip")
        self._next_turn(frozenset())
        writer.block = self._dispatch
        if self._numbers:
            writer.switch(self._resumption(), dict(enumerate(self._starts)), self._skip)

    def _write_round_end(self) -> None:
        writer = self._writer
        writer.block = self._round_end
        writer.leave_unless(self._any_suspended.get(), self.exit_with(abi.STATUS_DONE))
        self._released.set(writer.op("xor", self._any_paused.get(), 1))
        for variable in (self.first_thread, self._any_suspended, self._any_paused):
            variable.set(0)
        self._warp.frame.rewind()
        idle = writer.new_block("idle")
        writer.leave_unless(self._released.get(), idle)
        self._last_votes.set(self._votes.get())
        self._votes.set(0)
        writer.jump(self._dispatch)

        writer.block = idle
        may_go_on = writer.compare("eq", writer.call("pobi_idle", I32), 0)
        if self._pauses:
            self._warp.frame.store("votes", self._votes.get())
        writer.branch(may_go_on, self._dispatch, self.exit_with(abi.STATUS_PAUSED))

    def _write_return_after_pause(self, resumes: Val) -> None:
        writer = self._writer
        again = writer.new_block("again")
        writer.leave_unless(writer.op("xor", resumes, 1), again)
        with writer.at(again):
            self._released.set(0)
            self._votes.set(self._warp.frame.load("votes", I32))
            writer.jump(self._dispatch)


def _find_origins(blocks: list[Block], numbers: dict[Block, int]) -> dict[Block, frozenset[int]]:
    """For each block, the resumptions from which a warp can reach it within one turn."""
    origins: dict[Block, set[int]] = {block: set() for block in blocks}
    for start, number in {blocks[0]: _START, **numbers}.items():
        for block in reachable([start], lambda block: [b for b in block.successors if b not in numbers]):
            origins[block].add(number)
    return {block: frozenset(numbers) for block, numbers in origins.items()}
