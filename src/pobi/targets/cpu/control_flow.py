"""Writes a kernel's blocks in the order of its `Schedule`.

Each block has a variable for the mask of the lanes that wait at it, and one for each parameter. Taking
an edge writes those variables; it blends only if the edge merges. The block's *gate* reads them, and
passes on to the next waiting block if the mask is empty. LLVM turns the variables into SSA form.
"""

from pobi.ir.lockstep.schedule import SUSPENSIONS, retires
from pobi.ir.nodes import Block, Edge, Instr, Value
from pobi.ir.ops import Op
from pobi.targets.cpu import abi
from pobi.targets.cpu.instructions import Instructions
from pobi.targets.cpu.warp import Warp
from pobi.targets.cpu.warp_loop import WarpLoop
from pobi.targets.llvm.writer import BasicBlock, Val, const, undefined


class ControlFlow:
    def __init__(self, warp: Warp, loop: WarpLoop, instructions: Instructions) -> None:
        self._warp = warp
        self._writer = writer = warp.writer
        self._loop = loop
        self._instructions = instructions
        self._schedule = warp.analysis.schedule
        blocks = self._schedule.blocks()
        self._gates = {block: writer.new_block(f"b{number}") for number, block in enumerate(blocks)}
        self._masks = {block: writer.alloca(warp.mask.kind) for block in blocks}
        self._params = {param: writer.alloca(warp.kind(param)) for block in blocks for param in block.params}
        self._waited_at = set().union(*self._schedule.waiting.values())
        self._no_lanes = const(warp.mask.kind, 0)

    def write(self, already_written: set[Instr]) -> None:
        warp, writer = self._warp, self._writer
        blocks = self._schedule.blocks()
        # No lane waits anywhere at the start of a turn: that is what makes a suspension safe.
        for block in blocks:
            self._clear(block)
        initial = self._loop.start()
        writer.store(initial, self._masks[blocks[0]])
        writer.jump(self._gates[blocks[0]])
        for block in blocks:
            self._enter(block, starts_full=initial == warp.all_lanes)
            for instr in block.instrs[:-1]:
                if instr.op not in SUSPENSIONS and instr not in already_written:
                    self._instructions.write(instr)
            self._leave(block)

    def _enter(self, block: Block, starts_full: bool) -> None:
        warp, writer, schedule = self._warp, self._writer, self._schedule
        writer.block = self._gates[block]
        mask = writer.load(warp.mask.kind, self._masks[block])
        held = [writer.load(warp.kind(param), self._params[param]) for param in block.params]
        self._clear(block)
        is_full = starts_full and not schedule.waiting[block] and block not in schedule.after_exits
        warp.mask = warp.all_lanes if is_full else mask
        if block in schedule.may_be_empty:
            writer.leave_unless(writer.compare("ne", warp.mask, 0), self._next(block, []))

        first = block.instrs[0]
        # Until the warp resumes, it is still where the one block before this left it.
        outcome = self._loop.suspend(first) if first.op in SUSPENSIONS else None
        warp.block = block
        if outcome is not None:
            self._instructions.define(first.result, outcome)
        for param, value in zip(block.params, held, strict=True):
            self._instructions.define(param, value)

    def _clear(self, block: Block) -> None:
        """Empty a block's variables, which also tells LLVM that their old values need not be kept."""
        if block in self._waited_at:
            self._writer.store(self._no_lanes, self._masks[block])
            for param in block.params:
                self._writer.store(undefined(self._warp.kind(param)), self._params[param])

    def _leave(self, block: Block) -> None:
        warp, writer, terminator = self._warp, self._writer, block.terminator
        if terminator.op is Op.TRAP:
            writer.jump(self._loop.exit_with(abi.STATUS_OF_FAULT[terminator.attrs.fault]))
        elif terminator.op in (Op.EXIT, Op.JUMP):
            self._take(block, [(edge, warp.mask) for edge in block.edges])
        elif block in self._schedule.divergent:
            self._take(block, list(zip(block.edges, self._edge_masks(terminator), strict=True)))
        else:
            paths = [writer.new_block("edge") for _ in block.edges]
            writer.switch(
                warp.scalar(terminator.args[0]), dict(zip(_cases(terminator), paths, strict=False)), paths[-1]
            )
            for path, edge in zip(paths, block.edges, strict=True):
                writer.block = path
                self._take(block, [(edge, warp.mask)])

    def _edge_masks(self, terminator: Instr) -> list[Val]:
        warp, writer = self._warp, self._writer
        value = warp.vector(terminator.args[0])
        masks = [warp.where(writer.compare("eq", value, case)) for case in _cases(terminator)]
        rest = warp.mask
        for mask in masks:
            rest = writer.op("xor", rest, mask)
        return [*masks, rest]

    def _take(self, block: Block, edges: list[tuple[Edge, Val]]) -> None:
        for edge, mask in edges:
            if not retires(edge):
                self._send(edge, mask)
        self._writer.jump(self._next(block, [edge for edge, _ in edges]))

    def _send(self, edge: Edge, mask: Val) -> None:
        warp, writer = self._warp, self._writer
        merges = edge in self._schedule.merging
        for param, arg in zip(edge.target.params, edge.args, strict=True):
            value = self._as_held(param, arg)
            if merges:
                value = writer.select(warp.lanes(mask), value, writer.load(value.kind, self._params[param]))
            writer.store(value, self._params[param])
        if merges:
            mask = writer.op("or", mask, writer.load(mask.kind, self._masks[edge.target]))
        writer.store(mask, self._masks[edge.target])

    def _as_held(self, param: Value, arg: Value) -> Val:
        return self._warp.vector(arg) if self._warp.kind(param).lanes else self._warp.scalar(arg)

    def _next(self, block: Block, taken: list[Edge]) -> BasicBlock:
        target = self._schedule.next_block(block, taken)
        return self._loop.ended if target is None else self._gates[target]


def _cases(terminator: Instr) -> tuple[int, ...]:
    return terminator.attrs.cases if terminator.op is Op.SWITCH else (1,)
